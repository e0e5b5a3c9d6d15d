"""Pins the model version in a copy of a deployment or of a batch prediction."""

from medic.model.base import Json


def pinned_model(resource: Json) -> Json:
    """Returns the `model` field with the version in use, as an alias or the default may move."""
    model, version = resource.get("model"), resource.get("modelVersionId")
    if not (model and version) or "publishers/" in model:
        return {}
    return {"model": f"{model.partition('@')[0]}@{version}"}
