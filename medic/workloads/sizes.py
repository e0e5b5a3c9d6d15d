"""Works out the size of a plan's machines, so that no playbook can understate it."""

from collections.abc import Sequence

from medic.model.base import Json
from medic.model.changes import CreateJob, Redeploy, ResizeNotebook, SetReplicas
from medic.model.evidence import Evidence
from medic.model.plan import Plan, Size
from medic.workloads.endpoints import deployments
from medic.workloads.jobs import pools
from medic.workloads.machines import Catalogue, catalogue
from medic.workloads.patch import patched


def size_of(plan: Plan, evidence: Evidence) -> Size:
    resource, change, known = evidence.resource or {}, plan.change, catalogue(evidence.catalogue)
    if isinstance(change, CreateJob):
        return job_size(patched(resource, change.patch), known)
    if change.only_saves or not isinstance(change, SetReplicas | Redeploy | ResizeNotebook):
        return Size(vcpus=0, ram_gb=0, gpus=0, replicas=0)
    if isinstance(change, ResizeNotebook):
        return _size([{"machineType": change.after}], 1, known)
    if isinstance(change, Redeploy):
        return _size([change.after], change.replicas.min, known)
    # A maximum replica count that the bot does not change was somebody else's decision.
    new_maximum = change.after.max if change.after.max != change.before.max else None
    replicas = new_maximum or change.after.min
    # Vertex AI chooses these machines, so no size limit applies to them.
    if change.resources == "automatic":
        return Size(vcpus=0, ram_gb=0, gpus=0, replicas=replicas)
    return _size([deployments(resource)[change.deployed_model].machine_spec], replicas, known)


def job_size(job: Json, known: Catalogue) -> Size:
    every = pools(job)
    return _size([pool.machine_spec for pool in every], sum(pool.replicas for pool in every), known)


def largest(sizes: Sequence[Size]) -> Size:
    """Returns the maximum of each measure. One unknown machine makes the machine size unknown."""
    replicas = max(each.replicas for each in sizes)
    if any(each.vcpus is None for each in sizes):
        return Size(replicas=replicas)
    measures = ("vcpus", "ram_gb", "gpus")
    return Size(replicas=replicas, **{m: max(getattr(s, m) for s in sizes) for m in measures})


def _size(specs: Sequence[Json], replicas: int, known: Catalogue) -> Size:
    shapes = [shape for spec in specs if (shape := known.shape(spec))]
    if not specs or len(shapes) < len(specs):
        return Size(replicas=replicas)
    return Size(
        vcpus=max(shape.machine.vcpus for shape in shapes),
        ram_gb=max(shape.machine.ram_gb for shape in shapes),
        gpus=max(shape.gpu_count for shape in shapes),
        replicas=replicas,
    )
