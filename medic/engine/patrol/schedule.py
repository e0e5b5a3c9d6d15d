"""Which stages a round has, and when each is next due."""

from contextlib import suppress
from datetime import datetime, timedelta

from medic.cloud.clock import Clock
from medic.model.base import digest
from medic.model.config import Config, Project
from medic.model.limits import DAY, HOUR
from medic.model.patrol import CheckType, Patrol, PatrolTask
from medic.model.signal import NUMBERED_JOBS, Kind
from medic.store.base import ConflictError, Store

KINDS = {
    CheckType.FAILURES: (*NUMBERED_JOBS, Kind.PIPELINE),
    CheckType.RECENT: (Kind.ENDPOINT, Kind.JOB, Kind.NOTEBOOK, Kind.BATCH),
    CheckType.LONG: (Kind.ENDPOINT, Kind.NOTEBOOK, Kind.JOB),
}
FURTHEST_BEHIND = timedelta(days=7)
"""A failure that could not be listed for longer than this is no longer news."""


def patrol_id(project: str) -> str:
    return digest(project)[:16]


def start_patrols(config: Config, store: Store, clock: Clock) -> None:
    """Give each project a patrol, which takes no interest in what failed before it began."""
    for project in config.projects:
        id, now = patrol_id(project.id), clock()
        known, due_at = store.get(Patrol, id), now + config.patrol.every
        with suppress(ConflictError):  # Another instance has just done it.
            if known is None or known.due_at is None:
                fresh = Patrol(id=id, project=project.id, began_at=now, seen_to=now, due_at=due_at)
                store.commit(fresh.but(revision=known.revision) if known else fresh)
            elif known.due_at > due_at:  # The interval has been shortened.
                store.commit(known.but(due_at=due_at))


def run_now(store: Store, project: str, now: datetime) -> None:
    """Make a round due at once, as for somebody who has just started the bot and is looking on."""
    store.commit(store.require(Patrol, patrol_id(project)).but(due_at=now))


def next_round(record: Patrol, project: Project, now: datetime) -> Patrol:
    """Every stage that is due, behind those that the last round left unfinished."""
    blank = [
        PatrolTask(region=region, look=look, kind=kind, at=now, since=record.seen_to)
        for look, kinds in KINDS.items()
        for region in dict.fromkeys(project.regions)
        for kind in kinds
    ]
    keys = {stage.key for stage in blank}
    left = {stage.key: stage for stage in record.todo if stage.key in keys}
    fresh = (
        stage.but(since=max(record.behind.get(stage.key, stage.since), now - FURTHEST_BEHIND))
        for stage in blank
        if stage.key not in left and record.long_due.get(stage.key, now) <= now
    )
    return record.but(
        seen_to=now,
        todo=(*left.values(), *fresh),
        behind={},
        long_due={key: at for key, at in record.long_due.items() if key in keys},
        waiting=tuple(each for each in record.waiting if each.stage in keys),
    )


def without(record: Patrol, stage: PatrolTask, *, saw_all: bool, may_pass: bool = False) -> Patrol:
    """The round once this stage has ended. A fault that `may_pass` has it tried sooner."""
    record = record.but(todo=tuple(each for each in record.todo if each.key != stage.key))
    if stage.look is CheckType.LONG:
        due_at = stage.at + (HOUR if may_pass else DAY)
        return record.but(long_due=record.long_due | {stage.key: due_at})
    seen_to = stage.at if saw_all else stage.since
    if stage.look is CheckType.FAILURES and seen_to != record.seen_to:
        return record.but(behind=record.behind | {stage.key: seen_to})
    return record
