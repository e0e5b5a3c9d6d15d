"""Failing jobs whose hidden needs are chosen at random. The mix of causes is an assumption."""

import copy
import math
from collections.abc import Callable
from random import Random
from typing import NamedTuple

from medic.cli.demo.stories import custom_job
from medic.model import Json
from medic.model.machines import CatalogueSettings
from medic.sandbox import Crash, Needs, Sandbox
from medic.workloads.machines import catalogue

CATALOGUE = catalogue(CatalogueSettings())
BATCH, STEPS = "--per_device_train_batch_size", "--gradient_accumulation_steps"

_CPU_MACHINES = [
    {"machineType": name}
    for name in (
        *("n1-standard-4", "n1-standard-8", "n1-standard-16", "n1-highmem-8"),
        *("e2-standard-4", "e2-standard-16", "n2-standard-8", "c2-standard-8"),
    )
]
_GPU_MACHINES = [
    {"machineType": name, "acceleratorType": gpu, "acceleratorCount": 1}
    for name, gpu in (
        ("n1-standard-4", "NVIDIA_TESLA_T4"),
        ("n1-standard-8", "NVIDIA_TESLA_T4"),
        ("n1-standard-8", "NVIDIA_TESLA_V100"),
        ("g2-standard-8", "NVIDIA_L4"),
        ("a2-highgpu-1g", "NVIDIA_TESLA_A100"),
    )
]


class Case(NamedTuple):
    problem: str
    job: Json
    needs: Needs


class _Sample(NamedTuple):
    machine: Json
    needs: Json
    args: tuple[str, ...] = ()
    scheduling: Json | None = None


def fleet(size: int, seed: int, box: Sandbox) -> list[Case]:
    random = Random(seed)
    cases: list[Case] = []
    while len(cases) < size:
        (problem,) = random.choices(list(_MIX), [share for share, _ in _MIX.values()])
        minutes = _between(random, 10, 180)
        sample = _MIX[problem][1](random, minutes)
        job = custom_job(f"job{len(cases)}x", sample.machine, list(sample.args))
        if sample.scheduling:
            job["jobSpec"]["scheduling"] = sample.scheduling
        needs = Needs(minutes=minutes, **sample.needs)
        if needs.troubles or not box.jobs.would_succeed(job, needs):
            cases.append(Case(problem, job, needs))
    return cases


def is_fixable(case: Case, box: Sandbox) -> bool:
    """Whether the job would succeed on any machine with no limits, at batch size 1 if settable."""
    job = copy.deepcopy(case.job)
    job["jobSpec"].pop("scheduling", None)
    pool = job["jobSpec"]["workerPoolSpecs"][0]
    pool["diskSpec"] = {"bootDiskSizeGb": 4000}
    if pool["containerSpec"]["args"]:
        pool["containerSpec"]["args"][1] = "1"
    for shape in CATALOGUE.shapes("training"):
        pool["machineSpec"] = {"machineType": shape.machine.name}
        if shape.gpus:
            pool["machineSpec"] |= {
                "acceleratorType": shape.gpus.type,
                "acceleratorCount": shape.gpus.number,
            }
        if box.jobs.would_succeed(job, case.needs):
            return True
    return False


def _between(random: Random, low: float, high: float) -> float:
    """Returns a log-uniform value, so that a small shortage is likelier than a large one."""
    return math.exp(random.uniform(math.log(low), math.log(high)))


def _host_oom(random: Random, minutes: float) -> _Sample:
    machine = random.choice(_CPU_MACHINES + _GPU_MACHINES)
    shape = CATALOGUE.shape(machine)
    assert shape
    ram_gb = shape.machine.ram_gb * _between(random, 1.05, 6)
    (style,) = random.choices(["low_on_memory", "exit_137", "sigkill", "allocation"], [12, 2, 3, 3])
    in_use = shape.machine.ram_gb * random.uniform(0.2, 0.9) if style == "allocation" else ram_gb
    needs = {"ram_gb": in_use, "array_gb": ram_gb - in_use, "oom_style": style}
    return _Sample(machine, needs | {"gpu_base_gb": 2 if shape.gpus else 0})


def _gpu_oom(random: Random, minutes: float) -> _Sample:
    machine, batch = random.choice(_GPU_MACHINES), random.choice([4, 8, 16, 32, 64, 128])
    shape = CATALOGUE.shape(machine)
    assert shape
    needs = {
        "gpu_base_gb": shape.vram_gb * _between(random, 0.15, 1.5),
        "gpu_gb_per_sample": shape.vram_gb * _between(random, 0.3, 6) / batch,
        "gpu_fragmented_gb": shape.vram_gb * random.uniform(0.05, 0.3) * (random.random() < 0.15),
        "default_batch": batch,
    }
    has_batch_flag = random.random() < 0.8
    return _Sample(machine, needs, (BATCH, str(batch), STEPS, "1") if has_batch_flag else ())


def _disk(random: Random, minutes: float) -> _Sample:
    return _Sample(random.choice(_CPU_MACHINES), {"disk_gb": 100 * _between(random, 1.05, 10)})


def _timeout(random: Random, minutes: float) -> _Sample:
    limit = round(minutes * 60 / _between(random, 1.05, 4))
    return _Sample(random.choice(_CPU_MACHINES), {}, scheduling={"timeout": f"{limit}s"})


def _bad_luck(random: Random, minutes: float) -> _Sample:
    troubles = random.choices(["platform_fault", "gpu_fault", "stockout"], k=random.randint(1, 3))
    return _Sample(random.choice(_GPU_MACHINES), {"gpu_base_gb": 2, "troubles": troubles})


def _spot(random: Random, minutes: float) -> _Sample:
    needs = {"preempted_after_minutes": minutes * random.uniform(0.1, 0.9)}
    return _Sample(random.choice(_CPU_MACHINES), needs, scheduling={"strategy": "SPOT"})


def _leak(random: Random, minutes: float) -> _Sample:
    leaked_gb = _between(random, 60, 6000)
    return _Sample(random.choice(_CPU_MACHINES), {"ram_leak_gb_per_hour": leaked_gb * 60 / minutes})


def _bug(random: Random, minutes: float) -> _Sample:
    return _Sample(random.choice(_CPU_MACHINES), {"crash": Crash(["KeyError: 'label'"])})


_MIX: dict[str, tuple[int, Callable[[Random, float], _Sample]]] = {
    "host OOM": (30, _host_oom),
    "GPU OOM": (40, _gpu_oom),
    "disk": (6, _disk),
    "timeout": (4, _timeout),
    "bad luck": (7, _bad_luck),
    "Spot": (3, _spot),
    "leak": (3, _leak),
    "bug": (7, _bug),
}
