"""Simulates how fast a program runs on its hardware, and how busy that hardware is."""

import math
from collections.abc import Mapping
from datetime import timedelta
from typing import NamedTuple

from medic.sandbox.machines import Hardware
from medic.sandbox.needs import Needs
from medic.sandbox.world import MINUTE

_BUSY_GPU = 0.93
_FULL_CPU = 0.98
_SPEED_WITHOUT_GPU = 0.1
_BYTES_A_MINUTE = 3e9


class ReplicaMinute(NamedTuple):
    """One replica's use in one minute. `accelerator` and `cpu` are fractions of all that it has."""

    accelerator: float
    cpu: float
    received_bytes: float


class Pace:
    """The speed of a run. Replicas step together, so the slowest pool sets the speed of all."""

    def __init__(self, needs: Needs, hardware: Mapping[int, Hardware]) -> None:
        self._needs, self._hardware = needs, hardware
        self.warm_up = needs.warm_up_minutes * MINUTE
        self.hang = None if needs.hangs_at_minute is None else needs.hangs_at_minute * MINUTE
        self.speed = min(needs.io_limit, *map(self._fastest, hardware.values()))
        self.is_even = not (self.warm_up or needs.dip_every_minutes) and self.hang is None
        self._at_work = {pool: self._working(each) for pool, each in hardware.items()}

    def time_for(self, work: timedelta) -> timedelta:
        """Returns the time into a run at which it has done what takes `work` at full speed."""
        return self.warm_up + work / self.speed

    def work_by(self, after: timedelta) -> timedelta:
        return max(after - self.warm_up, timedelta(0)) * self.speed

    def usage(self, pool: int, after: timedelta) -> ReplicaMinute:
        if self.hang is not None and after >= self.hang:
            return ReplicaMinute(0, 0.1 / self._hardware[pool].vcpus, 4000)
        if after < self.warm_up:
            return ReplicaMinute(0.01 * self._needs.sees_gpu, 0.6, _BYTES_A_MINUTE)
        usage = self._at_work[pool]
        if self._dips(after - self.warm_up):
            return ReplicaMinute(usage.accelerator / 20, usage.cpu / 2, usage.received_bytes / 20)
        return usage

    def _dips(self, working: timedelta) -> bool:
        every = self._needs.dip_every_minutes
        return every is not None and working / MINUTE % every >= every - self._needs.dip_minutes

    def _fastest(self, hardware: Hardware) -> float:
        if hardware.accelerators and not self._needs.sees_gpu:
            return _SPEED_WITHOUT_GPU
        wanted = self._needs.vcpus_per_gpu * hardware.accelerators
        return min(1, hardware.vcpus / wanted) if wanted else 1

    def _working(self, hardware: Hardware) -> ReplicaMinute:
        needs, received = self._needs, _BYTES_A_MINUTE * self.speed
        if hardware.accelerators and not needs.sees_gpu:
            return ReplicaMinute(0, _FULL_CPU, received)
        if hardware.accelerators:
            cores = needs.vcpus_per_gpu * hardware.accelerators
        else:
            cores = math.inf if needs.busy_cores == "all" else needs.busy_cores or 0
            cores = min(cores, hardware.vcpus)
        # By default a program uses over one core but far from all, so it trips neither CPU rule.
        cores = cores or max(0.45 * hardware.vcpus, 1.4)
        cpu = _FULL_CPU * min(1, cores * self.speed / hardware.vcpus)
        return ReplicaMinute(_BUSY_GPU * self.speed, cpu, received)
