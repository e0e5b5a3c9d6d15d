"""Filter conditions for Vertex AI's list calls.

Google's examples join comparisons with AND or with OR. No example has parentheses, and no example
for jobs puts a label's value in quotes. A condition that uses one of these forms therefore has a
simpler fallback.
"""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from medic.cloud.methods import api_of
from medic.model.base import Json
from medic.model.kinds import Kind

IS_RUNNING = 'state="JOB_STATE_RUNNING"'
IS_RUNNING_OR_QUEUED = f'{IS_RUNNING} OR state="JOB_STATE_PENDING" OR state="JOB_STATE_QUEUED"'
"""This has no parentheses, so send it alone."""
_UNFINISHED = ("QUEUED", "PENDING", "RUNNING", "PAUSED", "UPDATING", "CANCELLING")


class UndocumentedCondition(NamedTuple):
    """A condition in a form that Google's documentation does not show."""

    text: str
    plainer: str
    """The filter to send if Vertex AI refuses `text`. It may match more resources, or be empty."""
    holds: Callable[[Json], bool]
    """Whether a listed resource meets `text`."""


Condition = str | UndocumentedCondition


def forms(
    conditions: Sequence[Condition], fields: Sequence[str]
) -> list[tuple[str, tuple[str, ...]]]:
    """Returns the filter and read mask to send, followed by the fallback pair if it differs."""
    first = (each if isinstance(each, str) else each.text for each in conditions)
    plainer = (each if isinstance(each, str) else each.plainer for each in conditions)
    both = (" AND ".join(first), tuple(fields)), (" AND ".join(filter(None, plainer)), ())
    return list(dict.fromkeys(both))


def meets(resource: Json, conditions: Iterable[Condition]) -> bool:
    """Checks the undocumented conditions locally, so that both filters give the same list."""
    return all(
        each.holds(resource) for each in conditions if isinstance(each, UndocumentedCondition)
    )


def created(comparison: str, at: datetime) -> str:
    return f'create_time{comparison}"{at:%Y-%m-%dT%H:%M:%SZ}"'


def of_pipeline(name: str) -> str:
    return f"pipeline_name={json.dumps(name)}"


def in_state(kind: Kind, states: Sequence[str]) -> Condition:
    prefix = api_of(kind).service.upper()
    names = [f"{prefix}_STATE_{state}" for state in states]
    either = " OR ".join(f'state="{name}"' for name in names)
    if len(names) == 1:
        return either
    plainer = "" if "SUCCEEDED" in states else f'state!="{prefix}_STATE_SUCCEEDED"'
    return UndocumentedCondition(f"({either})", plainer, lambda job: job.get("state") in names)


def unfinished(kind: Kind) -> str:
    """This has no parentheses, so do not join it to another condition with AND."""
    prefix = api_of(kind).service.upper()
    states = (each for each in _UNFINISHED if (prefix, each) != ("PIPELINE", "UPDATING"))
    return " OR ".join(f'state="{prefix}_STATE_{state}"' for state in states)


def is_unfinished(job: Json) -> bool:
    return str(job.get("state")).rpartition("_STATE_")[2] in _UNFINISHED


def with_labels(labels: Mapping[str, str]) -> list[Condition]:
    def one(key: str, value: str) -> Condition:
        quoted, bare = f"labels.{key}={json.dumps(value)}", f"labels.{key}={value}"
        is_a_word = value.replace("-", "").replace("_", "").isalnum()
        plainer = bare if is_a_word else quoted
        return UndocumentedCondition(
            quoted, plainer, lambda job: job.get("labels", {}).get(key) == value
        )

    return [one(*label) for label in labels.items()]


def label_absent_or(key: str, values: Iterable[str]) -> Condition:
    allowed = list(dict.fromkeys(values))
    either = [f"NOT labels.{key}:*", *(f"labels.{key}={json.dumps(each)}" for each in allowed)]
    return UndocumentedCondition(
        f"({' OR '.join(either)})",
        "",
        lambda job: job.get("labels", {}).get(key) in (None, *allowed),
    )
