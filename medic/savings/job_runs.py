"""Groups the last month's jobs by family, with the hours that each job really ran."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from medic.model.base import Json
from medic.model.run import Run
from medic.savings.observations import NoteGap, collect_valid
from medic.workloads.families import family_of
from medic.workloads.jobs import pools
from medic.workloads.machines import Catalogue
from medic.workloads.prices import job_price
from medic.workloads.scheduling import on_flex_start, on_persistent_resource, on_spot, reservation

LOOK_BACK = timedelta(days=30)
"""The jobs of this period are used as the estimate for one month."""


@dataclass(frozen=True)
class JobRun:
    """The part of a job's run that falls within `LOOK_BACK`. It may have no length."""

    name: str
    job: Json
    run: Run
    family: str
    start: datetime
    end: datetime
    usd_per_hour: float | None

    @property
    def hours(self) -> float:
        return (self.end - self.start) / timedelta(hours=1)

    @property
    def on_demand(self) -> bool:
        terms = (on_spot, on_flex_start, on_persistent_resource)
        is_reserved = any(reservation(pool.machine_spec) for pool in pools(self.job))
        return not is_reserved and not any(applies(self.job) for applies in terms)


def families(
    jobs: Iterable[Json], prices: Catalogue, now: datetime, note_gap: NoteGap
) -> list[list[JobRun]]:
    """Returns the families, each with its oldest run first."""

    def job_run(job: Json) -> Iterator[JobRun]:
        run = Run.of(job)
        end = now if run.is_running else run.ended_at
        if run.started_at and end and (family := family_of(job)):
            start, end = max(run.started_at, now - LOOK_BACK), min(end, now)
            yield JobRun(str(job["name"]), job, run, family, start, end, job_price(job, prices))

    # A job that ends between two list calls appears in both.
    by_name = {each.name: each for each in collect_valid(job_run, jobs, note_gap)}
    grouped: defaultdict[str, list[JobRun]] = defaultdict(list)
    for each in sorted(by_name.values(), key=lambda each: each.start):
        grouped[each.family].append(each)
    return list(grouped.values())
