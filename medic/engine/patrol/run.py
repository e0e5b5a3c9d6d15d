"""One worker's run of a patrol, with its lease, its limits and its unsaved results."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from enum import Enum, auto

from medic.cloud.filters import Condition
from medic.cloud.inventory import Page
from medic.engine.context import SKEW, Context
from medic.engine.gather.adapter import adapter_for
from medic.engine.ledger import LEASE
from medic.errors import PermanentError, TemporaryError
from medic.model.limits import DAY, HOUR
from medic.model.patrol import CALLS_A_MINUTE, CheckType, Patrol, PatrolTask, RecentCalls
from medic.model.record import Record
from medic.model.signal import Resource
from medic.model.survey import Survey, survey_id
from medic.workloads.machines import catalogue

TIME_LIMIT = timedelta(seconds=60)
"""No call starts after this, so the last one ends well inside the lease."""
_MINUTE = timedelta(minutes=1) - SKEW
"""Two ticks may be a little less than a minute apart."""
_JOINED = 300
"""How many resources share their metric queries."""


class OutOfTimeError(TemporaryError):
    """The limit on time or calls was reached during work that cannot be resumed."""


class StaleTokenError(PermanentError):
    """A later page was refused. Vertex has no error of its own for a token that has expired."""


class Ending(Enum):
    COMPLETE = auto()
    INCOMPLETE = auto()
    REFUSED = auto()


class PatrolRun:
    def __init__(self, ctx: Context, record: Patrol) -> None:
        self.ctx = ctx
        self.began_at = ctx.clock()
        self.record = record.but(due_at=self.began_at + LEASE)
        self._is_resumed = bool(record.todo)
        self._also: list[Record] = []
        self._stored: dict[str, Survey | None] = {}
        self._surveys: dict[str, Survey] = {}

    def is_over(self) -> bool:
        return self.ctx.clock() - self.began_at >= TIME_LIMIT

    def must_stop(self, task: PatrolTask) -> bool:
        return self.is_over() or not self.has_calls_left(task)

    def has_calls_left(self, task: PatrolTask) -> bool:
        """A page takes two calls if Vertex AI refuses its first filter."""
        return self.calls(task.region) + 2 <= CALLS_A_MINUTE

    def calls(self, region: str) -> int:
        """Returns how many of this minute's calls have been used."""
        recent = self.record.calls.get(region)
        return recent.count if recent and self.began_at - recent.at < _MINUTE else 0

    def _count(self, region: str, calls: int) -> None:
        recent = RecentCalls(at=self.began_at, count=self.calls(region) + calls)
        self.update(calls=self.record.calls | {region: recent})

    def place(self, task: PatrolTask) -> Resource:
        return Resource(kind=task.kind, project=self.record.project, location=task.region, id="-")

    def pages(
        self, task: PatrolTask, conditions: Sequence[Condition] = (), fields: Sequence[str] = ()
    ) -> Iterator[Page]:
        """Yields pages from the task's token until the list ends, or this run must stop."""
        adapter, token = adapter_for(task.kind), task.token
        while True:
            self._count(task.region, 1)
            try:
                page = adapter.page(self.ctx, self.place(task), token, conditions, fields)
            except PermanentError as error:
                if token:
                    raise StaleTokenError(str(error)) from error
                raise
            self._count(task.region, page.calls - 1)
            is_last = not (token := page.token) or self.must_stop(task)
            if is_last or page.items or page.unreachable:  # An empty page is not worth a write.
                yield page
            if is_last:
                return

    def joined(self, pages: Iterable[Page]) -> Iterator[Page]:
        """Joins pages, so that they share metric queries, while there is time left for those."""
        held = None
        try:
            for page in pages:
                held = _joined(held, page) if held else page
                if len(held.items) >= _JOINED or self.ctx.clock() - self.began_at >= TIME_LIMIT / 2:
                    yield held
                    held = None
        except (PermanentError, TemporaryError):
            if held:  # A page that cannot be read must not hide the ones before it.
                yield held
            raise
        if held:
            yield held

    def update(self, **changes: object) -> None:
        self.record = self.record.but(**changes)

    def queue(self, task: PatrolTask, *, first: bool = False) -> None:
        others = tuple(each for each in self.record.todo if each.key != task.key)
        self.update(todo=(task, *others) if first else (*others, task))

    def end(self, task: PatrolTask, ending: Ending) -> None:
        """Removes a task from the queue, and notes what its next round must make up for."""
        record = self.record
        self.update(todo=tuple(each for each in record.todo if each.key != task.key))
        seen_to = task.at if ending is Ending.COMPLETE else task.since
        if ending is Ending.COMPLETE and task.unfinished:
            self.update(unfinished=record.unfinished | {task.key: task.unfinished})
        if task.look is CheckType.LONG:
            due_at = task.at + (HOUR if ending is Ending.INCOMPLETE else DAY)
            self.update(long_due=record.long_due | {task.key: due_at})
        elif task.look is CheckType.FAILURES and seen_to != record.seen_to:
            self.update(behind=record.behind | {task.key: seen_to})

    def survey(self, region: str) -> Survey:
        if region not in self._surveys:
            project = self.record.project
            id = survey_id(project, region)
            self._stored[region] = stored = self.ctx.store.get(Survey, id)
            dated = catalogue(self.ctx.config.catalogue).prices_as_of
            blank = Survey(
                id=id, project=project, region=region, prices_as_of=dated, at=self.began_at
            )
            self._surveys[region] = (stored or blank).but(prices_as_of=dated)
        return self._surveys[region]

    def note(self, survey: Survey) -> None:
        self._surveys[survey.region] = survey

    def save_later(self, record: Record) -> None:
        self._also.append(record)

    def save_if_resumed(self) -> None:
        """Stores the count of tries before a risky step, if an earlier run may have died of it."""
        if self._is_resumed:
            self.save()

    def save(self) -> None:
        """Commits the page tokens and the results together, so that they always agree."""
        changed = [each for each in self._surveys.values() if each != self._stored[each.region]]
        self.record = self.ctx.store.commit(self.record, *changed, *self._also)
        self._also.clear()
        for each in changed:  # Only reading a survey again gives its new revision.
            del self._surveys[each.region]


def _joined(first: Page, second: Page) -> Page:
    return Page([*first.items, *second.items], second.token, first.unreachable + second.unreachable)
