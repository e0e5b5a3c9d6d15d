"""Detects whether a log is newest first, which is the default of `gcloud logging read`."""

from collections.abc import Sequence
from operator import gt, lt
from typing import Any

from medic.model.patterns import Regex

TRACEBACK = "Traceback (most recent call last)"
FRAME = 'File "'

_OWN_TIME = Regex(r"\W?(?:[A-Z]+\W+)?(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d[.,\d]*)")
_PHASES = Regex(  # A job's phases, in the order in which Vertex AI logs them.
    r"(Waiting for job to be provisioned)|(Job is preparing)|(Job is running)"
    r"|(Tearing down training program)|(Finished tearing down training program)"
    r"|(Job (?:failed|cancelled|completed successfully)\.)"
)


def reads_backwards(lines: Sequence[str]) -> bool | None:
    """Returns whether a log's first lines run newest first, or None if the text does not say."""
    phases = [phase.lastindex for phase in map(_PHASES.match, lines) if phase]
    times = [time.groups() for time in map(_OWN_TIME.match, lines) if time]
    if (
        _falls_clearly(phases, times=2)
        or (
            _falls_clearly(times, times=3)
            # A few dates among other lines may be data that the program printed.
            and 2 * len(times) >= sum(not line[:1].isspace() for line in lines)
        )
    ):
        return True
    upside_down = _upside_down_tracebacks(lines)
    return upside_down > 0 if upside_down else None


def _falls_clearly(values: list[Any], *, times: int) -> bool:
    falls = sum(map(gt, values, values[1:]))
    return falls >= times and falls > 2 * sum(map(lt, values, values[1:]))


def _upside_down_tracebacks(lines: Sequence[str]) -> int:
    """Counts the tracebacks with frames above their header, minus those with frames below."""
    padded = ["", *filter(str.strip, lines), ""]
    around = zip(padded, padded[1:], padded[2:], strict=False)
    return sum(
        (FRAME in above) - (FRAME in below)
        for above, line, below in around
        if TRACEBACK in line and FRAME not in line
    )
