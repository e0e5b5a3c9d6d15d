"""The machines that Vertex AI offers, and the GPUs that each accepts."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from google.api_core.exceptions import InvalidArgument
from google.cloud.aiplatform_v1beta1 import AcceleratorType

from medic.sandbox.world import Proto

# The total memory that CUDA reports, which is less than the advertised figure.
_VRAM_GIB = {
    "NVIDIA_TESLA_P4": 7.43,
    "NVIDIA_TESLA_T4": 14.58,
    "NVIDIA_TESLA_V100": 15.77,
    "NVIDIA_TESLA_P100": 15.89,
    "NVIDIA_L4": 21.96,
    "NVIDIA_TESLA_A100": 39.39,
    "NVIDIA_A100_80GB": 79.15,
    "NVIDIA_H100_80GB": 79.11,
    "NVIDIA_H100_MEGA_80GB": 79.11,
    "NVIDIA_RTX_PRO_6000": 94.97,
    "NVIDIA_H200_141GB": 139.72,
    "NVIDIA_B200": 178.36,
    "NVIDIA_GB200": 184.0,
}

# For each series: the GB per vCPU, the sizes for training, and the sizes for prediction.
_SERIES: dict[str, tuple[float, tuple[int, ...], tuple[int, ...]]] = {
    "n1-standard": (3.75, (4, 8, 16, 32, 64, 96), (2, 4, 8, 16, 32)),
    "n1-highmem": (6.5, (2, 4, 8, 16, 32, 64, 96), (2, 4, 8, 16, 32)),
    "n1-highcpu": (0.9, (16, 32, 64, 96), (2, 4, 8, 16, 32)),
    "e2-standard": (4, (4, 8, 16, 32), (2, 4, 8, 16, 32)),
    "e2-highmem": (8, (2, 4, 8, 16), (2, 4, 8, 16)),
    "e2-highcpu": (1, (16, 32), (2, 4, 8, 16, 32)),
    "n2-standard": (4, (4, 8, 16, 32, 48, 64, 80), (2, 4, 8, 16, 32, 48, 64, 80, 96, 128)),
    "n2-highmem": (8, (2, 4, 8, 16, 32, 48, 64, 80), (2, 4, 8, 16, 32, 48, 64, 80, 96)),
    "n2-highcpu": (1, (16, 32, 48, 64, 80), (2, 4, 8, 16, 32, 48, 64, 80, 96)),
    "n4-standard": (4, (2, 4, 8, 16, 32, 48, 64, 80), ()),
    "n4-highmem": (8, (2, 4, 8, 16, 32, 48, 64, 80), ()),
    "n4-highcpu": (2, (2, 4, 8, 16, 32, 48, 64, 80), ()),
    "c2-standard": (4, (4, 8, 16, 30, 60), (4, 8, 16, 30, 60)),
    "m1-ultramem": (24.025, (40, 80, 160), ()),
    "m1-megamem": (14.933, (96,), ()),
}


class OfferedMachine(NamedTuple):
    vcpus: int
    ram_gb: float
    gpu_counts: Mapping[str, tuple[int, ...]]
    gpu_built_in: bool = False


class Hardware(NamedTuple):
    """The resources that one replica can really use."""

    vcpus: int
    ram_gb: float
    vram_gib: float
    accelerators: int = 0


# A TPU VM's type says how many chips it has, and its spec names no accelerator.
_TPU_HOSTS = {
    "ct5lp-hightpu-1t": Hardware(24, 45, 15.75, 1),
    "ct5lp-hightpu-4t": Hardware(112, 180, 15.75, 4),
    "ct5lp-hightpu-8t": Hardware(224, 360, 15.75, 8),
}


def _n1_gpu_counts(name: str, vcpus: int) -> dict[str, tuple[int, ...]]:
    def counts(vcpus_per_gpu: int, most: int) -> tuple[int, ...]:
        return (*(n for n in (1, 2, 4) if n < most and n * vcpus_per_gpu >= vcpus), most)

    gpus = {
        "NVIDIA_TESLA_T4": counts(16, most=4),
        "NVIDIA_TESLA_P4": counts(16, most=4),
        "NVIDIA_TESLA_V100": counts(8, most=8),
    }
    if vcpus <= 32 or name == "n1-highcpu-64":
        gpus["NVIDIA_TESLA_P100"] = counts(16, most=4)
    return gpus


def _gpu_machines() -> Iterator[tuple[str, int, int, str, int]]:
    """Yields the name, vCPUs, RAM, GPU and GPU count of each machine with built-in GPUs."""
    for vcpus, count in {4: 1, 8: 1, 12: 1, 16: 1, 24: 2, 32: 1, 48: 4, 96: 8}.items():
        yield f"g2-standard-{vcpus}", vcpus, 4 * vcpus, "NVIDIA_L4", count
    for n in (1, 2, 4, 8):
        yield f"g4-standard-{48 * n}", 48 * n, 180 * n, "NVIDIA_RTX_PRO_6000", n
        yield f"a2-highgpu-{n}g", 12 * n, 85 * n, "NVIDIA_TESLA_A100", n
        yield f"a2-ultragpu-{n}g", 12 * n, 170 * n, "NVIDIA_A100_80GB", n
        yield f"a3-highgpu-{n}g", 26 * n, 234 * n, "NVIDIA_H100_80GB", n
    yield "a2-megagpu-16g", 96, 1360, "NVIDIA_TESLA_A100", 16
    yield "a3-megagpu-8g", 208, 1872, "NVIDIA_H100_MEGA_80GB", 8
    yield "a3-ultragpu-8g", 224, 2952, "NVIDIA_H200_141GB", 8
    yield "a4-highgpu-8g", 224, 3968, "NVIDIA_B200", 8
    yield "a4x-highgpu-4g", 140, 884, "NVIDIA_GB200", 4


def _catalogue(service: str) -> dict[str, OfferedMachine]:
    machines = {
        name: OfferedMachine(vcpus, ram_gb, {gpu: (count,)}, gpu_built_in=True)
        for name, vcpus, ram_gb, gpu, count in _gpu_machines()
    }
    for series, (gb_per_vcpu, training, prediction) in _SERIES.items():
        for vcpus in training if service == "training" else prediction:
            name = f"{series}-{vcpus}"
            gpus = _n1_gpu_counts(name, vcpus) if series.startswith("n1-") else {}
            machines[name] = OfferedMachine(vcpus, gb_per_vcpu * vcpus, gpus)
    return machines


_MACHINES = {service: _catalogue(service) for service in ("training", "prediction")}
SHARE_LEFT_BY_SYSTEM_AGENTS = 0.94


def offered(name: str) -> OfferedMachine | None:
    """Returns a machine type if either training or prediction offers it."""
    return _MACHINES["training"].get(name) or _MACHINES["prediction"].get(name)


def gpu_of(spec: Proto) -> str:
    """The name of a MachineSpec's GPUs, if it has any."""
    return str(AcceleratorType(spec.accelerator_type).name) if spec.accelerator_count else ""


