"""The machines and GPUs of an instance. The rules are Compute Engine's, looser than training's."""

from typing import NamedTuple

from google.api_core.exceptions import InvalidArgument
from google.cloud.notebooks_v2 import AcceleratorConfig

from medic.sandbox.machines import OfferedMachine, offered
from medic.sandbox.world import Proto

# For each GPU that an n1 accepts, the most vCPUs that each number of GPUs allows.
_N1_VCPUS = {
    "NVIDIA_TESLA_T4": {1: 48, 2: 48, 4: 96},
    "NVIDIA_TESLA_P4": {1: 24, 2: 48, 4: 96},
    "NVIDIA_TESLA_V100": {1: 12, 2: 24, 4: 48, 8: 96},
    "NVIDIA_TESLA_P100": {1: 16, 2: 32, 4: 96},
}
_TOO_SMALL_FOR_VERTEX = {"n1-standard-1": OfferedMachine(1, 3.75, {})}


class VmShape(NamedTuple):
    machine_type: str
    vcpus: int
    ram_gb: float
    gpu: str = ""
    gpus: int = 0


def shape_of(setup: Proto) -> VmShape:
    """Returns the hardware that a GceSetup provides, or raises the API's error."""
    name = setup.machine_type.rpartition("/")[2]
    machine = offered(name) or _TOO_SMALL_FOR_VERTEX.get(name)
    if machine is None:
        raise InvalidArgument(f"Machine type {name!r} does not exist in the zone.")
    if len(setup.accelerator_configs) > 1:
        raise InvalidArgument("Only one accelerator configuration is supported.")
    shape = VmShape(name, machine.vcpus, machine.ram_gb)
    if machine.gpu_built_in:
        ((gpu, (count,)),) = machine.gpu_counts.items()
        shape = shape._replace(gpu=gpu, gpus=count)
    for config in setup.accelerator_configs:
        gpu, count = AcceleratorConfig.AcceleratorType(config.type_).name, config.core_count
        fits = name.startswith("n1-") and machine.vcpus <= _N1_VCPUS.get(gpu, {}).get(count, 0)
        if not (fits or (shape.gpus and (gpu, count) == (shape.gpu, shape.gpus))):
            raise InvalidArgument(f"Machine type {name!r} is not compatible with {count} x {gpu}.")
        shape = shape._replace(gpu=gpu, gpus=count)
    return shape
