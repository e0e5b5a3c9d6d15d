"""What all changes to an endpoint share."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from medic.engine.changes.action import DONE, Checked, ExternalChangeError, Procedure, Receipt, Send
from medic.engine.context import SKEW, Context
from medic.engine.once import forget, read_once
from medic.errors import PermanentError
from medic.model.base import Json
from medic.model.changes import Deploy, Redeploy, Replicas, SetReplicas, Undeploy
from medic.workloads.endpoints import deployments

LONGEST = {
    # A model is not listed until its deploy has ended, which takes up to half an hour.
    "DeployModel": timedelta(minutes=45),
    "UndeployModel": timedelta(minutes=5),
    "MutateDeployedModel": timedelta(minutes=10),
}
"""How long to wait for the effect of a call, if the endpoint's operations cannot be listed."""


@dataclass
class EndpointAction(Procedure):
    change: Deploy | Redeploy | SetReplicas | Undeploy

    @read_once
    def endpoint(self) -> Json:
        return self.ctx.vertex.endpoint(self.change.endpoint)

    @property
    def models(self) -> dict[str, Json]:
        return {model["id"]: model for model in self.endpoint.get("deployedModels", ())}

    @property
    def split(self) -> dict[str, int]:
        return shares(self.endpoint.get("trafficSplit", {}))

    @property
    def status_text(self) -> str:
        listed = (f"{id} with {self.split.get(id, 0)}% of the traffic" for id in self.models)
        return f"Deployed now: {', '.join(listed) or 'nothing'}."

    @property
    def is_unserved(self) -> bool:
        return not self.split

    def check(self) -> Checked:
        self.require_unchanged()
        self.require_preconditions()
        self.require_unchanged()
        return Checked(self.labels)

    @property
    def labels(self) -> dict[str, str]:
        return dict(self.endpoint.get("labels", {}))

    @property
    def etag(self) -> str:
        return str(self.endpoint.get("etag", ""))

    def require_preconditions(self) -> None:
        """The part of `check` that reads metrics. It ends with `read_again`."""

    def read_again(self) -> None:
        """Metrics take seconds to read, and most calls have no etag to catch a change since."""
        forget(self, "endpoint")

    def splitting(self, split: dict[str, int]) -> Send:
        """Vertex refuses it if the endpoint has changed since it was read."""
        whole = dict.fromkeys(self.models, 0) | split
        etag, move = self.etag, self.incident.attempt.move
        is_repeat = move and move.is_unclear and move.etag and shares(split) != self.split
        if move and is_repeat and move.etag != etag:
            # The earlier call may have moved the traffic, and somebody may have moved it back.
            raise ExternalChangeError("changed the endpoint while the bot was moving its traffic")

        def send() -> Receipt:
            self.ctx.vertex.set_split(self.change.endpoint, whole, etag)
            return DONE

        return send

    def running(self, method: str) -> Callable[[], bool]:
        """For `Step.is_under_way`."""

        def is_under_way() -> bool:
            move = self.incident.attempt.move
            assert move, "a step is under way"
            try:
                operations = self.ctx.vertex.operations(self.change.endpoint)
            except PermanentError:
                return not self.ctx.is_due((move.sent_at or move.since) + LONGEST[method])
            self.read_again()  # It may have ended since the endpoint was read.
            return any(
                each.method == method and not each.ended and each.began >= move.since - SKEW
                for each in operations
            )

        return is_under_way


def counts_set(ctx: Context, endpoint: str, model: str, since: datetime) -> list[Replicas]:
    """What the model's replicas have been set to, by anybody, the oldest first."""
    found = (
        (each.ended, deployments({"deployedModels": [each.model]}).get(model))
        for each in ctx.vertex.operations(endpoint)
        if each.model and each.ended and each.ended >= since - SKEW
    )
    return [left.replicas for _, left in sorted(found, key=lambda pair: pair[0]) if left]


def shares(split: dict[str, int]) -> dict[str, int]:
    """A split may list a model that has no traffic, or leave it out."""
    return {id: share for id, share in split.items() if share}
