"""Translates the edits of a stand-in job into edits of the pipeline run."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from medic.model import Difference, Json, NoFixError, Put, Splice
from medic.model.changes import Edit, Path
from medic.model.masking import mask
from medic.workloads.patch import patched
from medic.workloads.pipelines.graph import Node
from medic.workloads.pipelines.inputs import Place, trace
from medic.workloads.pipelines.limits import StepLimits, call
from medic.workloads.pipelines.placeholders import Text, spelled
from medic.workloads.pipelines.rewrites import Rewrite, Wish, rewrites, setting
from medic.workloads.pipelines.step_as_job import POOLS, StepAsJob
from medic.workloads.pipelines.task_reads import TaskReads

_MACHINE: Path = (*POOLS, 0, "machineSpec")
_DISK_TYPE: Path = (*POOLS, 0, "diskSpec", "bootDiskType")


@dataclass
class Carried:
    rewrites: list[Rewrite] = field(default_factory=list)
    limits: list[Difference] = field(default_factory=list)
    """What changes in a plain step's limits, in place of its machine."""
    machine: str = ""
    """The machine that those limits describe."""


def carry(
    job: Json,
    patch: Sequence[Edit],
    stand_in: StepAsJob,
    limits: StepLimits | None,
    others: Mapping[Node, TaskReads],
) -> Carried:
    after = patched(job, [edit for edit in patch if isinstance(edit, Put)])
    changes = dict(_changes((), job, after))
    carried, wishes = Carried(), list[Wish]()
    if limits and (resized := [path for path in changes if path[:4] == _MACHINE]):
        # Vertex picks a boot disk to suit the machine that it picks.
        changes = {path: new for path, new in changes.items() if path not in (*resized, _DISK_TYPE)}
        carried, wishes = _resize(limits, job, after)

    for path, new in changes.items():
        if new is not None and (text := stand_in.texts.get(path)):
            wishes.append(Wish(str(path[-1]), text, 0, len(text.text), spelled(new)))
        else:
            carried.rewrites.append(_addition(stand_in, path, new))
    for edit in patch:
        if isinstance(edit, Splice):
            if edit.path not in stand_in.texts:
                raise _refusal(stand_in.node, edit.path, edit.text)
            text = stand_in.texts[edit.path]
            wishes.append(Wish(_name(stand_in, edit), text, edit.start, edit.end, edit.text))

    values = [*stand_in.texts.values(), *(limits.texts.values() if limits else ())]
    carried.rewrites += rewrites(wishes, values, others)
    carried.rewrites = list({repr(each.edit): each for each in carried.rewrites}.values())
    _refuse_clashes(stand_in.node, [each.edit for each in carried.rewrites])
    return carried


def _changes(path: Path, old: Any, new: Any) -> Iterator[tuple[Path, Any]]:
    """The values that differ. One that is new comes whole, unless it is a section of settings."""
    if isinstance(new, dict) and (old is not None or isinstance(path[-1], str)):
        for key in (old or {}) | new:
            yield from _changes((*path, key), (old or {}).get(key), new.get(key))
    elif isinstance(new, list):
        old = old or []
        for at in range(max(len(old), len(new))):
            yield from _changes(
                (*path, at), *(each[at] if each[at:] else None for each in (old, new))
            )
    elif spelled(old) != spelled(new):
        yield path, new


def _resize(limits: StepLimits, job: Json, after: Json) -> tuple[Carried, list[Wish]]:
    old, new = (
        limits.catalogue.shape(each["jobSpec"]["workerPoolSpecs"][0]["machineSpec"])
        for each in (job, after)
    )
    wanted = limits.wanted(old, new) if old and new else {}
    if not (wanted and new):
        raise _refusal(limits.node, _MACHINE, after["jobSpec"]["workerPoolSpecs"][0]["machineSpec"])
    carried, wishes = Carried(machine=new.machine.name), []
    fixed = {limit: text for limit, text in wanted.items() if not limits.is_parameter(limit)}
    calls = "".join(call(limit, text) for limit, text in fixed.items())
    for limit, text in wanted.items():
        carried.limits.append(limits.difference(limit, text))
        if limit in fixed:
            advice = f"call {calls} on task {limits.node}"
            carried.rewrites += [Rewrite(put, advice) for put in limits.puts(limit, text)]
        else:
            now = limits.texts[limit]
            wishes.append(Wish(limit.label, now, 0, len(now.text), text))
    return carried, wishes


def _addition(stand_in: StepAsJob, path: Path, value: Any) -> Rewrite:
    """Sets what the run has no value for, within the nearest mapping or list that it has."""
    node = stand_in.node
    length = next((n for n in range(len(path), 0, -1) if path[:n] in stand_in.holders), 0)
    if value is None or not length or (stand_in.is_python and "args" in path):
        raise _refusal(node, path, value)
    place, snake = stand_in.holders[path[:length]], _is_snake(stand_in.holders.get(path[:3]))
    for key in path[length:]:
        place = place[_snake(key) if snake and isinstance(key, str) else key]
    advice = setting(place, value)
    if isinstance(value, dict) and not node.launches:
        name, text = (json.dumps(value.get(key)) for key in ("name", "value"))
        advice = f"call .set_env_variable({name}, {text}) on task {node}"
    return Rewrite(Put(path=place.path, value=value), advice)


def _is_snake(pool: Place | None) -> bool:
    return pool is not None and any("_" in key for key in pool.value)


def _snake(key: str) -> str:
    return re.sub("[A-Z]", lambda match: f"_{match[0].lower()}", key)


def _name(stand_in: StepAsJob, edit: Splice) -> str:
    """What the value that a splice changes is called: the word before it."""
    *parents, key = edit.path
    sibling = key - 1 if isinstance(key, int) else "name"
    before = stand_in.texts[edit.path].text[: edit.start]
    before = before or stand_in.texts.get((*parents, sibling), Text()).text
    return next(reversed(re.findall(r"\w[\w.-]*", before[-200:])), "value")


def _refusal(node: Node, path: Path, value: Any) -> NoFixError:
    key = _snake(next(key for key in reversed(path) if isinstance(key, str)))
    change = f"drop {key}" if value is None else f"set {key} to {json.dumps(value)}"
    if not node.launches:
        advice = (
            f"Task {node} is a plain step, which has no {key} to change: in the source, wrap its "
            f"component in create_custom_training_job_from_component, and {change} there."
        )
    elif path[:2] == POOLS and (source := trace(node, "worker_pool_specs").computed):
        advice = f"The worker pools of task {node} are {source}: {change} there, in the source."
    else:
        advice = f"The run's spec has no {key} that task {node} takes: {change} in the source."
    return NoFixError(mask(advice))


def _refuse_clashes(node: Node, edits: Sequence[Edit]) -> None:
    """One value that the step uses twice cannot be changed in two ways."""
    for at, a in enumerate(edits):
        for b in edits[:at]:
            shorter = min(len(a.path), len(b.path))
            apart = (
                isinstance(a, Splice)
                and isinstance(b, Splice)
                and (a.end <= b.start or b.end <= a.start)
            )
            if a.path[:shorter] == b.path[:shorter] and not apart:
                raise NoFixError(
                    f"Task {node} uses one value for settings that must now differ: "
                    "separate them in the pipeline's source."
                )