def provision(spec: Proto, service: Literal["training", "prediction"]) -> Hardware:
    """Returns the hardware that a MachineSpec provides, or raises the API's error."""
    name, count = spec.machine_type, spec.accelerator_count
    if service == "training" and name in _TPU_HOSTS and not (spec.accelerator_type or count):
        return _TPU_HOSTS[name]
    machine = _MACHINES[service].get(name)
    if machine is None:
        raise InvalidArgument(f'Machine type "{name}" is not supported.')
    ram_gb = machine.ram_gb * SHARE_LEFT_BY_SYSTEM_AGENTS
    if not (spec.accelerator_type or count or machine.gpu_built_in):
        return Hardware(machine.vcpus, ram_gb, vram_gib=0)

    gpu = AcceleratorType(spec.accelerator_type).name
    if gpu not in machine.gpu_counts:
        raise InvalidArgument(f'Accelerator "{gpu}" is not supported for machine type "{name}".')
    if count not in machine.gpu_counts[gpu]:
        raise InvalidArgument(
            f'{count} accelerators of type "{gpu}" are not supported for machine type "{name}". '
            f"Supported counts: {list(machine.gpu_counts[gpu])}."
        )
    return Hardware(machine.vcpus, ram_gb, _VRAM_GIB[gpu], count)


def smallest(vcpus: float, ram_gb: float, gpu: str, gpus: int) -> str:
    """Returns the machine for a pipeline step's limits. Google says only that it is the closest."""

    def price(name: str) -> float:
        machine = _MACHINES["training"][name]
        return (machine.vcpus + machine.ram_gb / 7.5) * (0.7 if name.startswith("e2-") else 1)

    fitting = [
        name
        for name, machine in _MACHINES["training"].items()
        if machine.vcpus >= vcpus
        and machine.ram_gb >= ram_gb
        and (gpus in machine.gpu_counts.get(gpu, ()) if gpu else not machine.gpu_built_in)
    ]
    if not fitting:
        wanted = f"{vcpus:g} vCPUs, {ram_gb:g} GB" + (f", {gpus} {gpu}" if gpu else "")
        raise InvalidArgument(f"No machine type meets the limits: {wanted}.")
    return min(fitting, key=price)
