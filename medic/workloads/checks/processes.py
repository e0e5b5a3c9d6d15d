"""Compares the processes and machines that a command starts with those that the job has.

These are only warnings, because Vertex AI starts such a job, and only its program fails.
"""

import re
from collections.abc import Iterator, Sequence
from math import prod
from typing import NamedTuple

from medic.model.patterns import Regex
from medic.workloads.checks.findings import Finding, Spec, by_pool, warning
from medic.workloads.checks.tpus import is_tpu
from medic.workloads.cmdline.batch_names import leaf, plain
from medic.workloads.cmdline.programs import launcher_end
from medic.workloads.cmdline.settings import Launch, ProgramCommand, Setting
from medic.workloads.cmdline.shell import Word
from medic.workloads.jobs import Pool, pools
from medic.workloads.launcher_spec import python_module
from medic.workloads.machines import Catalogue


class Flags(NamedTuple):
    """The names under which a launcher takes its counts."""

    per_machine: str = ""
    in_all: str = ""
    machines: str = ""
    needs_gpus: bool = False
    """Otherwise it also runs on CPUs, so a pool with no GPUs may have any number."""


_LAUNCHERS = {
    r"torchrun|torch\.distributed\.(run|launch)": Flags("nproc(_per(_node)?)?", machines="nnodes?"),
    r"accelerate(-launch|\.commands\.launch)?": Flags("", "num_processes", "num_machines"),
    r"deepspeed(\.launcher\.runner)?": Flags("num_(gpus|accelerators)", "", "num_nodes", True),
    r"mpirun|mpiexec|horovodrun": Flags("npernode|ppn", "np|n|num_proc"),
}
_ANYWHERE = Flags(
    r"(pet_)?nproc_per_node|trainer\.(devices|gpus)|(num_)?gpus_per_node",
    r"(n|num)_?gpus?|gpus|devices",
    r"(pet_)?nnodes|trainer\.num_nodes",
)
"""These names are clear even if the launcher is the image's entry point, or the program itself."""
_VISIBLE = "CUDA_VISIBLE_DEVICES"
_GPU_LIST = re.compile(r"[0-9]{1,3}(, ?[0-9]{1,3})*")
_TENSOR_PARALLEL = re.compile(r"tensor_(model_)?parallel_size|tp(_size)?|num_shard")
_PIPELINE_PARALLEL = re.compile(r"pipeline_(model_)?parallel_size|pp(_size)?")


class Hardware(NamedTuple):
    gpus: int | None
    """Those of one replica. Each count is None if the spec does not show it."""
    all_gpus: int | None
    replicas: int | None
    limited_by: str = ""
    """The variable that hides the machine's other GPUs."""


def process_findings(spec: Spec, known: Catalogue) -> list[Finding]:
    training = [each for each in pools(spec.job) if each.service == "training" and each.trains]
    counts = [_gpus(spec, pool, known) for pool in training]
    is_counted = all(spec.knows(*pool.path, "replicaCount") for pool in training)
    replicas = sum(pool.replicas for pool in training) if is_counted else None
    total = sum((n or 0) * pool.replicas for n, pool in zip(counts, training, strict=True))
    all_gpus = total if is_counted and None not in counts else None
    found = [
        (pool, finding)
        for pool, gpus in zip(training, counts, strict=True)
        if not is_tpu(pool)
        for finding in _of_pool(pool, Hardware(gpus, all_gpus, replicas))
    ]
    return [finding for _, finding in found] if spec.has_limits else by_pool(found)


def _gpus(spec: Spec, pool: Pool, known: Catalogue) -> int | None:
    machine = pool.machine_spec
    if not (machine and spec.knows(*pool.path, "machineSpec")) or "gpuPartitionSize" in machine:
        return None
    shape = known.shape(machine)
    return machine.get("acceleratorCount") or (shape.gpu_count if shape else None)


def _of_pool(pool: Pool, machine: Hardware) -> Iterator[Finding]:
    launch, module = Launch(pool), Word.at((), python_module(pool.program))
    # A variable that a flag reads is reported under that flag.
    read = {link for command in launch.commands for e in command.settings for link in e.chain}
    unread = [each for each in launch.variables if each not in read]
    yield from _compared(unread, _ANYWHERE, machine)
    for command in launch.commands:
        has, rest = _visible(launch, command, machine), list(command.settings)
        yield from _model_parts(command, has)
        words = [module, *_without_pairs(command.words)]
        for launcher, flags in _LAUNCHERS.items():
            end = launcher_end(words, Regex(f"(.*/)?({launcher})"))
            before_program = set(map(id, words[:end]))
            own = [each for each in command.settings if id(each.flag) in before_program]
            names = {plain(each.name) for each in own}
            rest = [each for each in rest if each not in own]
            # DeepSpeed's flags and Accelerate's --gpu_ids override the variable.
            seen = machine if flags.needs_gpus or "gpu_ids" in names else has
            if names.isdisjoint({"cpu", "use_cpu"}):
                needs_gpus = flags.needs_gpus or "multi_gpu" in names
                yield from _compared(own, flags._replace(needs_gpus=needs_gpus), seen)
                yield from _included(own, machine.gpus) if flags.needs_gpus else ()
        yield from _compared(rest, _ANYWHERE, has)


