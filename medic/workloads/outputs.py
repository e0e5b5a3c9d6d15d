"""Where a job or a pipeline run writes, as far as its spec shows."""

from collections.abc import Iterable, Iterator

from medic.model.base import Json, dig
from medic.model.patterns import Regex
from medic.workloads import pipelines
from medic.workloads.cmdline.batch_names import leaf
from medic.workloads.cmdline.settings import Launch
from medic.workloads.jobs import pools

_OUTPUT = Regex(
    r"(\w+_)?(out|outputs?|save|export|dest|destination|results?|sink)"
    r"(_?(dir|directory|folder|root|path|uri|url|prefix|file|table|table_id|to))?"
    r"|(\w+_)?(checkpoints?|ckpt|job|default_root|work|run|backup)_?(dir|directory|folder|root)"
    r"|dirpath|aip_(model|checkpoint)_dir"
)
_INPUT = Regex(r"(^|_)(input|load|init|pretrained|base|source|src|from|resume|teacher)_")
_INPUT_OR_OUTPUT = Regex(
    r"(model|checkpoint|ckpt)_?(dir|path|uri)|((bq|bigquery|target)_)?table(_id)?"
)
"""Matches names of inputs or outputs. Training writes to `model_dir`, and evaluation reads it."""
_WRITES_A_TABLE = Regex(r"(write|create)_disposition|if_exists|write_mode")
_STORAGE = Regex(r"(?:gs://|/gcs/)([a-z0-9][a-z0-9._-]*[a-z0-9])(/\S*)?")
_TABLE = Regex(r"(?:bq://)?(?:([a-z][\w-]*)[.:])?(\w+\.[\w-]+(?:\$[0-9]+)?)")
_FILLED_IN_LATER = Regex(r"\$(?![0-9])|\{|%[A-Za-z]")
"""Matches a path with a variable such as $CLOUD_ML_JOB_ID, which differs for each run."""


def outputs(job: Json) -> list[str]:
    """Returns `gs://` and `bq://` addresses. Tables lack their project, as specs often omit it."""
    if pipelines.is_pipeline(job):
        return _distinct(each for task in pipelines.task_inputs(job) for each in _written(task))
    launches = (Launch(pool) for pool in pools(job))
    named = ([(s.name, launch.expanded(s)) for s in launch.settings] for launch in launches)
    places = [place for settings in named for place in _written(settings)]
    base = _place("", str(dig(job, "jobSpec.baseOutputDirectory.outputUriPrefix") or ""))
    # The jobs of a sweep may share the base directory, each with its own folder in it.
    if base and not any(place.startswith(f"{base}/") for place in places):
        places += [base] if base in places else [f"{base}/model", f"{base}/checkpoints"]
    # A batch prediction makes a new folder or table for itself, unless it is given a table.
    table = str(dig(job, "outputConfig.bigqueryDestination.outputUri") or "")
    return _distinct([*places, _place("", table) if table.count(".") == 2 else None])


def is_output(name: str) -> bool:
    return bool(_OUTPUT.fullmatch(leaf(name))) and not is_input(name)


def is_input(name: str) -> bool:
    return bool(_INPUT.search(leaf(name)))


def shared_place(ours: Iterable[str], theirs: Iterable[str]) -> str | None:
    others = list(theirs)
    return next((a for a in ours if any(_contains(a, b) or _contains(b, a) for b in others)), None)


def _contains(outer: str, inner: str) -> bool:
    is_whole_bucket = outer.count("/") == 2
    return inner == outer or (not is_whole_bucket and inner.startswith((f"{outer}/", f"{outer}$")))


def _written(settings: Iterable[tuple[str, str]]) -> Iterator[str]:
    values = {leaf(name): value for name, value in settings}
    sure = list(filter(is_output, values))
    writes_a_table = any(map(_WRITES_A_TABLE.fullmatch, values))
    for name, value in values.items():
        is_likely = _INPUT_OR_OUTPUT.fullmatch(name) and (
            writes_a_table if "table" in name else name.endswith("dir") and not sure
        )
        if (name in sure or is_likely) and (place := _place(name, value)):
            yield place


def _place(name: str, value: str) -> str | None:
    if _FILLED_IN_LATER.search(value):
        return None
    if match := _STORAGE.fullmatch(value):
        return f"gs://{match[1]}{(match[2] or '').rstrip('/')}"
    match = _TABLE.fullmatch(value)
    return f"bq://{match[2]}" if match and ("table" in name or value.startswith("bq:")) else None


def _distinct(places: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, places)))
