"""Chooses a machine for a pool that has too little RAM or GPU memory."""

from collections.abc import Iterable, Sequence

from medic.workloads.machine_changes import MachineChange
from medic.workloads.machines import Shape


def more_ram(
    changes: Iterable[MachineChange], *, wanted_gb: float, above_gb: float
) -> MachineChange | None:
    """Returns the least disruptive change to more RAM than both the pool has and `above_gb`.

    Keeping the GPUs matters most, then keeping the series. Within those, the choice is the cheapest
    shape that has `wanted_gb`, or else the one that comes nearest.
    """

    def suits(change: MachineChange) -> bool:
        old, new = change.before.machine, change.after.machine
        return (
            new.ram_gb > max(old.ram_gb, above_gb)
            and new.vcpus >= old.vcpus
            and (
                change.after.gpus == change.before.gpus
                or _has_better_gpus(change.after, change.before)
            )
        )

    def disruption(change: MachineChange) -> tuple[float, ...]:
        return (
            change.after.gpus != change.before.gpus,
            change.after.machine.series != change.before.machine.series,
            change.changes_storage,
            max(wanted_gb - change.after.machine.ram_gb, 0),
            change.usd_per_hour,
        )

    return min(filter(suits, changes), key=disruption, default=None)


def more_vram(pools: Sequence[Sequence[MachineChange]], *, least_gb: float) -> list[MachineChange]:
    """Returns the least disruptive changes that put all pools on one GPU type with `least_gb`.

    `pools` holds each pool's possible changes. The result is empty if no GPU type suits them all.
    """
    candidates = []
    types = (m.after.gpus.type for m in pools[0] if m.after.gpus and m.after.vram_gb >= least_gb)
    for gpu in dict.fromkeys(types):
        options = [
            [m for m in changes if m.new_gpus and m.new_gpus.type == gpu] for changes in pools
        ]
        if all(options):
            candidates.append([min(changes, key=_gpu_disruption) for changes in options])
    return min(
        candidates,
        key=lambda candidate: list(map(sum, zip(*map(_gpu_disruption, candidate), strict=True))),
        default=[],
    )


def _gpu_disruption(change: MachineChange) -> tuple[float, ...]:
    """Returns a sort key for a change of GPUs, with the most serious drawback first."""
    old, new = change.before, change.after
    return (
        abs(new.gpu_count - old.gpu_count),
        max(old.machine.ram_gb - new.machine.ram_gb, 0),
        new.machine.vcpus < old.machine.vcpus,
        change.changes_storage,
        change.usd_per_hour,
    )


def _has_better_gpus(new: Shape, old: Shape) -> bool:
    """Whether `new` has more of the same GPU, or at least as many of a larger one."""
    if new.gpus is None or old.gpus is None or new.gpu_count < old.gpu_count:
        return False
    return new.gpus.type == old.gpus.type or new.vram_gb > old.vram_gb
