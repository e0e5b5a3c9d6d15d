"""The real state of a story's resource at one moment. The field names appear in the trace."""

from dataclasses import dataclass, field

from medic.model.base import Json
from medic.sandbox import Sandbox

Bounds = tuple[int, int]


@dataclass(frozen=True)
class ResourceState:
    labels: dict[str, str] = field(default_factory=dict)
    state: str = ""
    """The state of a notebook or a job."""
    machine: str = ""
    """The machine type of a notebook."""
    replicas: dict[str, Bounds] = field(default_factory=dict)
    """The minimum and maximum replica counts of each deployed model."""
    machines: dict[str, Json] = field(default_factory=dict)
    """The MachineSpec of each deployed model."""
    split: dict[str, int] = field(default_factory=dict)
    errors: float = 0
    was_unserved: bool = False

    def __str__(self) -> str:
        shown = (f"{key} {each}" for key, each in vars(self).items() if each and key != "machines")
        return f"it is now {', '.join(shown)}"


def read_state(box: Sandbox, name: str) -> ResourceState:
    if "/instances/" in name:
        return ResourceState(
            state=box.notebooks.get(name)["state"], machine=box.notebooks.machine_type(name)
        )
    if "/endpoints/" not in name:
        return ResourceState(state=box.jobs.get(name)["state"])
    endpoint = box.endpoints.get(name)
    models = endpoint.get("deployedModels", ())
    return ResourceState(
        labels=endpoint.get("labels", {}),
        replicas={model["id"]: bounds(model) for model in models},
        machines={model["id"]: model["dedicatedResources"]["machineSpec"] for model in models},
        split={id: share for id, share in endpoint.get("trafficSplit", {}).items() if share},
        errors=box.endpoints.error_share(name),
        was_unserved=box.endpoints.was_left_unserved(name),
    )


def bounds(model: Json) -> Bounds:
    resources = model["dedicatedResources"]
    return resources["minReplicaCount"], resources["maxReplicaCount"]
