"""Lists all the waste in a region. Each rule sees only what the earlier rules have left."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from medic.model.base import Json
from medic.model.config import Config
from medic.model.survey import Waste, WasteKind
from medic.savings.bursts import could_use_batch
from medic.savings.commitments import steady_serving, steady_training
from medic.savings.findings import by_finding, found
from medic.savings.job_runs import JobRun, families
from medic.savings.observations import Observation, collect_valid
from medic.savings.sharing import could_share_pool, pool_groups
from medic.savings.spot import could_use_spot, spot_without_checkpoints
from medic.savings.usage import uses
from medic.workloads.machines import catalogue


def waste_of(
    project: str,
    observations: Sequence[Observation],
    jobs: Iterable[Json],
    config: Config,
    now: datetime,
) -> list[Waste]:
    """Returns the waste, with the most expensive first and the items with no figure last.

    `jobs` are the region's CustomJobs, in any state, that ran within `LOOK_BACK`.
    """
    observations = collect_valid(lambda each: by_finding(each.judged_by(config, now)), observations)
    findings = collect_valid(lambda observation: found(project, observation), observations)
    slow = {each.resource.id for each in findings if each.kind is WasteKind.SLOW_JOB}
    advice = [
        *_serving(project, observations, config, now),
        *collect_valid(
            lambda family: _training(project, family, slow, config),
            families(jobs, catalogue(config.catalogue), now),
        ),
    ]
    least = config.thresholds.savings.min_usd_a_month
    return sorted(
        [*findings, *(each for each in advice if _is_worth_saying(each, least))],
        key=lambda each: (each.usd_a_month is None, -(each.usd_a_month or 0), str(each.resource)),
    )


def _serving(
    project: str, observations: Sequence[Observation], config: Config, now: datetime
) -> Iterator[Waste]:
    prices, limits = catalogue(config.catalogue), config.thresholds.savings
    online = []
    for use in collect_valid(
        lambda observation: uses(project, observation, prices, now), observations
    ):
        if bursty := could_use_batch(use, limits):
            yield bursty
        else:
            online.append(use)
    groups = pool_groups(online, limits)
    yield from map(could_share_pool, groups)
    shared = {use for group in groups for use in group}
    alone = (use for use in online if use not in shared)
    yield from collect_valid(lambda use: steady_serving(use, limits, now), alone)


def _training(project: str, family: list[JobRun], slow: set[str], config: Config) -> list[Waste]:
    on_spot = [
        *could_use_spot(project, family, config),
        *spot_without_checkpoints(project, family, config),
    ]
    # Machines that a slow job leaves idle are not worth a commitment.
    if on_spot or any(each.name.rpartition("/")[2] in slow for each in family):
        return on_spot
    return list(steady_training(project, family))


def _is_worth_saying(advice: Waste, least: float) -> bool:
    usd = advice.usd_a_month_at_most or advice.usd_a_month
    return usd is None or usd >= least or advice.kind is WasteKind.SPOT_WITHOUT_CHECKPOINTS
