"""Runs a patrol round, which is a queue of tasks. A slow or failing task moves to the back."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta

from medic.engine.context import SOON, Context
from medic.engine.patrol import surveys
from medic.engine.patrol.backlog import open_findings
from medic.engine.patrol.checks import check_long, check_recent
from medic.engine.patrol.failures import find_failures
from medic.engine.patrol.run import Ending, OutOfTimeError, PatrolRun, StaleTokenError
from medic.engine.patrol.schedule import next_round
from medic.errors import PermanentError, TemporaryError
from medic.model.patrol import CheckType, Patrol, PatrolTask
from medic.store.base import ConflictError
from medic.store.rows import RecordError

MOST_TRIES = 3
"""After this many tries without progress, a task is left until its next round."""
FAILURES_MAY_WAIT = timedelta(minutes=10)
"""If the next round is further off than this, a search for failed jobs keeps trying."""

CHECKS = {
    CheckType.FAILURES: find_failures,
    CheckType.RECENT: check_recent,
    CheckType.LONG: check_long,
}
"""Each check yields its task wherever it could be resumed, and when it `is_done`."""

logger = logging.getLogger(__name__)


def patrol(ctx: Context, patrol_id: str) -> None:
    record = ctx.store.get(Patrol, patrol_id)
    if record is None or not ctx.is_due(record.due_at):
        return
    with suppress(ConflictError):  # Another worker is running this patrol.
        if (project := ctx.config.project(record.project)) is None:
            ctx.store.commit(record.but(due_at=None))
            return
        patrol_run = PatrolRun(ctx, record)
        is_late = bool(record.todo) and ctx.is_due(_next_round_at(patrol_run))
        is_behind = is_late and not all(map(_can_wait, record.todo))
        if is_late or not record.todo:
            patrol_run.record = next_round(patrol_run.record, project, patrol_run.began_at)
        patrol_run.save()
        if is_late:  # A patrol that never catches up must still open its findings.
            open_findings(patrol_run)
        # If the urgent checks never leave any calls, the long ones get each round's first minute.
        tasks = sorted(patrol_run.record.todo, key=lambda task: _can_wait(task) != is_behind)
        _run_tasks(patrol_run, tasks)


def _can_wait(task: PatrolTask) -> bool:
    return task.look is CheckType.LONG


def _next_round_at(patrol_run: PatrolRun) -> datetime:
    return patrol_run.record.seen_to + patrol_run.ctx.config.patrol.every


def _run_tasks(patrol_run: PatrolRun, tasks: Iterable[PatrolTask]) -> None:
    bug = None
    for position, task in enumerate(filter(patrol_run.has_calls_left, tasks)):
        if position and patrol_run.is_over():
            break
        try:
            _run_task(patrol_run, task, is_first=not position)
        except (ConflictError, RecordError):
            raise
        except Exception as error:
            _give_up(patrol_run, task, f"A bug: {type(error).__name__}.")
            bug = error
    # Wait if tasks are left over, because they may find something costlier. A long check of jobs
    # can take hours, and opens no incident.
    left = (task for task in patrol_run.record.todo if not (_can_wait(task) and task.kind.runs))
    if not any(map(patrol_run.must_stop, left)):
        open_findings(patrol_run)
    due_at = patrol_run.began_at + SOON if patrol_run.record.todo else _next_round_at(patrol_run)
    patrol_run.update(due_at=due_at)
    patrol_run.save()
    if bug:
        raise bug


def _run_task(patrol_run: PatrolRun, task: PatrolTask, *, is_first: bool) -> None:
    if task.tries >= MOST_TRIES:
        _give_up(patrol_run, task, f"The check ran out of time or memory {task.tries} times.")
        return
    # Count the try first, so that any save includes it if this worker dies.
    patrol_run.queue(task := task.but(tries=task.tries + 1))
    try:
        for advanced in CHECKS[task.look](patrol_run, task):
            # A page with no new failure is not worth a write.
            is_old = task.look is CheckType.FAILURES and advanced.opened == task.opened
            patrol_run.queue(task := advanced.but(tries=0))
            if task.token and not is_old:
                patrol_run.save()
    except (ConflictError, RecordError):
        raise
    except OutOfTimeError:
        if not is_first:  # The task did not have the whole time limit, so this try does not count.
            patrol_run.queue(task.but(tries=max(task.tries - 1, 0)), first=True)
    except TemporaryError as error:
        _note_gap(patrol_run, task, str(error))
        is_round_far = _next_round_at(patrol_run) > patrol_run.began_at + FAILURES_MAY_WAIT
        if task.tries >= MOST_TRIES and task.look is CheckType.FAILURES and is_round_far:
            patrol_run.queue(task.but(tries=0))
        elif task.tries >= MOST_TRIES:
            patrol_run.end(task, Ending.INCOMPLETE)
    except StaleTokenError as error:
        if task.is_restarted:
            _give_up(patrol_run, task, str(error))
        else:
            patrol_run.queue(task.but(token="", tries=0, running=(), is_restarted=True))
    except PermanentError as error:
        patrol_run.note(surveys.cleared(patrol_run.survey(task.region), task))
        _give_up(patrol_run, task, str(error), Ending.REFUSED)
    else:
        if task.is_done:
            patrol_run.note(surveys.with_gaps(patrol_run.survey(task.region), task, task.gaps))
            patrol_run.end(task, Ending.INCOMPLETE if task.gaps else Ending.COMPLETE)


def _give_up(
    patrol_run: PatrolRun, task: PatrolTask, why: str, ending: Ending = Ending.INCOMPLETE
) -> None:
    _note_gap(patrol_run, task, why)
    patrol_run.end(task, ending)


def _note_gap(patrol_run: PatrolRun, task: PatrolTask, why: str) -> None:
    gap = f"The {task.subject} could not be read. {why}"
    before = patrol_run.survey(task.region)
    patrol_run.note(after := surveys.with_gaps(before, task, (gap,)))
    if after != before:
        logger.warning("%s in %s: %s", patrol_run.record.project, task.region, gap)
