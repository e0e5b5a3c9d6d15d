"""Reads how far a job's training got, and how fast it went, from the end of its log.

If the total is too small, the rerun is stopped before it finishes. So a count is used only if it is
known to cover the whole of the training, and only if it explains how long the job ran.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import median
from typing import Literal, NamedTuple

from medic.diagnosis.logs.counters import Counter, Style, counter_in, with_totals_in
from medic.diagnosis.logs.entries import time_of
from medic.diagnosis.logs.lines import SERVICE, SplitLine, split
from medic.model.base import Json
from medic.model.evidence import LogLine
from medic.model.progress import Progress, Totals
from medic.model.run import Run
from medic.workloads.cmdline.totals import totals_of

TAIL_ENTRIES = 3000
"""The most entries that the bot reads from a job's log."""
_CHARS_KEPT, _LINES_KEPT = 2000, 10
"""Only an entry's end is kept, because it may hold thousands of updates of a progress bar."""

# These times are in seconds.
_SHORTEST_WINDOW = 30
_SHORTEST_TRAINING = 120
_QUICKEST_START, _USUAL_START, _LONGEST_START = 300, 900, 3600
_SLOW_FIRST_STEPS = 10
"""The time that a program reports for its first steps may include compiling the model."""


class _Point(NamedTuple):
    position: float
    counter: Counter
    seconds_each: float | None
    """The seconds for one whole step or epoch, as the program reports it."""


class _Track(NamedTuple):
    unit: Literal["step", "epoch"]
    total: float
    marks: list[_Point]


def shortened(entry: LogLine) -> LogLine:
    is_short = len(entry.text) <= _CHARS_KEPT
    return entry if is_short else entry._replace(text=entry.text[-_CHARS_KEPT:])


def progress_in(log: Sequence[LogLine], job: Json) -> Progress | None:
    counters, totals = [], totals_of(job)
    for entry in log[-TAIL_ENTRIES:]:
        at = time_of(entry)
        for line in _last_lines(entry):
            totals = with_totals_in(line.message, totals)
            if counter := counter_in(line.message):
                counters.append(replace(counter, at=at.timestamp() if at else None))
    tracks = (_measured(each, Run.of(job)) for each in _tracks(counters, totals))
    # If two counts disagree, the one that gives the longer run is safer.
    found = list(filter(None, tracks))
    longest = max((each.hours_from(0) for each in found), default=0)
    return next((each for each in found if each.hours_from(0) >= 0.8 * longest), None)


def _last_lines(entry: LogLine) -> list[SplitLine]:
    if entry.replica == SERVICE:
        return []
    # A bar ends with no line break, so the Trainer's metrics follow it on its line.
    lines = shortened(entry).text.replace("]{'", "]\n{'").splitlines()
    return split(LogLine("\n".join(lines[-_LINES_KEPT:])))


def _tracks(counters: Sequence[Counter], totals: Totals) -> Iterator[_Track]:
    """Yields the counts that cover all the training. Steps come first: checkpoints use them."""
    by_total: dict[int, list[Counter]] = {}
    for each in counters:
        counts_up = each.style is Style.GLOBAL or each.epoch is None
        if each.step is not None and (total := each.steps or (counts_up and totals.steps)):
            by_total.setdefault(total, []).append(each)
    whole = _whole_totals(counters, by_total, totals)
    for total in whole:
        marks = [_Point(each.step or 0, each, each.seconds_each) for each in by_total[total]]
        yield _Track("step", total, marks)

    # A limit on steps overrides the Trainer's number of epochs.
    printed = next((each.epochs for each in reversed(counters) if each.epochs), None)
    if epochs := printed or (None if totals.steps else totals.epochs):
        yield _Track("epoch", epochs, list(_epoch_marks(counters, epochs, whole)))


def _whole_totals(
    counters: Sequence[Counter], by_total: dict[int, list[Counter]], totals: Totals
) -> list[int]:
    has_epochs = (totals.epochs or 1) > 1 or any(
        each.epoch is not None and each.style is not Style.GLOBAL for each in counters
    )
    trainer_total = None if totals.steps else _trainer_total(counters)
    return [
        total
        for total, own in by_total.items()
        if total in (totals.steps, trainer_total)
        or own[-1].style is Style.GLOBAL
        or (own[-1].style is Style.TEXT and not (has_epochs or totals.steps))
        or (own[-1].style is Style.EPOCH_BAR and totals.epochs == 1)
        or _runs_across_epochs(own)
    ]


