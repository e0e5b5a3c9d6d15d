"""A signature says what a line means."""

from enum import StrEnum

from pydantic import Field

from medic.model.base import Model
from medic.model.diagnosis import Cause, Confidence, Stage
from medic.model.evidence import Workload


class SignatureRole(StrEnum):
    # Trouble.
    VERDICT = "verdict"
    """Vertex's own word on why it ended the job."""
    CAUSE = "cause"
    EXCEPTION = "exception"
    """A cause known only by its exception's class. The rest of the message may say more."""
    SYMPTOM = "symptom"
    """A failure of the process itself, such as a crash, that any cause would explain better."""
    FOLLOW_ON = "follow_on"
    """Often the result of another failure, so the answer only when there is no cause."""

    # What puts trouble in its place.
    NOISE = "noise"
    ASIDE = "aside"
    """Introduces a traceback that did not stop the program."""
    PROGRESS = "progress"
    """Training goes on. A group named `step` keeps a redrawn line from counting twice."""
    PHASE = "phase"
    """The program turns to the signature's `stage`, or with none, back to training."""
    RECOVERY = "recovery"
    """The program says that it got over what went before."""
    SERVED = "served"
    """A server answered a prediction."""
    RESTART = "restart"
    """A new attempt begins."""
    RUNNING = "running"
    """An attempt is under way. Its first lines may come before this one."""
    SUCCEEDED = "succeeded"
    CANCELLED = "cancelled"


class Origin(StrEnum):
    """Where an exception was raised, if not in the user's own code."""

    IMPORT = "import"
    """In a library, while it was being imported."""
    LIBRARY = "library"
    """In a library, while it was in use."""


_TROUBLE = frozenset(
    {
        SignatureRole.VERDICT,
        SignatureRole.CAUSE,
        SignatureRole.EXCEPTION,
        SignatureRole.SYMPTOM,
        SignatureRole.FOLLOW_ON,
    }
)
_ROUTINE = frozenset(
    {
        SignatureRole.NOISE,
        SignatureRole.PROGRESS,
        SignatureRole.PHASE,
        SignatureRole.RECOVERY,
        SignatureRole.SERVED,
    }
)


class Signature(Model):
    name: str
    role: SignatureRole
    cause: Cause = Cause.UNKNOWN
    confidence: Confidence = Confidence.LOW
    match: tuple[str, ...] = Field(min_length=1)
    """RE2 patterns, blind to case. One must be found in the line, once its labels are cut off."""
    unless: str | None = None
    """A pattern that must not be found there."""
    within: str | None = None
    """A pattern for the name of a function that the line's traceback must pass through."""
    source: str | None = None
    """A pattern for the line of code that raised it, as its traceback shows it."""
    origin: Origin | None = None
    """Where the line's traceback must end."""
    workloads: frozenset[Workload] = frozenset(Workload)
    in_warnings: bool = False
    """Whether it is trouble even in a line that calls itself a warning."""
    only_in_errors: bool = False
    """Whether it is trouble only in a line that calls itself an error. These are tried last."""
    often_harmless: bool = False
    """Whether programs also report it and go on. If so, it is a cause only as an exception."""
    ends_attempt: bool = False
    """Whether it reports that a process, a replica or the job has stopped."""
    clears: frozenset[str] = frozenset()
    """The signatures, by name or by cause, whose earlier findings this line disproves."""
    excused_by: frozenset[str] = frozenset()
    """The signatures, by name or by cause, after which this line is only to be expected."""
    stage: Stage | None = None
    """For a phase or for progress, what the program is doing if it is not training."""
    advice: str | None = None
    advice_suffices: bool = False
    """Whether the cause's general advice would mislead, and is left out."""
    examples: tuple[str, ...] = ()
    counter_examples: tuple[str, ...] = ()

    @property
    def is_trouble(self) -> bool:
        return self.role in _TROUBLE

    @property
    def is_routine(self) -> bool:
        """Whether its lines need no context, and are never shown as evidence."""
        return self.role in _ROUTINE

    @property
    def needs_exception(self) -> bool:
        return self.role is SignatureRole.EXCEPTION or bool(self.within or self.origin)

    def is_among(self, names: frozenset[str]) -> bool:
        return self.name in names or self.cause in names
