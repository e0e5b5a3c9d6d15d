"""A round is a queue of stages. One that is slow or fails goes to the back, and holds up none."""

import logging
from contextlib import suppress
from datetime import datetime

from medic.engine.context import SOON, Context
from medic.engine.patrol import surveys
from medic.engine.patrol.backlog import open_findings
from medic.engine.patrol.checks import look_long, look_recent
from medic.engine.patrol.failures import find_failures
from medic.engine.patrol.run import OutOfTimeError, PatrolRun, StaleTokenError
from medic.engine.patrol.schedule import next_round, without
from medic.errors import PermanentError, TemporaryError
from medic.model.patrol import CheckType, Patrol, PatrolTask
from medic.store.base import ConflictError
from medic.store.rows import RecordError

MOST_TRIES = 3
"""Without getting further. Then a stage is left until its next round."""

LOOKS = {
    CheckType.FAILURES: find_failures,
    CheckType.RECENT: look_recent,
    CheckType.LONG: look_long,
}
"""Each yields its stage wherever it could be resumed from, and with no token when it is done."""

logger = logging.getLogger(__name__)


def patrol(ctx: Context, patrol_id: str) -> None:
    record = ctx.store.get(Patrol, patrol_id)
    if record is None or not ctx.is_due(record.due_at):
        return
    with suppress(ConflictError):  # Another worker has it.
        if (project := ctx.config.project(record.project)) is None:
            ctx.store.commit(record.but(due_at=None))
            return
        shift = PatrolRun(ctx, record)
        is_late = bool(record.todo) and ctx.is_due(_next_round_at(shift))
        if is_late or not record.todo:
            shift.record = next_round(shift.record, project, shift.began_at)
        shift.save()
        if is_late:  # A patrol that never catches up must still give its findings their turn.
            open_findings(shift)
        _work(shift)


def _next_round_at(shift: PatrolRun) -> datetime:
    return shift.record.seen_to + shift.ctx.config.patrol.every


def _work(shift: PatrolRun) -> None:
    bug = None
    for position, stage in enumerate(shift.record.todo):
        if position and shift.is_over():
            break
        try:
            _take_up(shift, stage, is_first=not position)
        except (ConflictError, RecordError):
            raise
        except Exception as error:
            _give_up(shift, stage, f"A bug: {type(error).__name__}.")
            bug = error
    if not (shift.record.todo and shift.is_over()):  # Or costlier ones may be yet to come.
        open_findings(shift)
    due_at = shift.began_at + SOON if shift.record.todo else _next_round_at(shift)
    shift.record = shift.record.but(due_at=due_at)
    shift.save()
    if bug:
        raise bug


def _take_up(shift: PatrolRun, stage: PatrolTask, *, is_first: bool) -> None:
    if stage.tries >= MOST_TRIES:
        _give_up(shift, stage, f"It ran out of time or memory {stage.tries} times.")
        return
    # Should this worker die, whatever it has saved by then counts the try.
    shift.queue(stage := stage.but(tries=stage.tries + 1))
    try:
        for further in LOOKS[stage.look](shift, stage):
            # Every round lists a month of old failures, whose pages are not worth a write each.
            is_old = stage.look is CheckType.FAILURES and further.opened == stage.opened
            shift.queue(stage := further.but(tries=0))
            if stage.token and not is_old:
                shift.save()
    except (ConflictError, RecordError):
        raise
    except OutOfTimeError:
        if not is_first:  # It has not had a whole shift yet.
            shift.queue(stage.but(tries=max(stage.tries - 1, 0)), first=True)
    except TemporaryError as error:
        _note_gap(shift, stage, str(error))
        if stage.tries >= MOST_TRIES:
            shift.record = without(shift.record, stage, saw_all=False, may_pass=True)
    except StaleTokenError as error:
        if stage.is_restarted:
            _give_up(shift, stage, str(error))
        else:
            shift.queue(stage.but(token="", tries=0, running=(), is_restarted=True))
    except PermanentError as error:
        shift.note(surveys.cleared(shift.survey(stage.region), stage))
        _note_gap(shift, stage, str(error))
        shift.record = without(shift.record, stage, saw_all=False)
    else:
        if not stage.token:
            shift.note(surveys.with_gaps(shift.survey(stage.region), stage, stage.gaps))
            is_whole = not stage.gaps
            shift.record = without(shift.record, stage, saw_all=is_whole, may_pass=not is_whole)


def _give_up(shift: PatrolRun, stage: PatrolTask, why: str) -> None:
    _note_gap(shift, stage, why)
    shift.record = without(shift.record, stage, saw_all=False, may_pass=True)


def _note_gap(shift: PatrolRun, stage: PatrolTask, why: str) -> None:
    gap = f"The {stage.subject} could not be read. {why}"
    before = shift.survey(stage.region)
    shift.note(after := surveys.with_gaps(before, stage, (gap,)))
    if after != before:
        logger.warning("%s in %s: %s", shift.record.project, stage.region, gap)
