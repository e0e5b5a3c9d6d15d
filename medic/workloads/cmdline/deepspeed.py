"""Warns about DeepSpeed, which stops if its config's batch settings disagree with the flags."""

import re
from collections.abc import Iterator

from medic.workloads.cmdline.batch_names import leaf
from medic.workloads.cmdline.batch_size import Batch
from medic.workloads.cmdline.settings import Setting

_CONFIG = re.compile(r"(use_)?deepspeed(_config(_file|_path)?)?|ds_config")
_PINNED = re.compile(r'"(train_micro_batch_size_per_gpu|gradient_accumulation_steps)" *: *[0-9]')


def notes(batch: Batch) -> Iterator[str]:
    if _configs(batch):
        yield 'The DeepSpeed config must leave batch size and accumulation at "auto".'


def warnings(batch: Batch) -> Iterator[str]:
    configs = _configs(batch)
    if pinned := _PINNED.search(" ".join(each.value for each in configs)):
        yield f"The DeepSpeed config fixes {pinned[1]}, and may refuse the new batch size."
    if configs and leaf(batch.name) == "train_batch_size":
        yield (
            f"To DeepSpeed, {batch.name} is the total over all GPUs and steps. "
            "If the program passes it on as that, the effective batch shrinks."
        )


def _configs(batch: Batch) -> list[Setting]:
    return [each for each in batch.launch.settings if _CONFIG.fullmatch(leaf(each.name))]
