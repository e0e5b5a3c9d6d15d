"""Chooses where in the run to make each change to a step, so that other tasks are left alone."""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from medic.model import NoFixError, Put, Splice
from medic.model.masking import mask
from medic.workloads.pipelines.graph import Node
from medic.workloads.pipelines.inputs import Place
from medic.workloads.pipelines.placeholders import Span, Text, Way, quote
from medic.workloads.pipelines.task_reads import TaskReads


@dataclass(frozen=True)
class Rewrite:
    """An edit of the run."""

    edit: Put | Splice
    in_source: str = ""
    """What to do in the pipeline's source to the same effect."""
    spills: bool = False
    """Whether it also changes something else that the step is given."""


@dataclass(frozen=True)
class Wish:
    """New text for a stretch of one of the step's values."""

    name: str
    of: Text
    start: int
    end: int
    text: str


def rewrites(
    wishes: Sequence[Wish], values: Collection[Text], others: Mapping[Node, TaskReads]
) -> Iterator[Rewrite]:
    """Each change where its value is set, or nearer to the step if it is shared there."""
    uses = Counter(_site(span) for value in values for span in value.spans)
    options = [list(_options(wish)) for wish in wishes]
    votes = Counter((_site(span), repr(each.edit)) for row in options for span, each in row)

    def harm(option: tuple[Span, Rewrite]) -> tuple[int, bool]:
        span, rewrite = option
        readers = sum(reading.includes(rewrite.edit.path) for reading in others.values())
        return readers, votes[_site(span), repr(rewrite.edit)] < uses[_site(span)]

    for wish, row in zip(wishes, options, strict=True):
        if not row:
            raise NoFixError(
                mask(f"The step's {wish.name} is made of parts: set {wish.text} in the source.")
            )
        best = min(row, key=harm)
        yield Rewrite(best[1].edit, best[1].in_source, spills=harm(best)[1])


def setting(place: Place, value: Any) -> str:
    """How to give a place a value in the source."""
    if place.is_component_default and place.name.startswith("worker_pool_specs["):
        key = place.name.rpartition(".")[2].partition("[")[0]
        given = json.dumps([value] if place.name.endswith("]") else value)
        return f"give create_custom_training_job_from_component {key}={given}"
    return f"set {place} to {json.dumps(value)}"


def _site(span: Span) -> object:
    return span.way, span.place.path, span.written


def _options(wish: Wish) -> Iterator[tuple[Span, Rewrite]]:
    for start, end, source in wish.of.computed:
        if start < wish.end and wish.start < end:
            raise NoFixError(
                mask(
                    f"The step's {wish.name} is {source}, so the run's spec has no value to "
                    f"change: make it {wish.text} there, in the pipeline's source."
                )
            )
    for span in wish.of.spans:
        whole = (span.start, span.end) == (wish.start, wish.end)
        within = span.start <= wish.start and wish.end <= span.end
        if span.way in (Way.VALUE, Way.BINDING):
            if whole:
                yield span, _put(span, wish)
        elif whole or (within and span.way is Way.LITERAL):
            yield span, _splice(span, wish)


def _put(span: Span, wish: Wish) -> Rewrite:
    value: Any = int(wish.text) if span.numeric and wish.text.isdecimal() else wish.text
    stored = {"runtimeValue": {"constant": value}} if span.way is Way.BINDING else value
    return Rewrite(Put(path=span.place.path, value=stored), setting(span.place, value))


def _splice(span: Span, wish: Wish) -> Rewrite:
    start, end = span.written
    if span.way is Way.LITERAL:
        start, end = (
            span.written[0] + len(quote(wish.of.text[span.start : at], span.escaped))
            for at in (wish.start, wish.end)
        )
    edit = Splice(path=span.place.path, start=start, end=end, text=quote(wish.text, span.escaped))
    if (start, end) == (0, len(span.place.value)):
        return Rewrite(edit, setting(span.place, wish.text))
    old = wish.of.text[wish.start : wish.end]
    verb = f"change {old} to {wish.text} in" if old else f"add {wish.text} to"
    return Rewrite(edit, f"{verb} {span.place}")
