"""Finds use that is steady enough to be cheaper under a commitment."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from medic.model.base import instant
from medic.model.job_history import Family
from medic.model.plan import HOURS_A_MONTH
from medic.model.survey import Waste, WasteKind
from medic.model.thresholds import SavingsThresholds
from medic.savings.estimates import between
from medic.savings.job_runs import LOOK_BACK
from medic.savings.observations import waste
from medic.savings.usage import HOURS_A_WEEK, WeeklyUse
from medic.workloads.scheduling import reservation

_ONE_YEAR, _THREE_YEARS = 0.37, 0.55
_WORKING_DAYS = 5
_ALWAYS = 0.9
_TERMS = (
    f"A Compute Engine commitment takes about {_ONE_YEAR:.0%} off for one year, or "
    f"{_THREE_YEARS:.0%} for three, and you pay even if it is unused. Vertex AI uses it via "
    "a reservation of the same machine type, and adds a management fee that is not discounted, so "
    "expect somewhat less."
)


def steady_serving(use: WeeklyUse, limits: SavingsThresholds, now: datetime) -> Iterator[Waste]:
    # Use the endpoint's age, because a model is replaced by its next version well within a year.
    age = now - instant(use.endpoint.get("createTime") or now)
    days = {hour // 24 for hour in use.requests}
    is_steady = len(days) >= _WORKING_DAYS and len(use.requests) > limits.burst_share * HOURS_A_WEEK
    is_on_demand = not use.on_spot and not reservation(use.machine_spec)
    is_lasting = age >= timedelta(days=limits.steady_days)
    if is_steady and is_on_demand and is_lasting and not use.is_oversized:
        summary = (
            f"Model {use.name} needs {use.min_replicas} x {use.machine_spec['machineType']} "
            f"at all hours, on an endpoint that is {age.days} days old. {_TERMS}"
        )
        usd = between(use.usd_a_month(use.min_replicas), _ONE_YEAR, _THREE_YEARS)
        yield waste(use.item, WasteKind.COULD_COMMIT, summary, usd)


def steady_training(family: Family) -> Iterator[Waste]:
    """Suggests a commitment for one run's machines, if the runs follow each other with few gaps."""
    newest = family.newest
    if not newest.on_demand:
        return
    busy = family.busy[str(newest.usd_per_hour)]
    if (share := busy.time / LOOK_BACK) < _ALWAYS or busy.count < 2:
        return
    summary = f"Its runs kept machines busy for {share:.0%} of {LOOK_BACK.days} days. {_TERMS}"
    unused = 1 - share
    month = newest.usd_per_hour and newest.usd_per_hour * HOURS_A_MONTH
    usd = between(month, _ONE_YEAR - unused, _THREE_YEARS - unused)
    yield waste(newest.item, WasteKind.COULD_COMMIT, summary, usd)
