"""The machine catalogue: what Vertex AI offers, with which GPUs, and at what list price."""

import fnmatch
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal, NamedTuple

from medic.model.base import Json
from medic.model.evidence import Evidence
from medic.model.machines import CatalogueSettings, Service, built_in

PRICE_REGION = "us-central1"
USABLE_VRAM = 0.9
"""The share of a GPU's advertised memory that tensors can use."""


@dataclass(frozen=True)
class GpuType:
    vram_gb: float
    usd: Mapping[Service, float] = field(default_factory=dict)
    """The hourly price of one GPU. It is empty for a GPU that comes only as part of a machine."""
    retired: bool = False
    flex_start: bool = False
    bf16: bool = False
    min_cuda: float = 0
    dropped_in_cuda: float = math.inf
    nvlink_gb_per_s: float = 0
    """It is 0 for GPUs that are connected only through PCIe."""

    def works_with(self, cuda: float) -> bool:
        return self.min_cuda <= cuda < self.dropped_in_cuda


class Gpus(NamedTuple):
    type: str
    number: int

    def __str__(self) -> str:
        return f"{self.number} x {self.type}"


@dataclass(frozen=True)
class Machine:
    name: str
    vcpus: int
    ram_gb: float
    usd: Mapping[Service, float]
    built_in: Gpus | None
    attachable: Sequence[Gpus]
    boot_disks: Sequence[str] = ("pd-ssd", "pd-standard")
    """The disk types that it can boot from, the usual one first."""
    needs: Literal["nothing", "spot", "reservation"] = "nothing"
    network_gbps: float | None = None
    """Its greatest network bandwidth. It is known only for machines with built-in GPUs."""

    @property
    def series(self) -> str:
        return self.name.partition("-")[0]


@dataclass(frozen=True)
class Shape:
    """The machine type and the GPUs of one replica."""

    machine: Machine
    gpus: Gpus | None
    gpu_type: GpuType | None
    """The type of its GPUs, or None if it has none or they are not in the catalogue."""

    def __str__(self) -> str:
        return f"{self.machine.name} with {self.gpus}" if self.gpus else self.machine.name

    @property
    def gpu_count(self) -> int:
        return self.gpus.number if self.gpus else 0

    @property
    def vram_gb(self) -> float:
        """The memory of one GPU, or 0."""
        return self.gpu_type.vram_gb if self.gpu_type else 0

    def usd_per_hour(self, service: Service) -> float | None:
        base = self.machine.usd.get(service)
        if base is None or self.gpus is None or self.machine.built_in:
            return base
        if self.gpu_type is None or service not in self.gpu_type.usd:
            return None
        return round(base + self.gpu_type.usd[service] * self.gpus.number, 4)


@dataclass(frozen=True)
class Catalogue:
    prices_as_of: str
    machines: Mapping[str, Machine]
    gpus: Mapping[str, GpuType]
    withdrawn: frozenset[str]
    ruled_out: frozenset[str] = frozenset()
    _priced: dict[Service, Sequence[Shape]] = field(default_factory=dict, repr=False, compare=False)
    """A copy that only rules out other shapes shares this."""

    def shape(self, machine_spec: Json) -> Shape | None:
        machine = self.machines.get(machine_spec.get("machineType") or "")
        if machine is None:
            return None
        kind, number = machine_spec.get("acceleratorType"), machine_spec.get("acceleratorCount")
        asked = Gpus(kind or "", int(number or 0))
        return self._shape(machine, asked if asked.type and asked.number else machine.built_in)

    def shapes(self, service: Service) -> Sequence[Shape]:
        """Every pairing of machine and GPUs that the service prices and the team can use."""
        if service not in self._priced:
            self._priced[service] = tuple(self._priced_shapes(service))
        shapes = self._priced[service]
        return [e for e in shapes if str(e) not in self.ruled_out] if self.ruled_out else shapes

    def _priced_shapes(self, service: Service) -> Iterator[Shape]:
        unlisted = built_in()["unlisted"].get(service, ())
        for machine in (each for each in self.machines.values() if each.name not in unlisted):
            for gpus in machine.built_in, *machine.attachable:
                shape = self._shape(machine, gpus)
                usable = self.withdrawn.isdisjoint({machine.name, gpus and gpus.type})
                if usable and shape.usd_per_hour(service):
                    yield shape

    def usd_per_hour(self, machine_spec: Json, service: Service) -> float | None:
        shape = self.shape(machine_spec)
        price = shape.usd_per_hour(service) if shape else None
        return price and price * max(int(machine_spec.get("multihostGpuNodeCount") or 1), 1)

    def _shape(self, machine: Machine, gpus: Gpus | None) -> Shape:
        return Shape(machine, gpus, self.gpus.get(gpus.type) if gpus else None)


def catalogue(settings: CatalogueSettings) -> Catalogue:
    """The built-in catalogue with a team's amendments."""
    return _catalogue(settings.model_dump_json())


def choices(evidence: Evidence) -> Catalogue:
    return replace(catalogue(evidence.catalogue), ruled_out=evidence.ruled_out)


@lru_cache(maxsize=4)
def _catalogue(settings_json: str) -> Catalogue:
    # Settings hold mappings, so they can key a cache only as text.
    settings = CatalogueSettings.model_validate_json(settings_json)
    rows = _overlaid(built_in(), settings.model_dump(mode="json", exclude_none=True))
    names = [*rows["machines"], *rows["gpus"]]
    return Catalogue(
        prices_as_of=rows["prices_as_of"],
        machines={name: _machine(name, row) for name, row in rows["machines"].items()},
        gpus={name: GpuType(**row) for name, row in rows["gpus"].items()},
        withdrawn=frozenset(n for glob in settings.withdrawn for n in fnmatch.filter(names, glob)),
    )


def _overlaid(base: Json, changes: Json) -> Json:
    return base | {
        key: _overlaid(base[key], value) if isinstance(base.get(key), dict) else value
        for key, value in changes.items()
    }


def _machine(name: str, row: Json) -> Machine:
    attach = row.get("attach", {})
    counts = built_in()["attachable"][attach] if isinstance(attach, str) else attach
    return Machine(
        name=name,
        built_in=Gpus(row["gpu"], row["gpu_count"]) if "gpu" in row else None,
        attachable=[Gpus(gpu, number) for gpu, numbers in counts.items() for number in numbers],
        **{key: value for key, value in row.items() if key not in ("gpu", "gpu_count", "attach")},
    )
