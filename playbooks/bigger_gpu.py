"""A job ran out of GPU memory: rerun it on GPUs that each have more."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from pydantic import Field

from medic.model import (
    Cause,
    Diagnosis,
    Evidence,
    Json,
    NoFixError,
    Options,
    Plan,
    Playbook,
    Workload,
)
from medic.workloads.allocations import failed_allocation_gb, torch_memory
from medic.workloads.history import times_recurred
from medic.workloads.jobs import Pool, pools
from medic.workloads.machine_changes import (
    MachineChange,
    machine_change_plan,
    possible_changes,
    present_shape,
)
from medic.workloads.machines import USABLE_VRAM, Catalogue, choices
from medic.workloads.reruns import RERUN_PERMISSIONS, rerunnable
from medic.workloads.sizing import more_vram

_LEAST_GAIN = 1.1


class BiggerGpuOptions(Options):
    max_price_ratio: float = Field(default=3, ge=1, allow_inf_nan=False)
    """How many times its price a pool's new machine may cost without approval."""


class BiggerGpu(Playbook[BiggerGpuOptions]):
    name = "bigger_gpu"
    workloads = frozenset({Workload.TRAINING, Workload.BATCH})
    causes = frozenset({Cause.GPU_OOM})
    permissions = RERUN_PERMISSIONS
    options_model = BiggerGpuOptions
    rank = 40

    def plans(self, diagnosis: Diagnosis, evidence: Evidence) -> Iterator[Plan]:
        job, known = rerunnable(evidence.resource), choices(evidence)
        had_gb = _vram_that_ran_out(job, diagnosis, known)
        needed_gb = _needed_gb(diagnosis, had_gb)
        # Attempts are few, so after two fixes have failed the next GPU up is too short a step.
        gains = [2] * (times_recurred(evidence, diagnosis.cause) >= 2) + [_LEAST_GAIN]
        ways = (_moves(job, known, max(had_gb * gain, needed_gb)) for gain in gains)
        moves = next(filter(None, ways), [])
        if not moves:
            lack = (
                f"the {needed_gb:,.0f} GB that it needs"
                if needed_gb > had_gb * _LEAST_GAIN
                else f"more than its {had_gb:g} GB"
            )
            raise NoFixError(f"No GPU that suits the job has {lack}.")
        yield self._plan(job, moves)
        further = _moves(job, known, moves[0].after.vram_gb * _LEAST_GAIN)
        if further and all(move.after.gpu_count == move.before.gpu_count for move in further):
            yield self._plan(job, further)

    def again(self, setting: float, diagnosis: Diagnosis, evidence: Evidence) -> Plan | None:
        with suppress(NoFixError):
            job, known = rerunnable(evidence.resource), choices(evidence)
            had_gb = _vram_that_ran_out(job, diagnosis, known)
            enough = setting >= max(had_gb * _LEAST_GAIN, _needed_gb(diagnosis, had_gb))
            if enough and (moves := _moves(job, known, setting)):
                return self._plan(job, moves)
        return None

    def _plan(self, job: Json, moves: Sequence[MachineChange]) -> Plan:
        gpus = " and ".join(dict.fromkeys(str(move.after.gpus) for move in moves))
        before, after = min(move.before.vram_gb for move in moves), moves[0].after.vram_gb
        return machine_change_plan(
            job,
            moves,
            playbook=self.name,
            summary=f"Rerun on {gpus} ({after:g} GB per GPU, up from {before:g})",
            needs_approval=[risk for move in moves for risk in self._risks(move)],
            notes=[
                f"It has {new} vCPUs, down from {old}."
                for move in moves
                if (new := move.after.machine.vcpus) < (old := move.before.machine.vcpus)
            ],
        ).but(setting=after)

    def _risks(self, move: MachineChange) -> Iterator[str]:
        old, new = move.before, move.after
        if new.gpu_count != old.gpu_count:
            yield (
                f"It has {new.gpu_count} GPUs in place of {old.gpu_count}, "
                "which the code and the effective batch may not suit."
            )
        if new.machine.ram_gb < old.machine.ram_gb:
            yield f"It has {new.machine.ram_gb:g} GB of RAM, down from {old.machine.ram_gb:g}."
        before, after = (shape.usd_per_hour(move.pool.service) for shape in (old, new))
        if before and after and after / before > self.options.max_price_ratio:
            yield f"It costs {after / before:.1f} times as much an hour."


def _gpu_pools(job: Json, known: Catalogue) -> list[Pool]:
    def has_gpus(pool: Pool) -> bool:
        shape = known.shape(pool.machine_spec)
        return bool(shape.gpus if shape else pool.machine_spec.get("acceleratorCount"))

    return list(filter(has_gpus, pools(job)))


def _vram_that_ran_out(job: Json, diagnosis: Diagnosis, known: Catalogue) -> float:
    if any(pool.has_tpus for pool in pools(job)):
        raise NoFixError("The bot does not resize TPUs: shard the model over a larger topology.")
    sizes = {p.position: present_shape(job, p, known).vram_gb for p in _gpu_pools(job, known)}
    if not sizes:
        raise NoFixError("The job's spec shows no GPU to replace with a larger one.")
    return max([sizes[at] for at in diagnosis.pools if at in sizes] or sizes.values())


def _needed_gb(diagnosis: Diagnosis, had_gb: float) -> float:
    """What was in use, which unless PyTorch says may be all, and the allocation that failed."""
    if torch := torch_memory(diagnosis.evidence):
        return (torch.allocated + torch.asked) / USABLE_VRAM
    return had_gb + failed_allocation_gb(diagnosis.evidence) / USABLE_VRAM


def _moves(job: Json, known: Catalogue, least_gb: float) -> list[MachineChange]:
    """For every pool with smaller GPUs: replicas do the same work, so the next would fail too."""
    small = [p for p in _gpu_pools(job, known) if present_shape(job, p, known).vram_gb < least_gb]
    return more_vram([possible_changes(job, pool, known) for pool in small], least_gb=least_gb)
