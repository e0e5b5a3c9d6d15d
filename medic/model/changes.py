"""Every kind of change that the bot can make in Google Cloud.

The kind of change decides its steps, how it is verified, and whether it may be automatic. So a
playbook cannot choose unsafe steps, or a check that is too easy to pass.
"""

from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue

from medic.model.base import Json, Model, digest, is_empty

Path = tuple[str | int, ...]
"""The keys and positions that lead to a value, from the top of a resource's REST JSON."""


class Put(Model):
    """Sets one value, and creates missing parents. An index just past a list's end appends."""

    op: Literal["put"] = "put"
    path: Path
    value: JsonValue


class Splice(Model):
    """Replaces `string[start:end]`, so that a stored plan holds none of the text around it."""

    op: Literal["splice"] = "splice"
    path: Path
    start: int
    end: int
    text: str


Edit = Annotated[Put | Splice, Field(discriminator="op")]


class _Change(Model):
    @property
    def deed(self) -> str:
        """What the change does, in words, for the summary of a plan that undoes another change."""
        return "put it back"

    @property
    def inverse(self) -> "Change | None":
        """The change that undoes this one, if there is one."""
        return None

    @property
    def hazard(self) -> str:
        """What the change can destroy, in words. A change with a hazard is never automatic."""
        return ""

    @property
    def only_saves(self) -> bool:
        """Whether the change can never add to the bill, whatever the prices."""
        return False


class CreateJob(_Change):
    """Submits a patched copy of a CustomJob, a pipeline run or a batch prediction."""

    kind: Literal["create_job"] = "create_job"
    source: str
    """The full name of the job to copy."""
    source_digest: str
    patch: tuple[Edit, ...]
    """The edits. Each refers to the original source, not to the result of earlier edits."""
    replaces: bool = False
    """Whether the source job is still running, and must be cancelled first."""

    @property
    def hazard(self) -> str:
        return "It cancels the running job first." if self.replaces else ""


class CancelJob(_Change):
    kind: Literal["cancel_job"] = "cancel_job"
    job: str

    @property
    def hazard(self) -> str:
        return "Whatever the job has not saved is lost."

    @property
    def only_saves(self) -> bool:
        return True


class Replicas(Model):
    min: int
    max: int | None
    """None means no maximum, which only automatic resources allow."""

    def __str__(self) -> str:
        return f"min {self.min}, max {'unbounded' if self.max is None else self.max}"


class SetReplicas(_Change):
    """Changes the replica counts of one deployed model."""

    kind: Literal["set_replicas"] = "set_replicas"
    endpoint: str
    deployed_model: str
    resources: Literal["dedicated", "automatic"]
    before: Replicas
    after: Replicas
    scale_to_zero: Json = Field(default_factory=dict, exclude_if=is_empty)
    """The model's scale-to-zero settings.

    They are cleared when the minimum replica count rises above 0, and restored when it returns to
    0.
    """

    @property
    def request(self) -> Json:
        """The body for `mutateDeployedModel`, which clears any field that is only in the mask."""
        holder, counts = f"{self.resources}Resources", {"minReplicaCount": self.after.min}
        if self.after.max is not None:
            counts["maxReplicaCount"] = self.after.max
        values = counts if self.after.min else counts | self.scale_to_zero
        return {
            "deployedModel": {"id": self.deployed_model, holder: values},
            "updateMask": ",".join(f"{holder}.{key}" for key in counts | self.scale_to_zero),
        }

    @property
    def deed(self) -> str:
        return f"set the replicas to {self.after}"

    @property
    def inverse(self) -> Self:
        return self.but(before=self.after, after=self.before)

    @property
    def only_saves(self) -> bool:
        return self.after.min < self.before.min


