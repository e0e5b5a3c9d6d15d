"""Reads how a job gets its machines: on Spot, on flex start or from a persistent resource."""

from medic.model.base import Json, dig


def strategy(job: Json) -> str:
    return str(dig(job, "jobSpec.scheduling.strategy") or "STANDARD")


def on_spot(job: Json) -> bool:
    return strategy(job) in ("SPOT", "LOW_COST") or bool(dig(job, "dedicatedResources.spot"))


def on_flex_start(job: Json) -> bool:
    return strategy(job) == "FLEX_START" or bool(dig(job, "dedicatedResources.flexStart"))


def on_persistent_resource(job: Json) -> bool:
    return bool(dig(job, "jobSpec.persistentResourceId"))
