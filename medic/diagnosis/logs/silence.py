"""Recognises a log that proves nothing, because the program printed nothing or it just stops."""

from collections.abc import Sequence

from medic.diagnosis.logs.counters import Style, counter_in
from medic.diagnosis.logs.lines import SERVICE, SplitLine, split
from medic.diagnosis.logs.tracebacks import Traceback, TracebackPart
from medic.model.evidence import LogLine
from medic.model.patterns import Regex

_NOTHING = Regex(r"\W*|null|Listed 0 items\.|Using endpoint \[\S+\]")
"""What gcloud and jq print when they find no entries."""
_OF_VERTEX = Regex(
    r"Waiting for (job to be provisioned|training program to start)"
    r"|(Vertex AI|AI Platform) is (provisioning|setting up)"
    r"|Job (\S+ )?is (queued|preparing|running)\b"
    r"|(Finished t|T)earing down training program"
)
_BARS = (Style.BARE_BAR, Style.EPOCH_BAR)
_ENTRIES_READ = 20


def has_text(entry: LogLine) -> bool:
    return any(not _NOTHING.fullmatch(line.message) for line in split(entry))


def is_from_program(entry: LogLine) -> bool:
    """A plain log does not say who wrote a line, so Vertex AI's are known by their words."""
    return entry.replica != SERVICE and any(
        not (_NOTHING.fullmatch(line.message) or _OF_VERTEX.match(line.message))
        for line in split(entry)
    )


def last_frame(log: Sequence[LogLine]) -> str | None:
    """Returns the last frame, if the log stops before its traceback has reached the exception."""
    lines = _last_lines(log)
    traceback = Traceback()
    parts = [traceback.read(line) for line in lines]
    frames = [line.message for line in lines if 'File "' in line.message]
    return frames[-1] if frames and parts[-1] is TracebackPart.BODY else None


def unfinished_bar(log: Sequence[LogLine]) -> tuple[str, int, int] | None:
    """Returns the last line, its step and its total, if it is a progress bar that was moving."""
    lines = _last_lines(log)
    counters = [counter_in(line.message) for line in lines]
    last = counters[-1] if counters else None
    if not (last and last.style in _BARS and last.step and last.steps and last.step < last.steps):
        return None
    was_moving = any(
        each and each.steps == last.steps and each.step != last.step for each in counters
    )
    return (lines[-1].text, last.step, last.steps) if was_moving else None


def _last_lines(log: Sequence[LogLine]) -> list[SplitLine]:
    return [line for entry in log[-_ENTRIES_READ:] for line in split(entry)]
