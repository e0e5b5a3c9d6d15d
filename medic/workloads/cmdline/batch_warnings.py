"""Warns when a smaller batch with more accumulation may train differently, or change nothing."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from medic.model.patterns import Regex
from medic.workloads.cmdline.batch_names import leaf, not_for_training
from medic.workloads.cmdline.batch_reduction import BatchReduction
from medic.workloads.cmdline.batch_size import Batch
from medic.workloads.cmdline.settings import ProgramCommand, Setting
from medic.workloads.cmdline.totals import is_off, resume_flag

_CONFIG = Regex(r"-c|--(cfg|config)([-_](file|path))?")
_COUNTS_BATCHES = Regex(
    r"(limit|max|num|n|overfit)_(train(ing)?_)?batches|(steps|batches|iters)_per_epoch"
)
_COUNTS_STEPS = Regex(r"(max|num|total)_(train(ing)?_)?(steps|iters|updates?)|train_steps")
_DEEPSPEED_CONFIG = Regex(r"(use_)?deepspeed(_config(_file|_path)?)?|ds_config")
_PINNED = Regex(r'"(train_micro_batch_size_per_gpu|gradient_accumulation_steps)" *: *[0-9]')
_TRAINER_BATCH = Regex(r"per_(device|gpu)_train_batch_size")
_TRAINER_CHECKPOINT = Regex(r"(^|/)checkpoint-[0-9]+(/|$)")


class Resumption(NamedTuple):
    flag: str
    has_checkpoint: bool | None
    """Whether there is a checkpoint, or None if no folder was listed."""


def resumption(found: Sequence[Batch], folders: Mapping[str, Sequence[str]]) -> Resumption | None:
    """A Hugging Face Trainer that resumes uses its checkpoint's batch size, and not its flag."""
    for batch in found:
        if not _TRAINER_BATCH.fullmatch(leaf(batch.name)):
            continue
        if (flag := resume_flag(batch.launch.settings)) and not is_off(flag):
            names = [flag.value, *(name for names in folders.values() for name in names)]
            seen = any(map(_TRAINER_CHECKPOINT.search, names))
            return Resumption(flag.name, seen if seen or folders else None)
    return None


def trainer_batch_sizes(settings: Iterable[Setting]) -> list[str]:
    return [each.value for each in settings if _TRAINER_BATCH.fullmatch(leaf(each.name))]


def later_config(batch: Batch) -> Setting | None:
    """LightningCLI and other users of jsonargparse let a config file override earlier flags."""
    changed = [batch.sizes[-1], *batch.accumulations[-1:]]
    settings = _command(batch).settings
    flags = (at for at, each in enumerate(settings) if each in changed and each.name[0] == "-")
    later = settings[next(flags, len(settings)) :]
    # `--data data.yaml` sets every option that begins with `--data.`.
    groups = {each.name.rpartition(".")[0] for each in changed}
    configs = (
        each
        for each in later
        if (_CONFIG.fullmatch(each.name) and each.value)
        or (each.name in groups and each.value.endswith((".yaml", ".yml", ".json")))
    )
    return next((each for each in configs if each not in _command(batch).launcher_settings), None)


def training_warnings(reduction: BatchReduction) -> Iterator[str]:
    batch, command = reduction.batch, _command(reduction.batch)
    yield from filter(None, (reduction.effective_batch_change, batch.doubt))
    if config := later_config(batch):
        yield (
            f"{config.name} comes after the flags that change. If its file sets them too, it may "
            "override them, and the rerun then fails in the same way. If so, change the file."
        )
    for steps in batch.accumulations[-1:]:
        if steps in command.launcher_settings:
            yield (
                f"{steps.name} is a flag of `accelerate launch`, which the program may ignore, as "
                "a Trainer without DeepSpeed does. The effective batch then shrinks."
            )
        elif command.settings and steps not in command.settings:
            yield (
                f"The batch size is an argument, and nothing shows that the program reads "
                f"${steps.name}. If it does not, the effective batch shrinks."
            )
    for limit in command.settings or batch.launch.variables:
        # To Lightning, 1.0 is all of the data.
        if not (limit.number and limit.value != "1.0") or not_for_training(limit.name):
            continue
        if _COUNTS_BATCHES.fullmatch(leaf(limit.name)):
            yield f"{limit.name} counts batches, so the rerun may train on fewer rows."
        elif (
            reduction.effective_batch_change
            and not batch.accumulations
            and _COUNTS_STEPS.fullmatch(leaf(limit.name))
        ):
            yield f"{limit.name} stays the same, so the rerun trains on fewer rows."
    yield from batch.side_effects()
    yield from _deepspeed_warnings(batch)


def deepspeed_notes(batch: Batch) -> Iterator[str]:
    if _deepspeed_configs(batch):
        yield 'The DeepSpeed config must leave batch size and accumulation at "auto".'


def _deepspeed_warnings(batch: Batch) -> Iterator[str]:
    configs = _deepspeed_configs(batch)
    if pinned := _PINNED.search(" ".join(each.value for each in configs)):
        yield f"The DeepSpeed config sets {pinned[1]} itself, and may refuse the new batch size."
    if configs and leaf(batch.name) == "train_batch_size":
        yield (
            f"To DeepSpeed, {batch.name} is the total over all GPUs and steps. "
            "If the program passes it to DeepSpeed, the effective batch shrinks."
        )


def _deepspeed_configs(batch: Batch) -> list[Setting]:
    return [each for each in batch.launch.settings if _DEEPSPEED_CONFIG.fullmatch(leaf(each.name))]


def _command(batch: Batch) -> ProgramCommand:
    """Returns the command that sets the batch size, or an empty one if only a variable sets it."""
    commands = (each for each in batch.launch.commands if batch.sizes[-1] in each.settings)
    return next(commands, ProgramCommand("", (), ()))
