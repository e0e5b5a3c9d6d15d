"""Says what to change at the source of a fixed incident. It needs only the stored incident."""

from collections.abc import Sequence
from typing import NamedTuple

from medic.model.changes.endpoints import Redeploy, SetReplicas, Undeploy
from medic.model.changes.jobs import AddLauncher, CancelJob, CreateJob, Put
from medic.model.changes.notebooks import ResizeNotebook, StopNotebook
from medic.model.changes.schedules import UpdateSchedule
from medic.model.incident import Incident
from medic.model.launcher import LauncherSettings
from medic.model.plan import Difference, Plan
from medic.workloads.jobs import INCIDENT_LABEL
from medic.workloads.pipelines.runs import IN_PIPELINE_SOURCE
from medic.workloads.source.net_change import fix_of, is_fixed, net_change, parts_of

_SAME_CHANGE = "To keep this fix, make the same change where you"
_RESTORED = (
    "Nothing needs to change where you deploy the model. It was lost because two changes were "
    "made to the endpoint at the same time."
)
_CANCELLED = (
    "Cancelling did not remove the cause, so the next run may hang too. Look in your code at what "
    "follows the last line of the log. Give the job a timeout, so that a hang ends by itself."
)


class SourceAdvice(NamedTuple):
    words: str
    changes: tuple[Difference, ...] = ()
    terraform: tuple[str, ...] = ()
    can_export: bool = False
    """Whether `medic export` has more to show."""

    def commands(self, incident: Incident) -> dict[str, str]:
        """Returns the commands that show more, each with what it prints."""
        command = f"medic export {incident.id}"
        spec = {command: "the working spec"} if incident.resource.kind.runs else {}
        return spec | {f"{command} --diff": "the change"} if self.can_export else {}


def source_advice(incident: Incident) -> SourceAdvice | None:
    """Returns None if the incident is not fixed."""
    fix = fix_of(incident)
    if fix is None:
        return SourceAdvice(_RESTORED) if is_fixed(incident) else None
    if isinstance(fix.plan.change, CancelJob):
        return SourceAdvice(_CANCELLED)
    plans, changes = [each.plan for each in parts_of(incident, fix)], tuple(net_change(incident))
    words = how_to_keep(plans, changes)
    if isinstance(fix.plan.change, StopNotebook):
        changes = ()  # That it is stopped is no setting to keep.
    if isinstance(fix.plan.change, CreateJob) and (earlier := incident.labels.get(INCIDENT_LABEL)):
        words += f" The job already had the fix of incident {earlier}, so keep that too."
    return SourceAdvice(words, changes, terraform_values(plans), can_export=True)


def terraform_values(plans: Sequence[Plan]) -> tuple[str, ...]:
    """Returns what to commit for the last change of each kind."""
    latest = {plan.change.kind: plan.terraform for plan in plans if plan.terraform}
    return tuple(line for lines in latest.values() for line in lines)


def how_to_keep(
    plans: Sequence[Plan], changes: Sequence[Difference], *, has_worked: bool = True
) -> str:
    """Says where to make the `changes` of these plans, which were made one after another."""
    match change := plans[-1].change:
        case CreateJob():
            return _for_job(plans, changes, has_worked=has_worked)
        case SetReplicas() if change.after.min > change.before.min:
            return (
                "If this load is normal or will come back, make the same change where you deploy "
                "the model. Your next deploy would bring back the old settings."
            )
        case SetReplicas() | Redeploy():
            return f"{_SAME_CHANGE} deploy the model, or your next deploy will undo it."
        case UpdateSchedule():
            return "Change the pipeline's source too, or a Schedule made from it will lack the fix."
        case Undeploy():
            return "If a script or a pipeline deploys this model, remove that step too."
        case ResizeNotebook():
            return "The notebook keeps this machine. If a script creates it, change that too."
        case StopNotebook():
            return (
                "It can run unused again after its next start. In the console, select Enable Idle "
                "Shutdown under Software and security, and leave no cell that sleeps or polls."
            )
    return f"{_SAME_CHANGE} create the resource."


def _for_job(plans: Sequence[Plan], changes: Sequence[Difference], *, has_worked: bool) -> str:
    # A playbook of a team's own may edit a job and list no differences.
    if not changes and all(each.is_retry or each.diff for each in plans):
        resuming = plans[-1].resuming
        how = "continued from a checkpoint" if resuming else "ran again"
        words = f"No setting needs to change. The same job worked when it {how}."
        if not has_worked:
            return "This fix changes no setting. It only runs the job again."
        damaged = " If the damaged checkpoint is still there, delete it."
        return words + damaged * bool(resuming and resuming.skips)
    if steps := _pipeline_steps(plans):
        return IN_PIPELINE_SOURCE + " Then ".join(steps)
    edits = (edit for plan in plans for edit in plan.edits if isinstance(edit, AddLauncher))
    if any(_is_beyond_flags(edit.settings) for edit in edits):
        return f"{_SAME_CHANGE} submit the job, or in its code if no flag sets it."
    return f"{_SAME_CHANGE} submit the job."


def _is_beyond_flags(settings: LauncherSettings) -> bool:
    return bool(settings.by_hand or (settings.lowers_batch and not settings.flags))


def _pipeline_steps(plans: Sequence[Plan]) -> list[str]:
    """Leaves out the instruction of a plan if later plans set all the same values again."""
    steps, set_later = [], set[object]()
    for plan in reversed(plans):
        if plan.how_to_keep and not all(edit.path in set_later for edit in plan.edits):
            steps.append(plan.how_to_keep.removeprefix(IN_PIPELINE_SOURCE))
        set_later |= {edit.path for edit in plan.edits if isinstance(edit, Put)}
    return list(dict.fromkeys(reversed(steps)))
