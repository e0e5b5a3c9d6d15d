"""How each kind of fix is checked, sent to Google Cloud, and found again afterwards."""

from medic.engine.changes.action import Action, Procedure
from medic.engine.changes.cancel import CancelAction, ReplaceAction
from medic.engine.changes.deployments import DeployAction, UndeployAction
from medic.engine.changes.notebooks import (
    ResizeNotebookAction,
    StartNotebookAction,
    StopNotebookAction,
)
from medic.engine.changes.redeploy import RedeployAction
from medic.engine.changes.reruns import RerunAction
from medic.engine.changes.scale import ScaleAction
from medic.engine.context import Context
from medic.model import changes
from medic.model.incident import Incident
from medic.model.plan import Plan


def action_for(ctx: Context, incident: Incident, plan: Plan) -> Action | Procedure:
    match change := plan.change:
        case changes.CreateJob(replaces=False):
            return RerunAction(ctx, incident, change)
        case changes.CreateJob():
            return ReplaceAction(ctx, incident, plan, change)
        case changes.CancelJob():
            return CancelAction(ctx, incident, plan, change)
        case changes.SetReplicas():
            return ScaleAction(ctx, incident, plan, change)
        case changes.Redeploy():
            return RedeployAction(ctx, incident, plan, change)
        case changes.Undeploy():
            return UndeployAction(ctx, incident, plan, change)
        case changes.Deploy():
            return DeployAction(ctx, incident, plan, change)
        case changes.ResizeNotebook():
            return ResizeNotebookAction(ctx, incident, plan, change)
        case changes.StopNotebook():
            return StopNotebookAction(ctx, incident, plan, change)
        case changes.StartNotebook():
            return StartNotebookAction(ctx, incident, plan, change)
