"""Chooses among a pool's possible moves, when it has too little RAM or GPU memory."""

from collections.abc import Iterable, Sequence

from medic.workloads.machine_changes import MachineChange
from medic.workloads.machines import Shape


def more_ram(
    moves: Iterable[MachineChange], *, wanted_gb: float, above_gb: float
) -> MachineChange | None:
    """The least disruptive move to more RAM than both the pool has and `above_gb`.

    Keeping the GPUs matters most, then keeping the series. Within those, the choice is the
    cheapest shape that has `wanted_gb`, or else the one that comes nearest.
    """

    def suits(move: MachineChange) -> bool:
        old, new = move.before.machine, move.after.machine
        return (
            new.ram_gb > max(old.ram_gb, above_gb)
            and new.vcpus >= old.vcpus
            and (move.after.gpus == move.before.gpus or _outdoes(move.after, move.before))
        )

    def disruption(move: MachineChange) -> tuple[float, ...]:
        return (
            move.after.gpus != move.before.gpus,
            move.after.machine.series != move.before.machine.series,
            move.changes_storage,
            max(wanted_gb - move.after.machine.ram_gb, 0),
            move.usd_per_hour,
        )

    return min(filter(suits, moves), key=disruption, default=None)


def more_vram(pools: Sequence[Sequence[MachineChange]], *, least_gb: float) -> list[MachineChange]:
    """The least disruptive way to put pools on one type of GPU that has `least_gb`, if any.

    `pools` holds the possible moves of each.
    """
    ways = []
    types = (m.after.gpus.type for m in pools[0] if m.after.gpus and m.after.vram_gb >= least_gb)
    for gpu in dict.fromkeys(types):
        options = [[m for m in moves if m.new_gpus and m.new_gpus.type == gpu] for moves in pools]
        if all(options):
            ways.append([min(moves, key=_upheaval) for moves in options])
    return min(
        ways, key=lambda way: list(map(sum, zip(*map(_upheaval, way), strict=True))), default=[]
    )


def _upheaval(move: MachineChange) -> tuple[float, ...]:
    """What a move to other GPUs costs, the gravest first."""
    old, new = move.before, move.after
    return (
        abs(new.gpu_count - old.gpu_count),
        max(old.machine.ram_gb - new.machine.ram_gb, 0),
        new.machine.vcpus < old.machine.vcpus,
        move.changes_storage,
        move.usd_per_hour,
    )


def _outdoes(new: Shape, old: Shape) -> bool:
    """Whether `new` has more of the same GPU, or at least as many of a larger one."""
    if new.gpus is None or old.gpus is None or new.gpu_count < old.gpu_count:
        return False
    return new.gpus.type == old.gpus.type or new.vram_gb > old.vram_gb