def _trainer_total(counters: Sequence[Counter]) -> int | None:
    """Hugging Face's training bar continues after a loss is printed, and is the oldest bar."""
    first = next((at for at, each in enumerate(counters) if each.style is Style.TRAINER), None)
    later = () if first is None else counters[first:]
    bars = (each for each in later if each.style is Style.BARE_BAR)
    oldest = max(bars, key=lambda each: each.elapsed or 0, default=None)
    return oldest.steps if oldest else None


def _runs_across_epochs(counters: Sequence[Counter]) -> bool:
    epochs = {each.epoch for each in counters} - {None}
    steps = [each.step or 0 for each in counters]
    return len(epochs) > 2 and len(set(steps)) > 2 and steps == sorted(steps)


def _epoch_marks(
    counters: Sequence[Counter], epochs: float, whole: Sequence[int]
) -> Iterator[_Point]:
    epoch = None
    for each in counters:
        epoch = epoch if each.epoch is None else each.epoch
        if epoch is None or each.style in (Style.BARE_BAR, Style.GLOBAL):
            continue
        if each.step and each.steps and each.steps not in whole:
            share = each.step / each.steps
            # In `Epoch 4/10, step 3500/10000` the steps may be those of all the epochs.
            if each.style is Style.EPOCH_BAR or abs(share * epochs - epoch) > 1:
                own = each.seconds_each and each.seconds_each * each.steps
                yield _Point(epoch + share, each, own if each.step > _SLOW_FIRST_STEPS else None)
        elif each.epoch is not None and each.step is None:
            yield _Point(epoch, each, None)


def _measured(track: _Track, run: Run) -> Progress | None:
    marks = _rising(track)
    # An epoch's number may count from 1.
    if not marks or marks[-1].position >= track.total + (track.unit == "epoch"):
        return None
    reached, last = marks[-1].position, marks[-1].counter
    pace = _timed_pace(track, marks) or _reported_pace(track, marks)
    if last.at and run.started_at and run.started_at.timestamp() < last.at:
        worked = min(last.at - run.started_at.timestamp(), (run.hours() or 1e9) * 3600)
    else:
        worked = (run.hours() or 0) * 3600 or last.elapsed or 0
    if not pace or min(reached * pace, worked or _SHORTEST_TRAINING) < _SHORTEST_TRAINING:
        return None

    # This is the time that the steps do not explain. It is negative if the run itself resumed.
    unexplained = worked - reached * pace
    if unexplained > max(reached * pace, _LONGEST_START):
        return None  # Most of the job is something else, such as earlier rounds of training.
    to_start = min(unexplained, _LONGEST_START if unexplained > reached * pace else _USUAL_START)
    # Add the time of the evaluations and saves that came before the end of the log.
    pace += (unexplained - to_start) / reached
    to_start = _USUAL_START if unexplained < -_QUICKEST_START else max(to_start, _QUICKEST_START)
    return Progress(track.unit, reached, track.total, pace / 3600, to_start / 3600)


def _rising(track: _Track) -> list[_Point]:
    """Drops other replicas' repeats. It is empty if the count started again, as in a sweep."""
    marks: list[_Point] = []
    for mark in track.marks:
        highest = marks[-1].position if marks else 0
        if mark.position > highest:
            marks.append(mark)
        elif mark.position and highest - mark.position > max(highest / 2, 0.02 * track.total, 1):
            return []
    return marks


def _timed_pace(track: _Track, marks: Sequence[_Point]) -> float | None:
    """Returns the seconds for one step or epoch, measured from the end of the first one."""
    by_bar = track.unit == "step" and marks[-1].counter.elapsed is not None
    times = ((each.counter.elapsed if by_bar else each.counter.at, each.position) for each in marks)
    # Buffered output arrives all at once, and only its last line has the right time.
    points = list({int(at): position for at, position in times if at is not None}.items())
    starts = [at for at, (old, new) in enumerate(pairwise(points), 1) if new[0] < old[0]]
    points = points[max(starts, default=0) :]  # A restart begins a new bar.
    if len(points) < 3 or points[-1][0] - points[0][0] < _SHORTEST_WINDOW:
        return None
    # A run that resumes may first skip quickly through the steps that it has already done.
    end, reached = points[-1]
    middle = points[(len(points) - 1) // 2]
    return max((end - at) / (reached - position) for at, position in (points[0], middle))


def _reported_pace(track: _Track, marks: Sequence[_Point]) -> float | None:
    after_warm_up = (
        each for each in marks if track.unit == "epoch" or each.position > _SLOW_FIRST_STEPS
    )
    paces = [each.seconds_each for each in after_warm_up if each.seconds_each]
    return median(paces) if paces else None
