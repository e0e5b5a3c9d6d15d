"""A finding is a line of a log that matches a signature, with its context."""

from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Protocol

from medic.diagnosis.logs.excerpts import excerpt
from medic.diagnosis.logs.frames import RawFrame
from medic.diagnosis.logs.lines import SplitLine
from medic.diagnosis.logs.long_messages import Details, assertion, with_wrapped
from medic.diagnosis.logs.matcher import Match
from medic.diagnosis.logs.signature import Signature, SignatureRole
from medic.diagnosis.logs.stack import NO_STACK, Stack
from medic.model.diagnosis import Confidence, Stage

MAX_REPLICAS = 2000
"""Further replicas are tracked as a single one, so that memory use is bounded for any log."""


@dataclass(slots=True)
class LogFinding:
    signature: Signature
    text: str
    """The line, or a long line's part from the match on. It is not masked, so show `excerpt`."""
    opening: str
    """The text before `text`. It is never shown, but may name a secret that continues in `text`."""
    replica: str | None
    """The replica that the line is about."""
    rank: str | None
    pools: set[int]
    order: int
    ordinary_lines: int
    """The number of ordinary lines that the replica had logged before this one."""
    raised: bool = False
    """Whether the line was printed as an exception."""
    stack: Stack = NO_STACK
    frame: RawFrame | None = None
    """The user's last frame, in the traceback that this line ends or in the one that follows it."""
    details: Details | None = None
    """What the next lines say, if this one only announces an error."""
    wraps: "LogFinding | None" = None
    """The first exception of a chain, if this one has taken its place."""
    phase: Stage | None = None
    """The stage that the replica last reported."""
    continues: "LogFinding | None" = None
    """The exception whose message, or chain of exceptions, this line is part of."""
    count: int = 1
    lasts: bool = False
    """Whether this line, or a later one of its signature, says that waiting will not help."""
    steps_since: int = 0
    redrawn: bool = False
    """Whether the latest step was a progress bar, which a failing program prints once more."""

    def copy(self) -> "LogFinding":
        """This is several times faster than `dataclasses.replace`."""
        return LogFinding(*_values_of(self))

    @property
    def excerpt(self) -> str:
        return excerpt(self.text, after=self.opening)

    @property
    def excerpts(self) -> list[str]:
        """The lines to quote. The one that holds the facts comes first."""
        facts = self.details.facts if self.details else assertion(self.text, self.stack.source)
        # The first line may end with the name of a secret whose value starts the next.
        shown = (excerpt(each, after=f"{self.text} ").removeprefix("…") for each in facts)
        lines = [*shown, self.excerpt]
        return with_wrapped(lines, self.wraps.excerpts) if self.wraps else lines

    @property
    def role(self) -> SignatureRole:
        only_mentioned = self.signature.often_harmless and not (self.raised or self.continues)
        return SignatureRole.FOLLOW_ON if only_mentioned else self.signature.role

    @property
    def confidence(self) -> Confidence:
        return self.signature.confidence if self.role is self.signature.role else Confidence.MEDIUM

    @property
    def is_vague(self) -> bool:
        """Whether this is an exception whose class and message do not identify a cause."""
        return self.role is SignatureRole.EXCEPTION and self.confidence is not Confidence.HIGH


_values_of = attrgetter(*(each.name for each in fields(LogFinding)))


class LineListener(Protocol):
    def add(self, finding: LogFinding) -> None: ...

    def note(self, match: Match, line: SplitLine) -> None:
        """Receives a routine line. Most lines are routine, so no finding is built for them."""
