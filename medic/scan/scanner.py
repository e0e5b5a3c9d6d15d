"""Runs a scan as a series of small reads, and caches the result of each at once."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from medic.cloud.calls import counting_vertex_calls
from medic.engine.context import Context
from medic.engine.patrol.schedule import CHECKED
from medic.errors import PermanentError, TemporaryError
from medic.model.base import Model
from medic.model.kinds import Kind
from medic.model.patrol import CheckType
from medic.model.signal import Resource
from medic.reports.report import could_save
from medic.reports.scan import Failure, Scan, by_cause, by_loss, by_worth, common_gaps, loss
from medic.reports.words import counted
from medic.scan.cache import Cache, ScanProgress, Session
from medic.scan.failed_jobs import FailedJob, ParentJobs, list_failed
from medic.scan.failures import FailureScan
from medic.scan.later_runs import (
    ListedRun,
    RunsAfterFailures,
    list_runs,
    runs_after,
    with_later_runs,
)
from medic.scan.past_failure import LEAD, LogRetention, find_log_retention
from medic.scan.retries import VERTEX_CALLS_A_MINUTE, Pace, PacedLogs, Retried, Timer
from medic.scan.running import CurrentFindings, check_running
from medic.scan.shared_lists import SharedLists
from medic.workloads.machines import catalogue

_SERVICES = ("jobs", "inventory", "monitoring", "storage")


class _Listed(Model):
    failed: tuple[FailedJob, ...] = ()
    gaps: tuple[str, ...] = ()


class Scanner:
    def __init__(
        self, ctx: Context, cache: Cache, progress: ScanProgress, sleep: Callable[[float], None]
    ) -> None:
        """`ctx` must have exactly one project to scan, and a store that nothing else reads."""
        (self._project,), limits = ctx.config.projects, ctx.config.limits
        timer = Timer(ctx.clock, sleep)
        log_pace = Pace("reads", limits.log_reads_per_minute, timer, cache)
        self._logs = PacedLogs(ctx.log_reader, log_pace)
        self._vertex_pace = Pace("Vertex calls", VERTEX_CALLS_A_MINUTE, timer, cache)
        services: dict[str, Any] = {name: getattr(ctx, name) for name in _SERVICES}
        services["log_reader"] = self._logs
        services = {name: Retried(it, timer, progress.waiting) for name, it in services.items()}
        self._ctx = replace(ctx, **services)
        self._cache, self._progress = cache, progress

    def scan(self, since: datetime, other_regions: Sequence[str] = ()) -> Scan:
        """`other_regions` are searched only for the reruns of the failures that were found."""
        with counting_vertex_calls(self._vertex_pace.wait):
            return self._scan(since, other_regions)

    def _scan(self, since: datetime, other_regions: Sequence[str]) -> Scan:
        session = Session(self._cache, since, self._ctx.clock())
        listed = [self._list(session, place) for place in self._places(CheckType.FAILURES)]
        if len(session.errors) == len(listed):
            raise TemporaryError(f"Vertex AI could not be reached. {session.errors[0]}")
        parents = ParentJobs(job for each in listed for job in each.failed)
        retention = self._log_retention(session)
        shared = SharedLists(self._ctx, session)
        failures = FailureScan(self._ctx, session, parents, retention, shared).run(self._progress)
        later = self._later_runs(session, parents, failures, other_regions)
        failures = with_later_runs(failures, {k: v for each in later for k, v in each.of.items()})
        current = [self._check_running(session, place) for place in self._places(CheckType.LONG)]
        session.end()

        findings = [found for each in current for found in each.findings]
        waste = [saving for each in current for saving in each.waste]
        unlisted = [gap for each in listed for gap in each.gaps]
        unseen = [gap for each in current for gap in each.gaps]
        gaps = [*unlisted, *unseen, *common_gaps([*failures, *findings])]
        gaps += (gap for each in later for gap in each.gaps)
        if retention.refusal and not any(retention.refusal in gap for gap in gaps):
            gaps.append(f"Logs could not be read. {retention.refusal}")
        if silent := sum(f.log == "empty" and f.kind is Kind.JOB and f.hours > 0 for f in failures):
            gaps.append(f"Cloud Logging returned no lines for {counted(silent, 'job')} that ran.")
        return Scan(
            project=self._project.id,
            regions=self._project.regions,
            since=session.since,
            until=session.until,
            prices_as_of=catalogue(self._ctx.config.catalogue).prices_as_of,
            logs_reach=retention.oldest,
            lost=loss(failures, saw_all=not unlisted),
            could_save_a_month=could_save(waste, saw_all=not unseen),
            causes=by_cause(failures),
            failures=by_loss(failures),
            absorbed=parents.absorbed,
            findings=tuple(findings),
            waste=by_worth(waste),
            gaps=tuple(dict.fromkeys(gaps)),
        )

    def unread(self, since: datetime, why: str) -> Scan:
        return Scan(
            project=self._project.id,
            regions=self._project.regions,
            since=since,
            until=self._ctx.clock(),
            prices_as_of=catalogue(self._ctx.config.catalogue).prices_as_of,
            lost=loss([], saw_all=False),
            could_save_a_month=could_save([], saw_all=False),
            gaps=(why,),
        )

    def _places(self, check: CheckType) -> list[Resource]:
        return [
            Resource(kind=kind, project=self._project.id, location=region, id="-")
            for region in dict.fromkeys(self._project.regions)
            for kind in CHECKED[check]
        ]

    def _list(self, session: Session, place: Resource) -> _Listed:
        what = f"{place.kind.noun}s in {place.location}"
        self._progress.advanced(f"Listing {what}")
        return session.once(
            f"list {place}",
            _Listed,
            lambda: _Listed(failed=tuple(list_failed(self._ctx, place, session.since))),
            lambda error: _Listed(gaps=(f"Failed {what} could not be listed. {error}",)),
        )

    def _later_runs(
        self, session: Session, parents: ParentJobs, failures: list[Failure], also: Sequence[str]
    ) -> list[RunsAfterFailures]:
        failed, oldest = {each.resource for each in failures}, dict[Kind, FailedJob]()
        listed = (*parents.top_level.values(), *parents.unclaimed.values())
        for each in sorted(listed, key=lambda each: each.created_at):
            if str(each.resource) in failed:
                oldest.setdefault(each.resource.kind, each)
        return [self._runs_after(session, each, failed, also) for each in oldest.values()]

    def _runs_after(
        self, session: Session, oldest: FailedJob, failed: set[str], also: Sequence[str]
    ) -> RunsAfterFailures:
        first = oldest.resource
        what = f"{first.kind.noun}s"

        def read() -> RunsAfterFailures:
            runs: list[ListedRun] = []
            for region in dict.fromkeys([*self._project.regions, *also]):
                self._progress.advanced(f"Looking for reruns of {what} in {region}")
                try:
                    runs += list_runs(self._ctx, first.but(location=region), oldest.created_at)
                except PermanentError:
                    # Permissions are the same everywhere, so that region lacks the service.
                    if region == first.location:
                        raise
            return runs_after(runs, failed)

        why = f"The later {what} could not be listed, so some failures may be fixed already."
        return session.once(
            f"later {first}",
            RunsAfterFailures,
            read,
            lambda e: RunsAfterFailures(gaps=(f"{why} {e}",)),
        )

    def _check_running(self, session: Session, place: Resource) -> CurrentFindings:
        what = f"{place.kind.noun}s in {place.location}"
        self._progress.advanced(f"Measuring {what}")
        return session.once(
            f"running {place}",
            CurrentFindings,
            partial(check_running, self._ctx, place.project, place.location or "", place.kind),
            lambda error: CurrentFindings(gaps=(f"Running {what} could not be read. {error}",)),
        )

    def _log_retention(self, session: Session) -> LogRetention:
        self._progress.advanced("Finding the oldest job log")
        period = session.since, session.until
        find = partial(find_log_retention, self._ctx, self._project.id, *period)
        retention = session.once("retention", LogRetention, find, lambda _: LogRetention())
        self._logs.refusal = retention.refusal
        if retention.empty_before:
            self._logs.empty = session.since - LEAD, retention.empty_before
        return retention
