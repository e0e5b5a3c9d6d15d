"""The thresholds of the rules for running jobs. Utilisation is a fraction: 0.3 is 30%."""

from datetime import timedelta
from typing import Self

from pydantic import Field, model_validator

from medic.model.section import Section


class TrainingThresholds(Section):
    sustained_minutes: float = Field(default=30, ge=1, le=24 * 60)
    warm_up_minutes: float = Field(default=10, ge=0, le=24 * 60)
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
