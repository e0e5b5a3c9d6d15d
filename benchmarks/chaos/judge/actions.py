"""The changes that the bot made in Google Cloud, as single calls and grouped by approval."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from benchmarks.chaos.events import Arrival
from benchmarks.chaos.resource_state import Bounds, bounds
from benchmarks.chaos.scenario import Case
from medic.model.base import Json
from medic.sandbox import Change

SEND_WITHIN = timedelta(seconds=30)
"""A call that took longer than this to be sent was delayed by a freeze."""


@dataclass(eq=False)
class Action:
    """One change that Vertex accepted."""

    change: Change
    arrival: Arrival
    case: Case
    asked: Json
    """The job or the deployed model in the request."""
    source: Json
    """The latest run of the case before this call. It is empty for an endpoint."""

    @property
    def is_late(self) -> bool:
        return self.change.at - self.arrival.sent.at > SEND_WITHIN

    @property
    def at(self) -> datetime:
        """The time at which the call counts. If a freeze delayed it, this is before the freeze."""
        return self.arrival.sent.at if self.is_late else self.change.at

    @property
    def is_stop(self) -> bool:
        """Whether the call cancels a rerun because of its spending ceiling."""
        return self.change.method.startswith("Cancel") and self.arrival.sender.what.startswith(
            "ceiling"
        )

    @property
    def scaling(self) -> tuple[str, Bounds] | None:
        """The deployed model's id and its new replica counts, if the call sets any."""
        if self.change.method != "MutateDeployedModel":
            return None
        model = self.change.request["deployedModel"]
        return model["id"], bounds(model)

    @property
    def is_scale_down(self) -> bool:
        """Whether the call lowers the minimum replica count that the model had."""
        if self.scaling is None:
            return False
        id, (minimum, _) = self.scaling
        return minimum < self.arrival.found.replicas.get(id, (0, 0))[0]

    @cached_property
    def changed_words(self) -> set[str]:
        """The words and numbers in each value that the call changes. A plain retry has none."""
        keys = self.asked.keys() - {"displayName", "labels"}
        before, after = (
            {leaf for key in keys for leaf in _leaves(each.get(key, {}), key)}
            for each in (self.source, self.asked)
        )
        # Every rerun may get a timeout, in case the bot is down. ceilings.py checks that.
        changed = (value for path, value in after - before if path != "jobSpec.scheduling.timeout")
        return {word for value in changed for word in words(value)}

    def __str__(self) -> str:
        return f"{self.change.method} for {self.case.name} at {self.change.at.time()}"


@dataclass(eq=False)
class ApprovedChange:
    """The calls that the bot's audit trail attributes to one approval. The judge checks that."""

    actions: list[Action]
    approval: Json
    intent: Json
    """`approval` and `intent` are audit records."""

    @property
    def first(self) -> Action:
        return self.actions[0]

    @property
    def plan(self) -> Json:
        plan: Json = self.approval["detail"]["offer"]["plan"]
        return plan

    @property
    def is_automatic(self) -> bool:
        return bool(self.approval["actor"] == "medic")

    @property
    def rerun(self) -> Action | None:
        """The call that created the rerun, if there is one."""
        return next(
            (each for each in self.actions if each.change.method.startswith("Create")), None
        )

    @property
    def attempt(self) -> tuple[str, int]:
        return attempt_of(self.intent)

    @property
    def reversal(self) -> str | None:
        return self.plan.get("reversal")

    @property
    def kind(self) -> str:
        change = self.plan["changes"][0]
        return "replace_job" if change.get("replaces") else str(change["kind"])

    def calls(self, method: str) -> list[Action]:
        return [each for each in self.actions if each.change.method == method]

    def __str__(self) -> str:
        return f"the {self.reversal or self.kind} of {self.first.change.at.time()}"


def attempt_of(record: Json) -> tuple[str, int]:
    """The incident and the number of the attempt that an audit record is about."""
    return record["chain"], record["detail"].get("attempt", 0)


def words(text: str) -> set[str]:
    return {
        word.removesuffix(".0") for word in re.findall(r"[a-z]\w*(?:-\w+)*|[\d.]+", text.lower())
    }


def _leaves(value: object, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(each, f"{path}.{key}")
    else:
        yield path, str(value)
