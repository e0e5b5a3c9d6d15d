"""Masks the log line of an endpoint or a notebook against its own secrets, before it is stored."""

from medic.engine.context import CloudContext
from medic.engine.gather.metrics import describe
from medic.engine.intake.intake import without_text
from medic.errors import NotFoundError, PermanentError, TemporaryError
from medic.model.masking import mask
from medic.model.masking.known import learn_secrets, masking_secrets
from medic.model.signal import Kind, Signal, Source
from medic.workloads.versions import pinned_model


@masking_secrets()
def quotable(sources: CloudContext, signal: Signal) -> Signal:
    """If the settings cannot be read, only the cause that the line shows is kept."""
    is_line = signal.source is Source.LOG and signal.resource.kind in (Kind.ENDPOINT, Kind.NOTEBOOK)
    # A failed deployment is reported in Vertex's own words. A signal with a cause has no text left.
    if not is_line or signal.symptom == "deploy" or signal.cause:
        return signal
    try:
        _learn_secrets(sources, signal)
    except (PermanentError, TemporaryError):
        why = "The line is not quoted, because the bot could not read which secrets to mask in it."
        return without_text(signal, sources.config, why)
    return signal.but(summary=mask(signal.summary))


def _learn_secrets(sources: CloudContext, signal: Signal) -> None:
    resource, described = describe(sources, signal.resource)
    if resource.kind is Kind.NOTEBOOK:
        learn_secrets(described)
        return
    deployed = described.get("deployedModels", ())
    writers = [each for each in deployed if signal.deployed_model in (None, each["id"])]
    if not writers:
        raise NotFoundError("The endpoint does not list a model until its deployment has ended.")
    for name in {(each | pinned_model(each))["model"] for each in writers}:
        sources.jobs.learn_secrets_of_model(name, str(resource.location))
