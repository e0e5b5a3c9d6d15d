"""Puts what pydantic finds wrong with a section into words that say how to mend it."""

import difflib
import re
from collections.abc import Iterable, Iterator
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from medic.app.config.source import SPARE, Complaint, Keys
from medic.model.masking import mask

MISSING = "is missing: add it"

_MAPPING = "must be a mapping: put each `key: value` on a line below, indented"
_SHAPES = {
    "missing": MISSING,
    "model_type": _MAPPING,
    "dict_type": _MAPPING,
    "tuple_type": "must be a list: start each item with a dash",
    "too_short": "is empty: give at least one",
}
_PERCENT = re.compile(r"([0-9]{1,3}(?:\.[0-9]+)?) ?%")
_DOLLARS = re.compile(r"\$? ?([0-9]{1,3}(?:,[0-9]{3})+|[0-9]+)(\.[0-9]+)?(?: ?USD| ?\$)?")
_WITH_UNIT = re.compile(r"[0-9.]+ ?[a-zA-Z]+|[0-9]+:[0-9]+")


def shape_complaints(
    model: type[BaseModel], value: Any, at: Keys = (), also: Iterable[str] = ()
) -> Iterator[Complaint]:
    """`also` names the keys that may stand beside the model's own."""
    try:
        model.model_validate(value)
    except ValidationError as invalid:
        for error in invalid.errors():
            keys, kind = tuple(key for key in error["loc"] if key != "[key]"), error["type"]
            if kind in ("extra_forbidden", "invalid_key"):
                keys = (*keys[:-1], str(keys[-1]))
                problem = f"is not a setting: {_instead(model, keys, error['input'], also)}"
            elif kind == "value_error":
                problem = f"is wrong: {error['ctx']['error']}"
            elif kind == "too_short" and error["input"]:
                continue  # It is only short of valid items, each of which has its own complaint.
            else:
                problem = _SHAPES.get(kind, f"is {_brief(error['input'])}: {_wanted(error)}")
            yield (*at, *keys), problem


def suggestion(word: str, known: Iterable[str]) -> str:
    names = sorted(known)
    close = difflib.get_close_matches(word.lower(), names, n=1)
    return f"did you mean {close[0]}?" if close else f"use one of {', '.join(names)}"


def _wanted(error: ErrorDetails) -> str:
    given, kind = str(error["input"]), error["type"]
    if kind in ("int_parsing", "float_parsing"):
        if percent := _PERCENT.fullmatch(given):
            return f"write a share as a fraction, like {float(percent[1]) / 100:g}"
        if dollars := _DOLLARS.fullmatch(given):
            if (plain := dollars[1].replace(",", "") + (dollars[2] or "")) != given:
                return f"write just the number, {plain}"
        elif _WITH_UNIT.fullmatch(given):
            return "write just a number, in the unit that the key names"
    is_share = kind == "less_than_equal" and error["ctx"]["le"] <= 1
    if is_share and (percent := _PERCENT.fullmatch(f"{given}%")) and 1 < float(percent[1]) <= 100:
        most = error["ctx"]["le"]
        return f"make it a fraction of at most {most:g}; {given}% is {float(percent[1]) / 100:g}"
    return error["msg"].replace("Input should be", "make it").partition(", unable")[0]


def _brief(value: object) -> str:
    if isinstance(value, dict | list):
        return "a list" if isinstance(value, list) else "a mapping"
    return "empty" if value in (None, "") else mask(repr(value), 60)


def _instead(model: type[BaseModel], keys: Keys, value: object, also: Iterable[str]) -> str:
    """The nearest key beside it, unless it is spelt right and only indented wrongly."""
    section, word = model, str(keys[-1])
    for key in keys[:-1]:
        if isinstance(key, str) and key in section.model_fields:
            section = next(_models(section.model_fields[key].annotation), section)
    beside = [*section.model_fields, *also]
    homes = [home for home, name in _keys(model) if name == word]
    if homes and not difflib.get_close_matches(word, beside, cutoff=0.8):
        places = (f"under {home}" if home else "at the left margin" for home in homes[:3])
        return f"it belongs {' or '.join(places)}"
    if len(keys) == 1 and isinstance(value, dict) and not difflib.get_close_matches(word, beside):
        return f"{suggestion(word, beside)}; or name it {SPARE}{word}, if it only holds an anchor"
    return suggestion(word, beside)


def _models(annotation: Any) -> Iterator[type[BaseModel]]:
    for part in get_args(annotation):
        yield from _models(part)
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation


def _keys(model: type[BaseModel]) -> list[tuple[str, str]]:
    """Every key at any depth, with the path to it, the shallowest first."""
    found, queue, seen = [], [("", model)], {model}
    for home, section in queue:
        for name, field in section.model_fields.items():
            found.append((home, name))
            for inner in set(_models(field.annotation)) - seen:
                seen.add(inner)
                each = ".NAME" if get_origin(field.annotation) is dict else ""
                queue.append((f"{home}.{name}{each}".lstrip("."), inner))
    return found
