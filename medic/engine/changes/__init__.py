"""The only code that changes Google Cloud: each kind of change, checked, sent, and looked for."""

from medic.engine.changes.action import Action, Procedure
from medic.engine.changes.cancelling import Cancelling, Replacing
from medic.engine.changes.deployments import Deploying, Undeploying
from medic.engine.changes.notebooks import Resizing, Starting, Stopping
from medic.engine.changes.redeploying import Redeploying
from medic.engine.changes.reruns import Resubmitting
from medic.engine.changes.scaling import Scaling
from medic.engine.context import Context
from medic.model import changes
from medic.model.incident import Incident
from medic.model.plan import Plan


def action_for(ctx: Context, incident: Incident, plan: Plan) -> Action | Procedure:
    match change := plan.change:
        case changes.CreateJob(replaces=False):
            return Resubmitting(ctx, incident, change)
        case changes.CreateJob():
            return Replacing(ctx, incident, plan, change)
        case changes.CancelJob():
            return Cancelling(ctx, incident, plan, change)
        case changes.SetReplicas():
            return Scaling(ctx, incident, plan, change)
        case changes.Redeploy():
            return Redeploying(ctx, incident, plan, change)
        case changes.Undeploy():
            return Undeploying(ctx, incident, plan, change)
        case changes.Deploy():
            return Deploying(ctx, incident, plan, change)
        case changes.ResizeNotebook():
            return Resizing(ctx, incident, plan, change)
        case changes.StopNotebook():
            return Stopping(ctx, incident, plan, change)
        case changes.StartNotebook():
            return Starting(ctx, incident, plan, change)
