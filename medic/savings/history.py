"""Adds up a list of jobs by family, so that the advice on a family needs no job's spec."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime, timedelta

from medic.model.base import Json, digest
from medic.model.config import Config, ResumeSettings
from medic.model.job_history import Busy, Family, JobHistory, NewestRun, Runs, Success
from medic.model.plan import Resume
from medic.model.run import Phase, Run
from medic.model.survey import Waste, WasteKind
from medic.savings.job_runs import JobRun, families
from medic.savings.observations import NoteGap, collect_valid, item_of
from medic.workloads.checkpoints import checkpoint_folders, forecast_resume, has_resume_rule
from medic.workloads.families import base_name
from medic.workloads.jobs import has_rerun_label, pools
from medic.workloads.machines import catalogue
from medic.workloads.scheduling import on_spot

_PREEMPTION = re.compile(r"stockout|preempt|resources are insufficient", re.IGNORECASE)


def history_of(
    project: str,
    jobs: Sequence[Json],
    found: Iterable[Waste],
    config: Config,
    now: datetime,
    note_gap: NoteGap = None,
) -> JobHistory:
    """`found` is the waste of those jobs that are running."""
    slow = {each.resource.id for each in found if each.kind is WasteKind.SLOW_JOB}
    grouped = families(jobs, catalogue(config.catalogue), now, note_gap)

    def totals(runs: list[JobRun]) -> Iterator[tuple[str, Family]]:
        if ran := [each for each in runs if each.start < each.end]:
            yield ran[0].family, _family(project, ran, slow, config.resume)

    return JobHistory(
        families=dict(collect_valid(totals, grouped, note_gap)),
        successes=dict(collect_valid(_latest_success, grouped)),
        failed_names=frozenset(collect_valid(_failed_name, jobs)),
    )


def successes(history: JobHistory) -> list[tuple[str, datetime]]:
    """Returns each family that has failed and has also worked, with the time of that run."""
    found = history.successes.items()
    return [(family, each.at) for family, each in found if each.name in history.failed_names]


def _family(
    project: str, runs: list[JobRun], slow: Collection[str], settings: ResumeSettings
) -> Family:
    newest, on_demand = runs[-1], [each for each in runs if each.on_demand]
    # Another rule counts what a running job wastes.
    ended = [each for each in on_demand if not each.run.is_under_way]
    spot = [each for each in runs if on_spot(each.job)]
    lost = [r for r in spot if r.run.phase is Phase.FAILED and _PREEMPTION.search(r.run.error)]
    by_price = defaultdict(list)
    for each in on_demand:
        by_price[str(each.usd_per_hour)].append(each)
    return Family(
        newest=NewestRun(
            item=item_of(project, newest.job),
            start=newest.start,
            usd_per_hour=newest.usd_per_hour,
            on_demand=newest.on_demand,
            could_use_spot=newest.on_demand and _would_resume(newest.job, settings),
            lacks_checkpoints=on_spot(newest.job) and not _can_save(newest.job, settings),
        ),
        end=max(each.end for each in runs),
        longest_hours=max(each.hours for each in runs),
        is_slow=any(each.name.rpartition("/")[2] in slow for each in runs),
        ended_on_demand=_total(ended),
        days=frozenset(each.start.toordinal() for each in ended),
        has_succeeded=any(each.run.phase is Phase.SUCCEEDED for each in ended),
        runs_on_spot=len(spot),
        preempted=_total(lost),
        busy={price: _busy(some) for price, some in by_price.items()},
    )


def _total(runs: list[JobRun]) -> Runs:
    priced = [each.usd_per_hour * each.hours for each in runs if each.usd_per_hour is not None]
    hours = sum(each.hours for each in runs)
    return Runs(count=len(runs), hours=hours, usd=sum(priced) if priced else None)


def _busy(runs: list[JobRun]) -> Busy:
    """`runs` must be oldest first."""
    time, reached = timedelta(), runs[0].start
    for each in runs:
        if each.end > (start := max(each.start, reached)):
            time, reached = time + (each.end - start), each.end
    return Busy(start=runs[0].start, end=reached, time=time, count=len(runs))


def _would_resume(job: Json, settings: ResumeSettings) -> bool:
    """Buckets are not listed, because a finished run may have deleted its checkpoints."""
    supposed = dict.fromkeys(checkpoint_folders(job, settings), ("last.ckpt",))
    return forecast_resume(job, supposed, settings).resume is Resume.YES


def _can_save(job: Json, settings: ResumeSettings) -> bool:
    has_mounts = any(p.spec.get("nfsMounts") or p.spec.get("lustreMounts") for p in pools(job))
    return has_mounts or has_resume_rule(job, settings) or bool(checkpoint_folders(job, settings))


def _latest_success(runs: list[JobRun]) -> Iterator[tuple[str, Success]]:
    times = [
        each.run.created_at
        for each in runs
        if each.run.phase is Phase.SUCCEEDED
        and each.run.created_at
        and not has_rerun_label(each.job)
    ]
    if times:
        yield runs[0].family, Success(name=_name(runs[0].job), at=max(times))


def _failed_name(job: Json) -> Iterator[str]:
    if Run.of(job).phase in (Phase.FAILED, Phase.CANCELLED):
        yield _name(job)


def _name(job: Json) -> str:
    return digest(base_name(job))[:12]
