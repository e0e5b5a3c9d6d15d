"""Gives a Schedule the fix that worked for one of its runs."""

from collections.abc import Iterator, Sequence

from medic.model import (
    Cause,
    Diagnosis,
    Evidence,
    NoFixError,
    Options,
    Plan,
    Playbook,
    Tried,
    Workload,
)
from medic.model.changes.schedules import UpdateSchedule
from medic.model.cost import SPOT_ASSUMED
from medic.model.masking.specs import secret_values
from medic.workloads.launcher_result import differences_made
from medic.workloads.pipelines import pipeline_name
from medic.workloads.schedules.cost import added_per_run, hourly_prices, leaves_spot
from medic.workloads.schedules.edits import edits_between
from medic.workloads.schedules.fit import fixed_job
from medic.workloads.schedules.schedule import Schedule, spec_and_parameters_digest
from medic.workloads.sizes import largest
from medic.workloads.source.lasting import lasting_job, launched_programs, own_job


class FixSchedule(Playbook[Options]):
    """The resource is the Schedule, the child is its failed run, and `tried` has the reruns."""

    name = "update_schedule"
    workloads = frozenset({Workload.TRAINING})
    causes = frozenset({Cause.SCHEDULE_UNFIXED})
    permissions = UpdateSchedule.permissions

    def plans(self, diagnosis: Diagnosis, evidence: Evidence) -> Iterator[Plan]:
        schedule, failed = Schedule.of(evidence.resource or {}), evidence.child or {}
        if schedule.state == "COMPLETED":
            raise NoFixError("It has completed, and starts no more runs.")
        fixes, used = evidence.tried, evidence.tried[-1].batch_used
        plans, own = [each.plan for each in fixes], own_job(failed)
        wanted = lasting_job(failed, plans, used)
        if list(launched_programs(wanted)) != list(launched_programs(own)):
            raise NoFixError(
                "The fix needs the bot's launcher, which the bot does not add to a Schedule."
            )
        job = fixed_job(schedule, failed, wanted)
        if schedule.is_always_near_a_run:
            raise NoFixError(
                "Its runs are under five minutes apart, so an update could skip one. "
                "Make the fix in the pipeline's source, and create the Schedule again."
            )
        edits = tuple(edits_between(schedule.job, job))
        added = secret_values([each.model_dump() for each in edits])
        if added or secret_values(schedule.job) - secret_values(job):
            raise NoFixError("To make or undo the change, the bot would have to store a secret.")
        before, after = hourly_prices(fixes)
        change = UpdateSchedule(
            schedule=schedule.name,
            pipeline=pipeline_name(failed),
            before=schedule.digest,
            after=spec_and_parameters_digest(job),
            edits=edits,
            edits_back=tuple(edits_between(job, schedule.job)),
            usd_per_run=added_per_run(fixes, evidence.list_succeeded()),
            runs_a_day=schedule.runs_a_day,
        )
        sizes = [each.size for each in plans if each.size]
        yield Plan(
            playbook=self.name,
            summary="Apply the same fix to the Schedule",
            changes=(change,),
            undo=(change.inverse,),
            diff=tuple(differences_made(plans, used)),
            usd_per_hour_before=before,
            usd_per_hour_after=after,
            size=largest(sizes) if sizes else None,
            needs_approval=tuple(_risks(fixes)),
            notes=tuple(_notes(schedule)),
        )


def _risks(fixes: Sequence[Tried]) -> Iterator[str]:
    if any("last_good_image" in each.plan.playbooks for each in fixes):
        yield "Its runs will keep the older image, even after you push a new one."
    if any(leaves_spot(each.plan) for each in fixes):
        yield f"Its runs will lose the Spot discount. {SPOT_ASSUMED}"


def _notes(schedule: Schedule) -> Iterator[str]:
    if schedule.state == "PAUSED":
        yield "The Schedule is paused. The bot changes it only once you have resumed it."
    if schedule.job.get("templateUri") and schedule.job.get("pipelineSpec"):
        yield "This changes the Schedule's own copy of the pipeline, and not its template."
