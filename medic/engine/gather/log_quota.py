"""The bot's share of a project's log reads. It is kept in the store, so all instances share it."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from medic.engine.context import SOON, Context
from medic.engine.gather.job_log import MAX_PAGES
from medic.engine.quota_queue import MINUTE
from medic.model.incident import Incident
from medic.model.record import LogQuota
from medic.store.base import retry_conflicts

_KEPT_FOR = 2 * MINUTE


class LogQuotaSpentError(Exception):
    """The bot has used its share of the project's log reads for this minute."""

    def __init__(self, pages: int) -> None:
        super().__init__("The bot had used all its log reads for this minute.")
        self.pages = pages
        """The pages to reserve next time. Otherwise parallel reads would all stop half-way."""


def reserve_page(ctx: Context, incident: Incident, pages_read: int) -> None:
    reserve_pages(ctx, incident.resource.project, incident.log_pages, pages_read)


def reserve_pages(ctx: Context, project: str, expected: int, pages_read: int) -> None:
    """Reserves log quota before each page. The first call reserves all the expected pages."""
    if pages_read == 0 and not reserve(ctx, project, expected):
        raise LogQuotaSpentError(expected)
    if pages_read >= expected and not reserve(ctx, project, 1):
        raise LogQuotaSpentError(min(2 * pages_read, MAX_PAGES))


def has_room(ctx: Context, incident: Incident) -> bool:
    log_quota = ctx.store.get(LogQuota, incident.resource.project)
    used = len(_recent(log_quota.reads, ctx.clock())) if log_quota else 0
    return used + incident.log_pages <= ctx.config.limits.log_reads_per_minute


def wait_in_line(ctx: Context, incident: Incident) -> Incident:
    share = incident.log_pages / ctx.config.limits.log_reads_per_minute
    ahead = ctx.log_queue.join(incident.resource.project, ctx.clock(), share=share)
    return ctx.ledger.postpone(incident, SOON + ahead)


def is_calm(ctx: Context, incident: Incident) -> bool:
    """Whether few jobs have failed lately. Those of the last minute may still need their reads."""
    now, limit = ctx.clock(), ctx.config.limits.log_reads_per_minute
    log_quota = ctx.store.get(LogQuota, project := incident.resource.project)
    used = len(_recent(log_quota.reads, now, _KEPT_FOR)) if log_quota else 0
    return used + incident.log_pages <= limit / 2 and not ctx.log_queue.is_busy(project, now)


def reserve_spare(ctx: Context, project: str, pages: int = 1) -> bool:
    """Reserves reads that no card needs, unless half of the minute's reads have been used."""
    is_busy = ctx.log_queue.is_busy(project, ctx.clock())
    return not is_busy and reserve(ctx, project, pages, while_under=0.5)


def reserve_spare_pages(ctx: Context, project: str, expected: int, pages_read: int) -> None:
    """Like `reserve_pages`, for a read that may start only when no card waits for one."""
    if pages_read:
        reserve_pages(ctx, project, expected, pages_read)
    elif not reserve_spare(ctx, project, expected):
        raise LogQuotaSpentError(expected)


def reserve(ctx: Context, project: str, pages: int, *, while_under: float = 1) -> bool:
    """`while_under` is the share of the minute's reads from which on it reserves no more.

    Early cards get at most half of the reads. Theirs do not count towards that share, so that a
    final diagnosis has the spare reads that it would have without them.
    """

    def try_reserve() -> bool:
        now = ctx.clock()
        log_quota = ctx.store.recall(LogQuota, project) or LogQuota(id=project)
        used, early = len(_recent(log_quota.reads, now)), _recent(log_quota.early_reads, now)
        limit, new = ctx.config.limits.log_reads_per_minute, (now,) * pages
        most = limit / 2 if ctx.is_early else limit
        if used + pages > most or used - len(early) >= while_under * limit:
            return False
        reads = _recent(log_quota.reads, now, _KEPT_FOR) + new
        ctx.store.commit(log_quota.but(reads=reads, early_reads=early + new * ctx.is_early))
        return True

    return retry_conflicts(try_reserve)


def _recent(
    reads: Iterable[datetime], now: datetime, span: timedelta = MINUTE
) -> tuple[datetime, ...]:
    return tuple(at for at in reads if now - at < span)
