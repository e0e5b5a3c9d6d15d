"""Decides whether two values of a setting really differ, or only name another run."""

import json
import re
from collections.abc import Collection, Iterator, Mapping

from medic.model.baseline import Aspect, Moved
from medic.model.masking import MASK, mask
from medic.model.masking.names import is_secret
from medic.model.patterns import Regex
from medic.workloads.cmdline.batch_names import leaf
from medic.workloads.outputs import is_output

Values = Mapping[str, str]

_NAMES_A_RUN = Regex(
    r"(\w+_)?(run|job|exp|experiment|trial|build|execution|task|request|trace)_?(name|id|number)"
    r"|(\w+_)?(timestamp|run_group|git_(sha|commit|hash)|commit_(sha|hash))|wandb_(name|notes)"
    r"|rdzv_(id|endpoint)|master_(addr|port)"
)
_NAMES_A_FOLDER = Regex(
    r"(\w+_)?(logs?|logging|tensorboard|tb|tmp|temp|staging)_?(dir|path|uri|location)"
    r"|(aip_)?model_dir"
)
_NAMES_A_SIZE = Regex(r"(^|_)(max|min|num|n|size|steps|samples|tokens|rows|bytes|limit)(_|$)")
_OF_ONE_RUN = Regex(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|(?<!\d)20\d\d([-_/.]?)(?:0[1-9]|1[0-2])\1(?:0[1-9]|[12]\d|3[01])"  # A date, and its time
    r"(?:[-_Tt ]?\d\d(?:[-_:]?\d\d){0,2}(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)?)?(?!\d)"
    r"|(?<![\d.])\d{10,20}(?!\d)"  # A Unix time, or a job's id
    r"|(?<![a-z])(?:run|job|attempt|build|year|month|day|hour)[-_=]?\d+"
    r"|(?<=[/_-])(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,64}(?![0-9a-z])"
)
_SWITCHES = {"", "0", "1", "true", "false"}
_BUCKET = Regex(r"(?:gs://|/gcs/)([^/]*)")
_NUMBER = Regex(r"-?(?:\d{1,15}\.?\d{0,15}|\.\d{1,15})(?:e[-+]?\d{1,2})?", re.IGNORECASE)


def differences(
    aspect: Aspect, before: Values, after: Values, secrets: Collection[str] = ()
) -> Iterator[Moved]:
    """A changed secret has `MASK` on both sides. A hash would let a short one be guessed."""
    for name in dict.fromkeys([*after, *before]):
        old, new = before.get(name), after.get(name)
        if old == new:
            continue
        values = {old or "", new or ""} - _SWITCHES
        if is_secret(name) or any(each in secrets or _is_key(name, each) for each in values):
            yield Moved(aspect, name, None if old is None else MASK, None if new is None else MASK)
        elif _comparable(name, old) != _comparable(name, new):
            yield Moved(aspect, name, old, new)


def without_run(text: str) -> str:
    return _OF_ONE_RUN.sub("#", text)


def as_text(value: object) -> str:
    if value is None or isinstance(value, list):
        return " ".join(map(as_text, value or ()))
    if isinstance(value, float) and value.is_integer():  # JSON may spell 32 as 32.0.
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True)


def _is_key(name: str, value: str) -> bool:
    """Beside a name like `SORT_KEY`, only a value that looks like a key is a secret."""
    return MASK in mask(f"{name}={value}") and MASK not in mask(value)


def _comparable(name: str, value: str | None) -> object:
    short = leaf(name)
    if value is None or _NAMES_A_RUN.fullmatch(short):
        return None
    is_place = "/" in value or short.endswith(("dir", "path"))
    if is_place and (is_output(name) or _NAMES_A_FOLDER.fullmatch(short) or "run.dir" in name):
        # Each run has its own folder, but another bucket has other permissions.
        return [without_run(each) for each in _BUCKET.findall(value)]
    if _NUMBER.fullmatch(value) and (_NAMES_A_SIZE.search(short) or without_run(value) == value):
        return float(value)
    return value.lower() if value.lower() in ("true", "false") else without_run(value)