def _visible(launch: Launch, command: ProgramCommand, has: Hardware) -> Hardware:
    own = [each for each in command.settings if each.name == _VISIBLE]
    values = {each.value for each in own or launch.variables if each.name == _VISIBLE}
    if len(values) != 1 or not _GPU_LIST.fullmatch(value := values.pop()):
        return has
    count = value.count(",") + 1
    if count >= (has.gpus or 0):
        return has
    return Hardware(count, count if has.replicas == 1 else has.all_gpus, has.replicas, _VISIBLE)


def _included(settings: list[Setting], gpus: int | None) -> Iterator[Finding]:
    """DeepSpeed's `--include a:0,1@b:0` starts a process on each GPU that it names."""
    for each in (e for e in settings if plain(e.name) in ("include", "i")):
        last = max(map(int, re.findall(r"[:,]([0-9]{1,3})\b", each.value)), default=-1)
        if gpus is not None and last >= gpus:
            yield warning(
                f"{each.name} starts a process on GPU {last}, but each machine has "
                f"{_many(gpus, 'GPU')}.",
                f"Remove {each.name}, or give each machine {_many(last + 1, 'GPU')}.",
            )


def _without_pairs(words: Sequence[Word]) -> Iterator[Word]:
    """MPI's `--mca NAME VALUE` takes two words, and the second would be taken for the program."""
    seconds = {at + 2 for at, word in enumerate(words) if word.text in ("-mca", "--mca")}
    return (word for at, word in enumerate(words) if at not in seconds)


def _compared(settings: list[Setting], flags: Flags, has: Hardware) -> Iterator[Finding]:
    def last(names: str) -> tuple[str, int]:
        """`1:4` is an elastic count, which needs only its least."""
        found = [each for each in settings if names and re.fullmatch(names, plain(each.name))]
        count = re.fullmatch(r"([0-9]{1,9})(\.0+|:[0-9]+)?", found[-1].value) if found else None
        return (found[-1].name, int(count[1])) if count else ("", 0)

    name, count = last(flags.per_machine)
    holder = has.limited_by or "each machine"
    yield from _too_many(name, count, has.gpus, holder, needs_gpus=flags.needs_gpus)
    machines_name, machines = last(flags.machines)
    name, count = last(flags.in_all)
    gpus, holder = (has.gpus, "its machine") if machines == 1 else (has.all_gpus, "the job")
    holder = has.limited_by if has.limited_by and gpus == has.gpus else holder
    yield from _too_many(name, count, gpus, holder, needs_gpus=flags.needs_gpus)
    if has.replicas and machines > has.replicas:
        yield warning(
            f"{machines_name} is {machines}, but the job has {_many(has.replicas, 'replica')}, so "
            "it would wait for machines that never come.",
            f"Set {machines_name} to {has.replicas}, or add "
            f"{_many(machines - has.replicas, 'replica')} to workerPoolSpecs[1].",
        )


def _model_parts(command: ProgramCommand, has: Hardware) -> Iterator[Finding]:
    """vLLM and its like give each part of a model a GPU of its own."""
    parts = []
    for names in _TENSOR_PARALLEL, _PIPELINE_PARALLEL:
        parts += [e for e in command.settings if names.fullmatch(leaf(e.name)) and e.number][-1:]
    parts = [each for each in parts if each.number != 1]
    name = " times ".join(each.name for each in parts)
    if parts and _TENSOR_PARALLEL.fullmatch(leaf(parts[0].name)):
        count = prod(each.number or 1 for each in parts)
        holder = has.limited_by if has.limited_by and has.replicas == 1 else "the job"
        yield from _too_many(name, count, has.all_gpus, holder, needs_gpus=False)


def _too_many(
    name: str, count: int, gpus: int | None, holder: str, *, needs_gpus: bool
) -> Iterator[Finding]:
    if gpus is None or count <= gpus or not (gpus or needs_gpus):
        return
    message = (
        f"{name} starts {count} process{'es' * (count > 1)}, but {holder} has {_many(gpus, 'GPU')}."
    )
    more = f"give {holder} {_many(count, 'GPU')}"
    yield warning(
        message, f"Set {name} to {gpus}, or {more}." if gpus else f"Remove {name}, or {more}."
    )


def _many(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'s' * (count != 1)}"
