"""Moves a pool to another machine: the choices, the edits, and the notes for the approver."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from medic.model import Difference, Json, NoFixError, Plan, Put
from medic.model.base import dig
from medic.model.masking import mask
from medic.workloads.jobs import Pool
from medic.workloads.machines import Catalogue, Gpus, Shape
from medic.workloads.reruns import rerun_plan
from medic.workloads.scheduling import on_flex_start, on_persistent_resource

_SAME_CHIP = {
    "NVIDIA_A100_80GB": "NVIDIA_TESLA_A100",
    "NVIDIA_H100_MEGA_80GB": "NVIDIA_H100_80GB",
    "NVIDIA_H200_141GB": "NVIDIA_H100_80GB",
}


@dataclass(frozen=True)
class MachineChange:
    pool: Pool
    before: Shape
    after: Shape

    @property
    def new_gpus(self) -> Gpus | None:
        return self.after.gpus if self.after.gpus != self.before.gpus else None

    @property
    def old_disk(self) -> str:
        return str(
            dig(self.pool.spec, "diskSpec.bootDiskType") or self.before.machine.boot_disks[0]
        )

    @property
    def new_disk(self) -> str | None:
        """The new boot disk type, or None if the new machine can boot from the old type."""
        accepted = self.after.machine.boot_disks
        return None if self.old_disk in accepted else accepted[0]

    @property
    def changes_storage(self) -> bool:
        """Whether it switches between Persistent Disk and Hyperdisk, which has its own quota."""
        return ("hyperdisk" in (self.new_disk or self.old_disk)) != ("hyperdisk" in self.old_disk)

    @property
    def usd_per_hour(self) -> float:
        return (self.after.usd_per_hour(self.pool.service) or 0) * self.pool.replicas

    def changes(self) -> Iterator[tuple[Sequence[Put], Difference]]:
        def put(holder: str, key: str, value: str | int) -> Put:
            return Put(path=(*self.pool.path, holder, key), value=value)

        def line(what: str, before: object, after: object) -> Difference:
            return Difference(field=f"{self.pool} {what}", before=str(before), after=str(after))

        old, new = self.before.machine.name, self.after.machine.name
        if new != old:
            yield [put("machineSpec", "machineType", new)], line("machine", old, new)
        if gpus := self.new_gpus:
            edits = [
                put("machineSpec", "acceleratorType", gpus.type),
                put("machineSpec", "acceleratorCount", gpus.number),
            ]
            yield edits, line("GPUs", self.before.gpus, gpus)
        # Vertex AI chooses a batch prediction's disk.
        if (disk := self.new_disk) and self.pool.service == "training":
            yield [put("diskSpec", "bootDiskType", disk)], line("disk", self.old_disk, disk)

    def notes(self) -> Iterator[str]:
        old, new = self.before.gpus, self.new_gpus
        if old and new and _SAME_CHIP.get(old.type, old.type) != _SAME_CHIP.get(new.type, new.type):
            yield f"An old CUDA build may lack kernels for {new.type}."


def present_shape(job: Json, pool: Pool, catalogue: Catalogue) -> Shape:
    """Returns the pool's machine and GPUs. Raises `NoFixError` if the bot cannot change them."""
    if on_persistent_resource(job):
        raise NoFixError(
            "The job runs on a persistent resource, whose machines are fixed: "
            "run it on one with more memory."
        )
    affinity = dig(pool.machine_spec, "reservationAffinity.reservationAffinityType")
    if affinity == "SPECIFIC_RESERVATION":
        raise NoFixError(f"A reservation fixes the machine of {pool}: reserve a larger one.")
    if pool.machine_spec.get("gpuPartitionSize"):
        raise NoFixError(f"The GPUs of {pool} are partitioned: resize it by hand.")
    if int(pool.machine_spec.get("multihostGpuNodeCount") or 1) > 1:
        raise NoFixError(f"Each replica of {pool} runs on several hosts: resize it by hand.")
    shape = catalogue.shape(pool.machine_spec)
    if shape is None:
        name = mask(pool.machine_spec.get("machineType") or "unnamed", 60)
        raise NoFixError(
            f"The machine of {pool} ({name}) is not in the catalogue: pick a larger one."
        )
    if shape.gpus and shape.gpu_type is None:
        name = mask(shape.gpus.type, 60)
        raise NoFixError(f"The GPU of {pool} ({name}) is not in the catalogue: pick another.")
    return shape


def possible_changes(job: Json, pool: Pool, catalogue: Catalogue) -> list[MachineChange]:
    """Returns a change to each shape that Vertex AI would accept, including the current one."""
    before = present_shape(job, pool, catalogue)

    def accepted(candidate: MachineChange) -> bool:
        # A job on a machine that needs Spot or a reservation has shown that it has them.
        if candidate.after.machine.needs not in ("nothing", before.machine.needs):
            return False
        gpu = candidate.after.gpu_type
        if candidate.new_gpus and gpu:
            return not gpu.retired and (gpu.flex_start or not on_flex_start(job))
        return True

    machine_changes = (
        MachineChange(pool, before, after) for after in catalogue.shapes(pool.service)
    )
    return list(filter(accepted, machine_changes))


def machine_change_plan(
    job: Json,
    machine_changes: Sequence[MachineChange],
    *,
    playbook: str,
    summary: str,
    needs_approval: Iterable[str],
    notes: Iterable[str],
) -> Plan:
    changes = [change for candidate in machine_changes for change in candidate.changes()]
    return rerun_plan(
        job,
        [edit for edits, _ in changes for edit in edits],
        playbook=playbook,
        summary=summary,
        diff=[line for _, line in changes],
        needs_approval=needs_approval,
        notes=[*notes, *(note for candidate in machine_changes for note in candidate.notes())],
    )
