"""Finds jobs that could run on Spot, and Spot jobs that have no checkpoints to resume from."""

from collections.abc import Iterator

from medic.model.cost import SPOT_OFF
from medic.model.job_history import Family
from medic.model.plan import span
from medic.model.survey import Waste, WasteKind
from medic.model.thresholds import SavingsThresholds
from medic.savings.estimates import SPOT_WORDS, between, paid
from medic.savings.job_runs import LOOK_BACK
from medic.savings.observations import waste


def could_use_spot(family: Family, limits: SavingsThresholds) -> Iterator[Waste]:
    is_recurring, runs = len(family.days) >= limits.recurring_days, family.ended_on_demand
    if not (is_recurring and family.has_succeeded and family.newest.could_use_spot):
        return
    summary = (
        f"{runs.count:,} runs in {LOOK_BACK.days} days took {span(runs.hours)} on "
        f"demand, and the job is set to resume from checkpoints. Spot is {SPOT_WORDS} the "
        "machines, but not off Vertex AI's fee. Runs can wait for capacity, and repeat the work "
        "since their last checkpoint."
    )
    usd = between(runs.usd, *SPOT_OFF)
    yield waste(family.newest.item, WasteKind.COULD_USE_SPOT, summary, usd)


def spot_without_checkpoints(family: Family, limits: SavingsThresholds) -> Iterator[Waste]:
    if not family.newest.lacks_checkpoints or family.longest_hours < limits.spot_risk_hours:
        return
    summary = (
        f"It runs on Spot for up to {span(family.longest_hours)} and has no checkpoint folder in "
        "a bucket, so after a preemption it starts from the beginning. Save checkpoints to Cloud "
        "Storage."
    )
    if (lost := family.preempted).count:
        summary += (
            f" Preemption ended {lost.count:,} of its {family.runs_on_spot:,} runs, which lost "
            f"{span(lost.hours)}."
        )
    usd = paid(lost.usd, on_spot=True)
    yield waste(family.newest.item, WasteKind.SPOT_WITHOUT_CHECKPOINTS, summary, usd)
