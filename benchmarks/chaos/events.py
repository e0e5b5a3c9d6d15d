"""The chaos test's own log of what people did, and of the faults injected into the workers."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from benchmarks.chaos.resource_state import ResourceState, read_state
from medic.model.base import Json
from medic.sandbox import Message, Sandbox


class Moment(NamedTuple):
    step: int
    """The position in the trace, which orders events that have the same time."""
    at: datetime
    calls: int
    """How many calls the sandbox had received."""


class Fault(NamedTuple):
    moment: Moment
    kind: str
    point: str
    length: timedelta = timedelta()
    """How long the worker was frozen, or how long the message was delayed."""


class OtherChange(NamedTuple):
    """Somebody else's change to a story's resource."""

    moment: Moment
    kind: str
    before: ResourceState
    after: ResourceState


@dataclass
class Click:
    moment: Moment
    user: str
    is_guest: bool
    button: Json
    blocks: list[Json]
    """The card as the person saw it."""


@dataclass
class Command:
    moment: Moment
    user: str
    text: str
    answered: Moment | None = None
    """When the bot first tried to answer the command."""


@dataclass
class Handling:
    """One delivery of one message to one worker."""

    what: str
    command: Command | None = None
    calls: Counter[str] = field(default_factory=Counter)
    faults: list[Fault] = field(default_factory=list)
    intent: Moment | None = None
    """When the worker last stored its intent to make a change."""
    record: str = ""
    """The id of that commit's audit record."""
    read: Moment | None = None
    """When the worker last read an endpoint or a notebook."""
    seen: ResourceState = field(default_factory=ResourceState)
    """The state of the resource at that read."""
    pause_read: Moment | None = None
    """When the worker last read whether the bot is paused."""
    log_reads: list[datetime] = field(default_factory=list)


class Arrival(NamedTuple):
    """How one call that changed something reached the sandbox."""

    sender: Handling
    intent: Moment | None
    sent: Moment
    """When the engine handed the call to its client."""
    arrived: Moment
    record: str
    read: Moment | None
    found: ResourceState
    """The story's resource, as the call found it."""
    pause_read: Moment | None
    expected: ResourceState
    """The story's resource, as the worker had last read it."""


class EventLog:
    def __init__(self, box: Sandbox) -> None:
        self._box = box
        self.trace: list[str] = []
        self.faults: Counter[str] = Counter()
        self.points: set[str] = set()
        self.crash_points: set[str] = set()
        self.resources: dict[str, str] = {}
        """The full name of each case's resource, by the name of the case."""
        self.clicks: list[Click] = []
        self.commands: list[Command] = []
        self.deleted: list[Message] = []
        self.handlings: list[Handling] = []
        self.intents: dict[tuple[str, int], Handling] = {}
        """The worker that stored each intent, by incident and attempt."""
        self.commits: dict[str, Moment] = {}
        """When each audit record was stored, by its id."""
        self.delays: list[tuple[str, Fault]] = []
        """The messages that were delayed, each with the work that it asks for."""
        self.arrivals: list[Arrival] = []
        self.bugs: list[str] = []
        self.story_resource = ""
        """The full name of the story's resource, once there is one."""
        self.snapshots: list[tuple[Moment, ResourceState]] = []
        self.other_changes: list[OtherChange] = []
        self.loads: list[tuple[Moment, int]] = []

    def take_snapshot(self) -> ResourceState:
        """Returns the state of the story's resource, and logs it if it has changed."""
        if not self.story_resource:
            return ResourceState()
        snapshot = read_state(self._box, self.story_resource)
        if not self.snapshots or snapshot != self.snapshots[-1][1]:
            self.snapshots.append((self.note(str(snapshot)), snapshot))
        return snapshot

    def note(self, text: str) -> Moment:
        now = self._box.now
        self.trace.append(f"{now.time()} {text}")
        return Moment(len(self.trace), now, len(self._box.calls))

    def fault(self, kind: str, text: str) -> Moment:
        self.faults[kind] += 1
        return self.note(f"{text} ! {kind}")
