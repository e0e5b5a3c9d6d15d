"""The models deployed on an endpoint."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from medic.model.base import Json, dig, instant
from medic.model.changes.endpoints import Replicas, copy_id
from medic.model.deployed_models import ROLLOUT_OPTIONS, traffic_split
from medic.model.machines import CatalogueSettings
from medic.model.patterns import Regex
from medic.model.plan import span
from medic.workloads.machines import catalogue

DEFAULT_TARGET = 60
"""The autoscaler's default utilisation target, in percent."""
_SCALE_TO_ZERO = ("initialReplicaCount", "scaleToZeroSpec")
_MACHINE = ("machineType", "acceleratorType", "acceleratorCount")
_LLM_SERVERS = Regex(
    r"vllm|sglang|text.generation.inference|tensorrt.llm|(?<![a-z])(tgi|llm)(?![a-z])"
    r"|llama|gemma|mi[sx]tral|qwen|deepseek|gpt.oss",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Deployment:
    id: str
    name: str
    resources: Literal["dedicated", "automatic"] | None
    """The kind of its resources. It is None for a model that uses a shared resource pool."""
    replicas: Replicas
    available: int | None
    machine_spec: Json
    target: float
    """How busy the autoscaler aims to keep a replica, as a fraction."""
    required: int = 0
    """The replicas that a change must reach to succeed. The minimum may not be set below this."""
    created: datetime | None = None
    share: int | None = None
    """Its share of the traffic, in percent. It is None on an endpoint without a traffic split."""
    is_spot: bool = False
    flex_start: Json | None = None
    scale_to_zero: Json = field(default_factory=dict)
    """The settings that go with a minimum replica count of 0."""
    is_llm: bool = False
    """Whether its names and labels suggest an LLM. An endpoint does not show container images."""

    @property
    def on_flex_start(self) -> bool:
        return self.flex_start is not None

    @property
    def scales_to_zero(self) -> bool:
        return self.resources == "dedicated" and (not self.replicas.min or bool(self.scale_to_zero))

    @property
    def has_accelerator(self) -> bool:
        shape = catalogue(CatalogueSettings()).shape(self.machine_spec)
        is_tpu = str(self.machine_spec.get("machineType")).startswith(("ct", "tpu"))
        return bool(self.machine_spec.get("acceleratorCount") or is_tpu or (shape and shape.gpus))

    @property
    def vcpus(self) -> int | None:
        shape = catalogue(CatalogueSettings()).shape(self.machine_spec)
        return shape.machine.vcpus if shape else None


def deployments(endpoint: Json) -> dict[str, Deployment]:
    found = (_deployment(model, endpoint) for model in endpoint.get("deployedModels") or ())
    return {each.id: each for each in found}


def described(endpoint: Json, deployed_model: str) -> Json:
    models: list[Json] = endpoint["deployedModels"]
    return next(model for model in models if str(model.get("id", "")) == deployed_model)


def not_carried_over(deployed_model: Json) -> Iterator[str]:
    """Yields a sentence for each way in which a new deployment differs from the owner's."""
    if lasts := dig(deployed_model, "dedicatedResources.flexStart.maxRuntimeDuration"):
        hours = float(str(lasts).removesuffix("s")) / 3600
        yield (
            "The model is on flex start, and a new deployment starts its time again: "
            f"Vertex AI undeploys it after {span(hours)}."
        )
    if (deployed_model.get(ROLLOUT_OPTIONS) or {}).keys() - {"revisionNumber"}:
        yield "A new deployment will not have the model's rolloutOptions from its last rollout."


def copy_of(deployed_model: str, models: Iterable[Deployment]) -> Deployment | None:
    """Returns the copy that a redeploy made of this model. Its id shows it, whoever deployed it."""
    for model in models:
        spec = model.machine_spec
        # Vertex AI may also show settings that the deploy request left unset.
        chosen = {key: spec[key] for key in _MACHINE if key in spec}
        if model.id in (copy_id(deployed_model, spec), copy_id(deployed_model, chosen)):
            return model
    return None


def _deployment(model: Json, endpoint: Json) -> Deployment:
    resources: Literal["dedicated", "automatic"] | None = None
    if "dedicatedResources" in model:
        resources = "dedicated"
    elif "automaticResources" in model:
        resources = "automatic"
    spec = model.get(f"{resources}Resources") or {}
    # The API leaves out zeros. No maximum means the minimum if dedicated, and no bound otherwise.
    minimum = int(spec.get("minReplicaCount", 0))
    maximum = int(spec.get("maxReplicaCount", 0)) or (minimum if resources == "dedicated" else None)
    targets = [
        int(metric.get("target") or DEFAULT_TARGET)
        for metric in spec.get("autoscalingMetricSpecs", ())
        if metric.get("metricName", "").endswith(("cpu/utilization", "duty_cycle"))
    ]
    id, status, split = str(model.get("id", "")), model.get("status"), traffic_split(endpoint)
    words = [model.get(key) for key in ("displayName", "model", "systemLabels")]
    words += [endpoint.get(key) for key in ("displayName", "description", "labels")]
    return Deployment(
        id=id,
        name=str(model.get("displayName") or model.get("id", "")),
        resources=resources,
        replicas=Replicas(min=minimum, max=maximum),
        available=None if status is None else int(status.get("availableReplicaCount", 0)),
        machine_spec=spec.get("machineSpec", {}),
        target=min(targets, default=DEFAULT_TARGET) / 100,
        required=int(spec.get("requiredReplicaCount", 0)),
        created=instant(model["createTime"]) if model.get("createTime") else None,
        share=split.get(id, 0) if split else None,
        is_spot=bool(spec.get("spot")),
        flex_start=spec.get("flexStart"),
        scale_to_zero={key: spec[key] for key in _SCALE_TO_ZERO if key in spec},
        is_llm=bool(_LLM_SERVERS.search(str(words))) or "speculativeDecodingSpec" in model,
    )
