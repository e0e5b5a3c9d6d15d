"""Lists all the waste in a region. Each rule sees only what the earlier rules have left."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from medic.model.base import Json
from medic.model.config import Config
from medic.model.job_history import Family, JobHistory
from medic.model.survey import Waste, WasteKind
from medic.savings.bursts import could_use_batch
from medic.savings.commitments import steady_serving, steady_training
from medic.savings.findings import by_finding, found
from medic.savings.history import history_of
from medic.savings.observations import NoteGap, Observation, collect_valid
from medic.savings.sharing import could_share_pool, pool_groups
from medic.savings.spot import could_use_spot, spot_without_checkpoints
from medic.savings.usage import uses
from medic.workloads.machines import catalogue

_INACTIVE_AFTER = timedelta(days=14)
"""A family with no run for this long has probably stopped running."""


def waste_of(
    project: str,
    observations: Sequence[Observation],
    jobs: Sequence[Json],
    config: Config,
    now: datetime,
    note_gap: NoteGap = None,
) -> list[Waste]:
    """`jobs` are the region's CustomJobs, in any state, that ran within `LOOK_BACK`."""
    seen = collect_valid(lambda e: by_finding(e.judged_by(config, now)), observations, note_gap)
    findings = collect_valid(lambda each: found(project, each), seen, note_gap)
    serving = _serving(project, seen, config, now, note_gap)
    history = history_of(project, jobs, findings, config, now, note_gap)
    return sorted(
        [
            *findings,
            *(each for each in serving if _is_worth_saying(each, config)),
            *family_advice(history, config, now, note_gap),
        ],
        key=lambda each: (each.usd_a_month is None, -(each.usd_a_month or 0), str(each.resource)),
    )


def family_advice(
    history: JobHistory, config: Config, now: datetime, note_gap: NoteGap = None
) -> list[Waste]:
    active = (each for each in history.families.values() if each.end > now - _INACTIVE_AFTER)
    advice = collect_valid(lambda family: _training(family, config), active, note_gap)
    return [each for each in advice if _is_worth_saying(each, config)]


def _serving(
    project: str, seen: Sequence[Observation], config: Config, now: datetime, note_gap: NoteGap
) -> Iterator[Waste]:
    prices, limits = catalogue(config.catalogue), config.thresholds.savings
    online = []
    for use in collect_valid(lambda each: uses(project, each, prices, now), seen, note_gap):
        if bursty := could_use_batch(use, limits):
            yield bursty
        else:
            online.append(use)
    groups = pool_groups(online, limits, note_gap)
    yield from map(could_share_pool, groups)
    shared = {use for group in groups for use in group}
    alone = (use for use in online if use not in shared)
    yield from collect_valid(lambda use: steady_serving(use, limits, now), alone, note_gap)


def _training(family: Family, config: Config) -> list[Waste]:
    limits = config.thresholds.savings
    on_spot = [*could_use_spot(family, limits), *spot_without_checkpoints(family, limits)]
    # Machines that a slow job leaves idle are not worth a commitment.
    return on_spot if on_spot or family.is_slow else list(steady_training(family))


def _is_worth_saying(advice: Waste, config: Config) -> bool:
    least = config.thresholds.savings.min_usd_a_month
    usd = advice.usd_a_month_at_most or advice.usd_a_month
    return usd is None or usd >= least or advice.kind is WasteKind.SPOT_WITHOUT_CHECKPOINTS
