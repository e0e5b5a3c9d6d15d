"""Measures how long the bot had to do something, without the time in which it was blocked."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from benchmarks.chaos.judge.facts import Facts

MINUTE = timedelta(minutes=1)
Span = tuple[datetime, datetime]


def unblocked_time(
    facts: Facts, since: datetime, until: datetime, *, acts: bool = False
) -> timedelta:
    """Returns the time in which no fault blocked the bot's work on an incident.

    A worker that had a fault may hold its lease for two minutes. A pause counts only if `acts` is
    set, because a pause never stops the bot from reporting.
    """
    blocked = _fault_spans(facts, ("tick", "incident", "click", "signal"), lasts=3 * MINUTE)
    return _outside([*blocked, *(_pauses(facts) if acts else ())], since, until)


def time_unable_to_stop(facts: Facts, since: datetime, until: datetime) -> timedelta:
    """Returns the time in which a fault or a pause kept the bot from stopping a rerun.

    The check of a ceiling takes no lease, so a fault costs only the minute to the next tick.
    """
    spans = [*_fault_spans(facts, ("tick", "ceiling"), lasts=MINUTE), *_pauses(facts)]
    return until - since - _outside(spans, since, until)


def _fault_spans(facts: Facts, kinds: tuple[str, ...], lasts: timedelta) -> Iterator[Span]:
    faults = ((each.what, fault) for each in facts.event_log.handlings for fault in each.faults)
    for what, fault in (*faults, *facts.event_log.delays):
        if what.startswith(kinds):
            yield fault.moment.at, fault.moment.at + lasts


def _pauses(facts: Facts) -> Iterator[Span]:
    """Each pause counts until the first tick after its end."""
    for pause in facts.records("paused"):
        ends = (facts.moment(each).at for each in facts.after(pause) if each["event"] == "resumed")
        yield facts.moment(pause).at, next(ends, facts.box.now) + MINUTE


def _outside(spans: list[Span], since: datetime, until: datetime) -> timedelta:
    free = timedelta()
    for start, end in (*sorted(spans), (until, until)):
        free += max(min(start, until) - since, timedelta())
        since = max(since, end)
    return free
