"""Gives the advice on families of jobs, from a list that may take several runs to read."""

from medic import savings
from medic.engine.patrol import surveys
from medic.engine.patrol.run import PatrolRun
from medic.model.job_history import JobHistory, JobsSoFar
from medic.model.limits import DAY
from medic.model.patrol import PatrolTask
from medic.model.survey import Waste

_STILL_READING = "The first daily check is still reading the jobs of the last month."


def advice_on_families(
    patrol_run: PatrolRun, task: PatrolTask, history: JobHistory, next_token: str
) -> list[Waste]:
    """Returns the advice to add to the survey. The earlier advice stays until the list ends.

    `history` has the jobs from the task's token to `next_token`.
    """
    ctx, survey = patrol_run.ctx, patrol_run.survey(task.region)
    stored = ctx.store.get(JobsSoFar, survey.id) if task.token or next_token else None
    if stored and stored.token == task.token:
        history = JobHistory.unpacked(stored.history) + history
    if not next_token:
        survey = surveys.with_successes(survey, savings.successes(history))
        patrol_run.note(surveys.without_family_advice(survey))
        return savings.family_advice(history, ctx.config, ctx.clock())

    so_far = JobsSoFar(
        id=survey.id,
        revision=stored.revision if stored else None,
        token=next_token,
        history=history.packed(),
        kept_until=ctx.clock() + 7 * DAY,
    )
    patrol_run.save_later(so_far)
    if task.key not in patrol_run.record.long_due:
        patrol_run.note(surveys.with_gaps(survey, task, (_STILL_READING,)))
    return [] if task.token else list(filter(surveys.is_about_a_family, survey.waste))
