"""The two forms of a change: an `Action` is one call, and a `Procedure` is a series of steps."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from medic.cloud.calls import Operation
from medic.engine.context import Context
from medic.model.base import Json
from medic.model.incident import Incident, State
from medic.model.plan import Plan
from medic.model.record import Pointer
from medic.model.signal import Resource


class Receipt(NamedTuple):
    """Proof that Google has accepted a change."""

    job: Resource | None = None
    operation: str | None = None


Send = Callable[[], Receipt]
DONE = Receipt()


class Checked(NamedTuple):
    labels: dict[str, str]
    """The resource's current labels. A job's labels never change."""
    alike: Sequence[str] = ()
    """A warning for each job that may already do the rerun's work, or share its output location."""
    claims: Sequence[Pointer] = ()
    """Pointers that claim the rerun's output locations. They are committed with the intent."""


class StaleError(Exception):
    """The resource is no longer as the approver saw it."""

    def __init__(self, state: State, why: str) -> None:
        super().__init__(why)
        self.state = state


class ExternalChangeError(StaleError):
    """Somebody else has changed what the plan was to change."""

    def __init__(self, what: str) -> None:
        super().__init__(State.SUPERSEDED, f"Somebody has {what}.")


class OutdatedError(StaleError):
    """The problem has changed, and must be diagnosed again."""

    def __init__(self, why: str) -> None:
        super().__init__(State.WATCHING, why)


class StepFailedError(Exception):
    """A step has failed, and the steps before it should be rolled back."""


class Action(Protocol):
    """A change that is one call, and is sent at most once."""

    def check(self) -> Checked:
        """Reads the resource again, and raises `StaleError` if the plan no longer fits it."""

    def send(self) -> Receipt:
        """Makes the change, based on what `check` read."""

    def find(self) -> Receipt | None:
        """Searches for a change whose response was lost."""


class Step(NamedTuple):
    name: str
    description: str
    """What the card says during this step, such as "Stopping the notebook"."""
    find: Callable[[], Receipt | None]
    """Returns a receipt if the resource shows that the step is done."""
    prepare: Callable[[], Send | None] = lambda: None
    """Returns the call to send, or None while the step can only wait."""
    is_repeatable: bool = True
    """Whether it is safe to repeat a call that got no clear response and had no visible effect."""
    is_under_way: Callable[[], bool] = lambda: False
    """Whether a call with no clear response may have begun an operation that is still running."""
    overwrote: Callable[[], str] = lambda: ""
    """Called when the step is done. Returns a message if its call overwrote somebody's change."""
    ends_when_accepted: bool = False
    """Whether `applying` ends once Google accepts this call, however long its operation runs."""
    is_final: bool = False
    """Whether the earlier steps are kept if this one fails, instead of being rolled back."""
    is_harmful_if_late: bool = False
    """Whether the call can do harm if it takes effect late. See `apply.late_calls`."""
    waits_for_silent_worker: bool = False
    """Whether a second call is delayed while the worker of the first call may just be frozen."""


@dataclass
class Procedure(ABC):
    """A change that takes steps. The resource itself shows whether each step is done.

    A new instance is made each time that a step is checked. It reads the resource once, and again
    after it has read metrics.
    """

    ctx: Context
    incident: Incident
    plan: Plan

    def check(self) -> Checked:
        """Works like `Action.check`. It runs again before the first step is resent or sent late."""
        self.require_unchanged()
        self.require_preconditions()
        self.require_unchanged()
        return Checked(self.labels)

    def require_preconditions(self) -> None:  # noqa: B027
        """Runs the part of `check` that reads metrics. It must then drop the cached resource."""

    def require_unchanged(self) -> None:  # noqa: B027
        """Runs the part of `check` that needs no metrics. It also runs just before the call."""

    @property
    def labels(self) -> dict[str, str]:
        """The resource's labels, as last read. A job's labels cannot be changed."""
        return self.incident.labels

    @property
    def etag(self) -> str:
        """The resource's etag, as last read, if it has one."""
        return ""

    @property
    @abstractmethod
    def steps(self) -> Sequence[Step]: ...

    @property
    def rollback_steps(self) -> Sequence[Step]:
        """The steps that roll back a failure at any step.

        Those that are not needed show as done.
        """
        return ()

    @property
    def fallback_plan(self) -> Plan | None:
        """The plan to offer when a step has failed and no rollback is possible."""
        return None

    @property
    @abstractmethod
    def status_text(self) -> str:
        """A description of the resource's current state, for the person who has to take over."""

    @property
    def model_to_restore(self) -> Json | None:
        """The model to deploy again if the next call leaves its endpoint with no model."""
        return None

    @property
    def has_no_serving_model(self) -> bool:
        """Whether the resource is an endpoint on which no model now takes traffic."""
        return False

    def operation(self, name: str) -> Operation:
        return self.ctx.vertex.operation(name)


def done_if(condition: object) -> Receipt | None:
    return DONE if condition else None


def operation_call(call: Callable[..., str], *arguments: object) -> Send:
    """Wraps a call that returns an operation's name as a `Send`. It does not make the call yet."""
    return lambda: Receipt(operation=call(*arguments))
