"""Reads, creates and cancels Vertex AI's jobs and pipeline runs, as REST JSON."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, NamedTuple

from medic.cloud.calls import ONCE, changes, reads, rest_json
from medic.cloud.clients import Clients
from medic.cloud.filters import with_labels
from medic.cloud.inventory import Inventory
from medic.errors import PermanentError, RejectedError
from medic.model.base import Json
from medic.model.masking import mask
from medic.model.masking.known import learn_secrets
from medic.model.run import Run
from medic.model.signal import COLLECTIONS, Kind, Resource


class Job(NamedTuple):
    json: Json
    message: Any
    """The protobuf message as it was received, including fields that are newer than the client."""

    @property
    def has_unknown_fields(self) -> bool:
        wire = type(self.message).pb(self.message)
        known = deepcopy(wire)
        known.DiscardUnknownFields()
        return bool(known.ByteSize() < wire.ByteSize())


class _Api:
    """The API calls for one kind of job. The kinds differ only in the names of their calls."""

    def __init__(self, kind: Kind, noun: str, *, creates: bool = False) -> None:
        permission = f"aiplatform.{COLLECTIONS[kind]}"
        self.noun = noun
        self.getting = reads(f"{permission}.get")
        if creates:
            self.creating = changes(f"{permission}.create")
            self.cancelling = changes(f"{permission}.cancel")


_APIS = {
    Kind.JOB: _Api(Kind.JOB, "custom_job", creates=True),
    Kind.BATCH: _Api(Kind.BATCH, "batch_prediction_job", creates=True),
    Kind.PIPELINE: _Api(Kind.PIPELINE, "pipeline_job", creates=True),
    Kind.TUNING: _Api(Kind.TUNING, "hyperparameter_tuning_job"),
    Kind.TRAINING_PIPELINE: _Api(Kind.TRAINING_PIPELINE, "training_pipeline"),
}


class Jobs:
    def __init__(self, clients: Clients) -> None:
        self._clients = clients

    def get(self, job: Resource) -> Job:
        api = _APIS[job.kind]
        message = api.getting(self._method(job, f"get_{api.noun}"))(name=str(job), **ONCE)
        described = rest_json(message)
        learn_secrets(described)
        return Job(described, message)

    @reads("aiplatform.models.get")
    def learn_secrets_of_model(self, name: str, region: str) -> None:
        """Records the model's secrets, so that they can be masked.

        A batch prediction and an endpoint take their variables and arguments from the model.
        """
        model = rest_json(self._clients.models(region).get_model(name=name, **ONCE))
        learn_secrets(model.get("containerSpec"))

    def labelled(self, kind: Kind, beside: Resource, labels: Mapping[str, str]) -> list[Json]:
        jobs = Inventory(self._clients).search(kind, beside, *with_labels(labels))
        learn_secrets(*jobs)
        return jobs

    def create(self, job: Json, *, source: Job, beside: Resource, id: str | None) -> Json:
        """Submits `job`, a patched copy of `source`. Only a pipeline run takes an `id`."""
        from google.protobuf.json_format import ParseDict, ParseError

        api, wrapper = _APIS[beside.kind], type(source.message)
        message = wrapper(source.message)
        try:
            _overwrite(wrapper.pb(message), ParseDict(job, wrapper.pb()()))
        except ParseError as error:
            reason = mask(str(error).partition("\n")[0], 200)
            raise RejectedError(f"Vertex AI's API cannot take the changed job. {reason}") from None
        request = {"parent": _parent(beside), api.noun: message}
        if id:
            request[f"{api.noun}_id"] = id
        return rest_json(api.creating(self._method(beside, f"create_{api.noun}"))(request, **ONCE))

    def cancel(self, job: Resource) -> bool:
        """Asks Vertex AI to stop a job, a batch prediction or a pipeline run. It is safe to repeat.

        Returns False if Vertex AI refused because the job has ended, or is already being cancelled.
        """
        from google.api_core.exceptions import FailedPrecondition

        api = _APIS[job.kind]
        try:
            api.cancelling(self._method(job, f"cancel_{api.noun}"))(name=str(job), **ONCE)
        except PermanentError as error:
            if isinstance(error.__cause__, FailedPrecondition):
                run = Run.of(self.get(job).json)
                if run.state == "CANCELLING" or not run.is_under_way:
                    return False
            raise
        return True

    def _method(self, job: Resource, name: str) -> Any:
        assert job.location, "a job is located before it is read"
        in_pipelines = job.kind in (Kind.PIPELINE, Kind.TRAINING_PIPELINE)
        client = self._clients.pipelines if in_pipelines else self._clients.jobs
        return getattr(client(job.location), name)


def _overwrite(message: Any, wanted: Any) -> None:
    """Gives a protobuf message the known fields of `wanted`, and keeps its unknown fields.

    JSON cannot carry a field that the client does not know, and a rerun must not lose it.
    """
    from google.protobuf.field_mask_pb2 import FieldMask

    for field in message.DESCRIPTOR.fields:
        old, new = getattr(message, field.name), getattr(wanted, field.name)
        nested = field.message_type and not field.message_type.GetOptions().map_entry
        if field.has_presence and not wanted.HasField(field.name):
            # Clearing an unset field would clear another member of its oneof.
            if message.HasField(field.name):
                message.ClearField(field.name)
        elif nested and field.is_repeated and len(old) == len(new):
            for pair in zip(old, new, strict=True):
                _overwrite(*pair)
        elif nested and not field.is_repeated:
            old.SetInParent()
            _overwrite(old, new)
        elif old != new:
            FieldMask(paths=[field.name]).MergeMessage(wanted, message, True, True)


def _parent(resource: Resource) -> str:
    return f"projects/{resource.project}/locations/{resource.location}"
