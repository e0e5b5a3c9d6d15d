"""Decides which tasks a patrol round has, and when each is next due."""

from contextlib import suppress
from datetime import datetime, timedelta

from medic.cloud.clock import Clock
from medic.model.base import digest
from medic.model.config import Config, Project
from medic.model.kinds import KINDS
from medic.model.patrol import CheckType, Patrol, PatrolTask
from medic.store.base import ConflictError, Store

_BILLED = [kind for kind in KINDS if kind.facts.has_machines]
CHECKED = {
    CheckType.FAILURES: [kind for kind in KINDS if kind.runs],
    CheckType.RECENT: _BILLED,
    CheckType.LONG: sorted((k for k in _BILLED if k.facts.monitored), key=lambda kind: kind.runs),
}
"""The kinds that each check covers, in order."""
FURTHEST_BEHIND = timedelta(days=7)
"""A failure that could not be listed for longer than this is too old to report."""


def patrol_id(project: str) -> str:
    return digest(project)[:16]


def start_patrols(config: Config, store: Store, clock: Clock) -> None:
    """Gives each project a patrol. A patrol ignores jobs that failed before it began."""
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
    store.commit(store.require(Patrol, patrol_id(project)).but(due_at=now))


def next_round(record: Patrol, project: Project, now: datetime) -> Patrol:
    """Starts a round with the last round's unfinished tasks, and then every task that is due."""
    blank = [
        PatrolTask(region=region, look=look, kind=kind, at=now, since=record.seen_to)
        for look, kinds in CHECKED.items()
        for region in dict.fromkeys(project.regions)
        for kind in kinds
    ]
    keys = {task.key for task in blank}
    left = {task.key: task for task in record.todo if task.key in keys}
    fresh = (
        task.but(since=max(record.behind.get(task.key, task.since), now - FURTHEST_BEHIND))
        for task in blank
        if task.key not in left and record.long_due.get(task.key, now) <= now
    )
    return record.but(
        seen_to=now,
        todo=(*left.values(), *fresh),
        behind={},
        long_due={key: at for key, at in record.long_due.items() if key in keys},
        unfinished={key: each for key, each in record.unfinished.items() if key in keys},
        calls={key: each for key, each in record.calls.items() if key in project.regions},
        waiting=tuple(each for each in record.waiting if each.stage in keys),
    )
