"""Reads and changes a plain step's resource limits, from which Vertex AI picks its machine."""

import re
from dataclasses import dataclass, replace
from typing import Any

from medic.model import Difference, Json, NoFixError, Put
from medic.workloads.machines import Catalogue, Shape
from medic.workloads.pipelines.graph import Node
from medic.workloads.pipelines.inputs import Place
from medic.workloads.pipelines.placeholders import Resolver, Text, as_text
from medic.workloads.pipelines.runs import section

_DEFAULT_MACHINE = "e2-standard-4"
_MAX_CPUS, _MAX_GB = 96, 624
_UNITS = {"": 1, "m": 1e-3} | {
    letter + suffix: base ** (power + 1)
    for power, letter in enumerate("KMGTPE")
    for suffix, base in (("", 1000), ("i", 1024))
}


@dataclass(frozen=True)
class StepLimit:
    """KFP writes each limit twice: as text, which may be a placeholder, and in an older field."""

    label: str
    method: str
    new: str
    old: str
    unit: str = ""
    of_gpus: bool = False

    def amount(self, text: str) -> float | None:
        match = re.fullmatch(r"([0-9]{1,20}(?:\.[0-9]+)?)([A-Za-z]*)", text)
        if not match or match[2] not in _UNITS:
            return None
        return float(match[1]) * _UNITS[match[2]] / _UNITS[self.unit]

    def call(self, text: str) -> str:
        return f".{self.method}({text})" if self is GPUS else f'.{self.method}("{text}")'


CPU = StepLimit("CPU limit", "set_cpu_limit", "resourceCpuLimit", "cpuLimit")
MEMORY = StepLimit("memory limit", "set_memory_limit", "resourceMemoryLimit", "memoryLimit", "G")
GPU = StepLimit("GPU type", "set_accelerator_type", "resourceType", "type", of_gpus=True)
GPUS = StepLimit("GPU count", "set_accelerator_limit", "resourceCount", "count", of_gpus=True)
MOST = {CPU: _MAX_CPUS, MEMORY: _MAX_GB}
REQUESTS = {
    CPU: StepLimit("CPU request", "set_cpu_request", "resourceCpuRequest", "cpuRequest"),
    MEMORY: StepLimit(
        "memory request", "set_memory_request", "resourceMemoryRequest", "memoryRequest", "G"
    ),
}


class StepLimits:
    def __init__(self, node: Node, resolver: Resolver, catalogue: Catalogue) -> None:
        self.node, self.resolver, self.catalogue = node, resolver, catalogue
        limits = (CPU, MEMORY, GPU, GPUS, *REQUESTS.values())
        self.texts = {limit: self._text(limit) for limit in limits}

    def machine_spec(self) -> Json:
        """Returns the cheapest machine that meets the limits, which Vertex AI probably picked."""
        texts = {limit: self.texts[limit].text for limit in (CPU, MEMORY, GPU, GPUS)}
        count = int(GPUS.amount(texts[GPUS]) or 0)
        gpus = (texts[GPU], count) if texts[GPU] and count else None
        if not (texts[CPU] or texts[MEMORY] or gpus):
            return {"machineType": _DEFAULT_MACHINE}
        # If a limit is not set, a guess that is too small would lead to a fix that adds nothing.
        cpus, gb = CPU.amount(texts[CPU] or "4"), MEMORY.amount(texts[MEMORY] or "15G")
        fitting = [
            shape
            for shape in self.catalogue.shapes("training")
            if cpus is not None and gb is not None
            if shape.gpus == gpus and shape.machine.vcpus >= cpus and shape.machine.ram_gb >= gb
        ]
        best = min(fitting, key=lambda shape: shape.usd_per_hour("training") or 0, default=None)
        spec: Json = {"machineType": best.machine.name} if best else {}
        return spec | ({"acceleratorType": gpus[0], "acceleratorCount": gpus[1]} if gpus else {})

    def wanted(self, before: Shape, after: Shape) -> dict[StepLimit, str]:
        """The limits and requests that must change for the step to move between two shapes."""
        old, new = before.machine, after.machine
        cpus, gb = min(new.vcpus, _MAX_CPUS), int(min(new.ram_gb, _MAX_GB))
        if after.gpus == before.gpus and new.ram_gb > old.ram_gb >= _MAX_GB:
            raise NoFixError(
                f"The memory limit of a step can be at most {_MAX_GB}G: wrap task {self.node} in "
                f'create_custom_training_job_from_component, with machine_type="{new.name}".'
            )
        wanted = {}
        if new.vcpus != old.vcpus or not self.texts[CPU].text:
            wanted[CPU] = str(cpus)
        if new.ram_gb != old.ram_gb or not self.texts[MEMORY].text:
            wanted[MEMORY] = f"{gb}G"
        for limit, request in REQUESTS.items():
            asked = request.amount(self.texts[request].text) or 0
            if limit in wanted and asked > (limit.amount(wanted[limit]) or 0):
                wanted[request] = wanted[limit]
        if after.gpus:
            wanted |= {GPU: after.gpus.type, GPUS: str(after.gpus.number)}
        return {limit: text for limit, text in wanted.items() if text != self.texts[limit].text}

    def is_parameter(self, limit: StepLimit) -> bool:
        return "{{" in str(self._fields(limit)[limit.new].value)

    def puts(self, limit: StepLimit, text: str) -> list[Put]:
        old: Any = text if limit.of_gpus else limit.amount(text)
        fields, values = self._fields(limit), {limit.new: text, limit.old: old}
        return [Put(path=fields[key].path, value=value) for key, value in values.items()]

    def difference(self, limit: StepLimit, text: str) -> Difference:
        return Difference(field=limit.label, before=self.texts[limit].text or "none", after=text)

    def _fields(self, limit: StepLimit) -> Place:
        keys = ("resources", "accelerator") if limit.of_gpus else ("resources",)
        fields = section(self.node.container, ".".join(keys))
        path = (*self.node.container_path, *keys)
        return Place(path, fields, self.node, "", f"of task {self.node}")

    def _text(self, limit: StepLimit) -> Text:
        fields = self._fields(limit)
        new, old = fields[limit.new], fields[limit.old]
        if new.value:
            return self.resolver.value(replace(new, name=f"the {limit.label}"))
        return Text(as_text(old.value) + limit.unit if old.value else "")
