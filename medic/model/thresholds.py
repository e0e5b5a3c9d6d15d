"""The `thresholds` section of `medic.yaml`. docs/metrics.md describes the rules that use it.

Utilisation is a fraction: 0.3 is 30%.
"""

from datetime import timedelta
from typing import Annotated, Self

from pydantic import Field, model_validator

from medic.model.section import Section

Share = Annotated[float, Field(gt=0, le=1)]
Minutes = Annotated[int, Field(ge=2, le=360)]
Days = Annotated[float, Field(ge=1, le=40)]
"""The maximum is 40 because Monitoring keeps these metrics for six weeks."""
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Factor = Annotated[float, Field(gt=1, allow_inf_nan=False)]


class ServingThresholds(Section):
    error_share: Share = 0.01
    client_error_share: Share = 0.1
    failing_minutes: Minutes = 5
    warm_up_minutes: int = Field(default=10, ge=0, le=360)
    start_minutes: Minutes = 20

    saturated: Share = 0.8
    not_busy: Share = 0.5
    memory_full: Share = 0.9
    cpu_pegged: Share = 0.9
    cpu_bound_minutes: Minutes = 30

    slow_seconds: Seconds = 5
    slow_gpu_seconds: Seconds = 30
    slow_minutes: Minutes = 10
    slower_factor: Factor = 3

    idle_days: Days = 7
    idle_cores: float = Field(default=0.3, gt=0, allow_inf_nan=False)
    idle_gpu: Share = 0.05
    oversized_days: Days = 3
    oversized_factor: Factor = 2
    spare_replicas: int = Field(default=2, ge=1)
    gpu_barely_used: Share = 0.2

    @model_validator(mode="after")
    def _orders_the_loads(self) -> Self:
        if self.not_busy > self.saturated:
            raise ValueError("not_busy is above saturated: lower not_busy, or raise saturated")
        return self


class TrainingThresholds(Section):
    sustained_minutes: float = Field(default=30, ge=1, le=24 * 60)
    warm_up_minutes: float = Field(default=10, ge=0, le=24 * 60)
    queued_hours: float = Field(default=2, ge=0.25, le=24 * 30)
    starved_below: float = Field(default=0.3, gt=0, le=1)
    healthy_above: float = Field(default=0.85, gt=0, le=1)
    cpu_pegged_above: float = Field(default=0.85, gt=0, le=1)
    accelerator_still_below: float = Field(default=0.001, ge=0, le=1)
    cpu_still_below: float = Field(default=0.05, ge=0, le=1)
    cores_still_below: float = Field(default=0.2, ge=0, allow_inf_nan=False)
    network_still_mb_per_second: float = Field(default=1, gt=0, allow_inf_nan=False)
    one_core_hours: float = Field(default=2, gt=0, le=24 * 365)
    """How long a job with no accelerator must run before the bot reports one fully used core."""
    all_cores_hours: float = Field(default=2, gt=0, le=24 * 365)

    @property
    def sustained(self) -> timedelta:
        return timedelta(minutes=self.sustained_minutes)

    @property
    def warm_up(self) -> timedelta:
        return timedelta(minutes=self.warm_up_minutes)

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if not self.accelerator_still_below < self.starved_below <= self.healthy_above:
            raise ValueError("keep starved_below between accelerator_still_below and healthy_above")
        if self.cpu_still_below >= self.cpu_pegged_above:
            raise ValueError("keep cpu_still_below under cpu_pegged_above")
        return self


class NotebookThresholds(Section):
    sustained_minutes: float = Field(default=15, ge=1, le=24 * 60)
    cpu_sustained_minutes: float = Field(default=30, ge=1, le=24 * 60)
    """This is longer than `sustained_minutes`, because a cell often uses every core for a while."""
    memory_above: float = Field(default=0.85, gt=0, le=1)
    cpu_above: float = Field(default=0.9, gt=0, le=1)
    disk_above: float = Field(default=0.9, gt=0, le=1)
    idle_hours: float = Field(default=24, ge=1, le=24 * 30)
    idle_cpu_below: float = Field(default=0.05, gt=0, le=1)
    idle_cores_below: float = Field(default=0.1, gt=0, allow_inf_nan=False)
    """A limit in cores is needed too, because the use by a VM's agents does not grow with its size.
    """
    idle_gpu_below: float = Field(default=0.001, gt=0, le=1)

    @property
    def sustained(self) -> timedelta:
        return timedelta(minutes=self.sustained_minutes)

    @property
    def cpu_sustained(self) -> timedelta:
        return timedelta(minutes=self.cpu_sustained_minutes)

    @property
    def idle(self) -> timedelta:
        return timedelta(hours=self.idle_hours)

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if self.idle_cpu_below >= self.cpu_above:
            raise ValueError("keep idle_cpu_below under cpu_above")
        return self


class SavingsThresholds(Section):
    min_usd_a_month: float = Field(default=10, ge=0, allow_inf_nan=False)
    """Advice that could not save this much is left out. Findings and risks are always reported."""
    recurring_days: int = Field(default=3, ge=2, le=30)
    """A family of jobs is recurring if it started a run on this many of the last 30 days."""
    spot_risk_hours: float = Field(default=1, ge=0, allow_inf_nan=False)
    """A Spot run that is shorter than this loses too little to need checkpoints."""
    quiet_load: float = Field(default=0.2, gt=0, le=0.5)
    burst_share: float = Field(default=0.15, gt=0, le=0.5)
    """The largest share of a week's hours that bursts of requests may take."""
    burst_requests: int = Field(default=1000, ge=1)
    """The fewest requests in an average hour of a burst. Fewer suggest people rather than a job."""
    steady_days: float = Field(default=30, ge=7, le=365)
    """How long an endpoint must have existed before the bot suggests a commitment."""


class Thresholds(Section):
    serving: ServingThresholds = ServingThresholds.defaults()
    training: TrainingThresholds = TrainingThresholds.defaults()
    notebooks: NotebookThresholds = NotebookThresholds.defaults()
    savings: SavingsThresholds = SavingsThresholds.defaults()
