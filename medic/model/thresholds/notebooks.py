"""The thresholds of the rules for Workbench instances. Utilisation is a fraction: 0.9 is 90%."""

from datetime import timedelta
from typing import Self

from pydantic import Field, model_validator

from medic.model.section import Section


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
