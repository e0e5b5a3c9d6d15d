"""The two shapes that a change takes: one call, or a procedure of steps."""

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
    """Proof that Google took a change."""

    job: Resource | None = None
    operation: str | None = None


Send = Callable[[], Receipt]
DONE = Receipt()


class Checked(NamedTuple):
    labels: dict[str, str]
    """The resource's, as they are now. A job's never change."""
    alike: Sequence[str] = ()
    """A sentence for each job that may be doing its work already, or that writes where it would."""
    claims: Sequence[Pointer] = ()
    """To be committed with the intent."""


class StaleError(Exception):
    """The resource is no longer as the approver saw it."""

    def __init__(self, state: State, why: str) -> None:
        super().__init__(why)
        self.state = state


class ExternalChangeError(StaleError):
    """Somebody else has changed what the plan was to change."""

    def __init__(self, deed: str) -> None:
        super().__init__(State.SUPERSEDED, f"Somebody has {deed}.")


class OutdatedError(StaleError):
    """The trouble has become another, and is to be diagnosed again."""

    def __init__(self, why: str) -> None:
        super().__init__(State.WATCHING, why)


class StepFailedError(Exception):
    """A step has failed, and those before it are to be taken back."""


class Action(Protocol):
    """A change that is one call, and is sent at most once."""

    def check(self) -> Checked:
        """Read the resource again, and raise `StaleError` if the plan no longer suits it."""

    def send(self) -> Receipt:
        """Make the change to the resource as `check` read it."""

    def find(self) -> Receipt | None:
        """Look for a change whose answer was lost."""


class Step(NamedTuple):
    name: str
    doing: str
    """For the card."""
    find: Callable[[], Receipt | None]
    """Whether the resource shows the step to be done."""
    prepare: Callable[[], Send | None] = lambda: None
    """The call to make, or None while there is only waiting to do."""
    is_repeatable: bool = True
    """Whether a call that got no clear answer and left no trace can be sent again without harm."""
    is_under_way: Callable[[], bool] = lambda: False
    """Whether such a call may have begun an operation that has not ended yet."""
    overwrote: Callable[[], str] = lambda: ""
    """Asked once it is done: a sentence, if its call has replaced somebody's change."""
    is_handed_on: bool = False
    """Whether the change counts as sent once Google takes this call, however long it runs."""
    is_final: bool = False
    """Whether the steps before it are better left in place if it fails."""
    is_followed_if_late: bool = False
    """Whether it can do harm by landing after the incident has moved on. See `late_calls`."""
    waits_for_silent_worker: bool = False
    """Whether a second call is put off while the first call's worker may only be frozen."""


@dataclass
class Procedure(ABC):
    """A change in steps, each of which can be told from the resource to be done or not.

    One instance serves one move. It reads the resource once, and again after reading metrics.
    """

    ctx: Context
    incident: Incident
    plan: Plan

    @abstractmethod
    def check(self) -> Checked:
        """As for an `Action`. It is asked again before each sending of the first step."""

    def require_unchanged(self) -> None:  # noqa: B027
        """The part of `check` that needs no metrics. It is asked last, just before the call."""

    @property
    def labels(self) -> dict[str, str]:
        """The resource's, as last read. Those of a job cannot be changed."""
        return self.incident.labels

    @property
    def etag(self) -> str:
        """The resource's, as last read, if it has one."""
        return ""

    @property
    @abstractmethod
    def steps(self) -> Sequence[Step]: ...

    @property
    def rollback_steps(self) -> Sequence[Step]:
        """From wherever a step has failed. Those that are not needed are found to be done."""
        return ()

    @property
    def sequel(self) -> Plan | None:
        """What to offer when a step has failed and there is no way back."""
        return None

    @property
    @abstractmethod
    def status_text(self) -> str:
        """For the person who has to take over."""

    @property
    def spare(self) -> Json | None:
        """The model to deploy again, should the next call leave its endpoint with none."""
        return None

    @property
    def is_unserved(self) -> bool:
        """Whether it changes an endpoint on which no model now takes traffic."""
        return False

    def operation(self, name: str) -> Operation:
        return self.ctx.vertex.operation(name)


def done_if(condition: object) -> Receipt | None:
    return DONE if condition else None


def started(call: Callable[..., str], *arguments: object) -> Send:
    """The sending of a call that returns an operation's name."""
    return lambda: Receipt(operation=call(*arguments))
