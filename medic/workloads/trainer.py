"""Detects a resumed Hugging Face Trainer, which uses its checkpoint's batch size, not its flag."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from medic.workloads.checkpoints import is_off, resume_flag
from medic.workloads.cmdline.batch_names import leaf
from medic.workloads.cmdline.batch_size import Batch

_BATCH = re.compile(r"per_(device|gpu)_train_batch_size")
_CHECKPOINT = re.compile(r"(^|/)checkpoint-[0-9]+(/|$)")


class Resumption(NamedTuple):
    flag: str
    has_checkpoint: bool | None
    """Whether there is a checkpoint, or None if no folder was listed."""


def resumption(found: Sequence[Batch], folders: Mapping[str, Sequence[str]]) -> Resumption | None:
    """Returns how the job resumes, if it looks like a Trainer with its resume flag on."""
    for batch in found:
        if not _BATCH.fullmatch(leaf(batch.name)):
            continue
        if (flag := resume_flag(batch.launch.settings)) and not is_off(flag):
            names = [flag.value, *(name for names in folders.values() for name in names)]
            seen = any(map(_CHECKPOINT.search, names))
            return Resumption(flag.name, seen if seen or folders else None)
    return None