class Redeploy(_Change):
    """Deploys a model on another machine, moves its traffic, and undeploys the old deployment."""

    kind: Literal["redeploy"] = "redeploy"
    endpoint: str
    deployed_model: str
    replicas: Replicas
    """The replica counts of both the old and the new deployment."""
    before: Json
    """The old deployment's MachineSpec. `after` is the new one's."""
    after: Json

    @property
    def deed(self) -> str:
        count, gpu = self.after.get("acceleratorCount"), self.after.get("acceleratorType")
        gpus = f" with {count} x {gpu}" if count and gpu else ""
        return f"redeploy the model on {self.after.get('machineType')}{gpus}"

    @property
    def replacement(self) -> str:
        """The new deployment's id. Vertex refuses an id in use, so it cannot be deployed twice."""
        return copy_id(self.deployed_model, self.after)

    def scaling(self, before: Replicas, after: Replicas) -> SetReplicas:
        """Returns a change to the replica counts of the new deployment."""
        return SetReplicas(
            endpoint=self.endpoint,
            deployed_model=self.replacement,
            resources="dedicated",
            before=before,
            after=after,
        )

    @property
    def inverse(self) -> Self:
        return self.but(deployed_model=self.replacement, before=self.after, after=self.before)

    @property
    def hazard(self) -> str:
        return "It moves live traffic to a new deployment, and undeploys the old one."


class _Placement(_Change):
    endpoint: str
    model: Json
    """All the writable fields of the DeployedModel, with its id and its version pinned."""
    split_with: dict[str, int]
    """The endpoint's traffic split while the model is deployed."""
    split_without: dict[str, int]

    @property
    def deployed_model(self) -> str:
        return str(self.model["id"])


class Undeploy(_Placement):
    kind: Literal["undeploy"] = "undeploy"

    @property
    def inverse(self) -> "Deploy":
        old, new = self.deployed_model, _new_id(self.deployed_model)
        return Deploy(
            endpoint=self.endpoint,
            model=self.model | {"id": new},
            split_with={new if id == old else id: share for id, share in self.split_with.items()},
            split_without=self.split_without,
        )

    @property
    def hazard(self) -> str:
        return "The model answers no request until it is deployed again, which takes 10 to 30 min."

    @property
    def only_saves(self) -> bool:
        return True


class Deploy(_Placement):
    """Deploys a model again after it was undeployed."""

    kind: Literal["deploy"] = "deploy"

    @property
    def deed(self) -> str:
        return "deploy the model again"

    @property
    def split_to_send(self) -> dict[str, int]:
        """The traffic split for the deploy request, in which the new model's id is "0".

        An empty split leaves the traffic as it is.
        """
        id = self.deployed_model
        split = {"0" if each == id else each: share for each, share in self.split_with.items()}
        return split if split.get("0") else {}

    @property
    def hazard(self) -> str:
        return "It changes which model answers the endpoint's requests."


class ResizeNotebook(_Change):
    """Stops a Workbench instance, changes its machine type, and starts it."""

    kind: Literal["resize_notebook"] = "resize_notebook"
    instance: str
    before: str
    """The current machine type, as a short name like `n1-standard-4`."""
    after: str

    @property
    def deed(self) -> str:
        return f"move the notebook to {self.after}"

    @property
    def inverse(self) -> Self:
        return self.but(before=self.after, after=self.before)

    @property
    def hazard(self) -> str:
        return "It restarts the notebook: every kernel dies, and what is only in memory is lost."


class StopNotebook(_Change):
    kind: Literal["stop_notebook"] = "stop_notebook"
    instance: str

    @property
    def inverse(self) -> "StartNotebook":
        return StartNotebook(instance=self.instance)

    @property
    def hazard(self) -> str:
        return "Every kernel dies, and what is only in memory is lost. The disks are kept."

    @property
    def only_saves(self) -> bool:
        return True


class StartNotebook(_Change):
    kind: Literal["start_notebook"] = "start_notebook"
    instance: str

    @property
    def deed(self) -> str:
        return "start the notebook"


def copy_id(deployed_model: str, machine_spec: Json) -> str:
    return _new_id(deployed_model, machine_spec)


def _new_id(*of: object) -> str:
    """Derives a new deployed model id from the arguments.

    An id that Vertex chose cannot be reused, because a caller may choose at most ten digits.
    """
    return str(1_000_000_000 + int(digest(of), 16) % 1_000_000_000)


Change = Annotated[
    CreateJob
    | CancelJob
    | SetReplicas
    | Redeploy
    | Undeploy
    | Deploy
    | ResizeNotebook
    | StopNotebook
    | StartNotebook,
    Field(discriminator="kind"),
]
