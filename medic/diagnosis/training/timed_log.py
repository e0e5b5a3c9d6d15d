"""Records when a log was last written while it is read, since a stream can be read only once."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from medic.diagnosis.logs.times import time_of
from medic.model.evidence import LogLine


class TimedLog:
    def __init__(self, lines: Iterable[LogLine], until: datetime | None = None) -> None:
        self._lines, self._until = lines, until
        self.ended_at: datetime | None = None

    def __iter__(self) -> Iterator[LogLine]:
        for line in self._lines:
            at = time_of(line)
            if at and (self.ended_at or at) <= at <= (self._until or at):
                self.ended_at = at
            yield line
