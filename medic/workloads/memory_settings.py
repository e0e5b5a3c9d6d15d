"""Tells which of the settings that save GPU memory a training job has on already."""

import re
from collections.abc import Iterator

from medic.model import NoFixError
from medic.model.diagnosis import Framework
from medic.model.patterns import Regex
from medic.model.program import Clue
from medic.workloads.cmdline.batch_names import BatchNames
from medic.workloads.cmdline.batch_size import batches
from medic.workloads.cmdline.job_flags import Flag
from medic.workloads.machines import Gpus, GpuType, catalogue
from medic.workloads.setting_changes import TrainingJob

CHECKPOINTING = (
    r"(use_|enable_)?(gradient|grad|activations?)_(checkpoint(ing)?|ckpt)|checkpoint_activations"
)
NO_CHECKPOINTING = r"(no|disable)_(gradient|activation)_checkpointing"
PRECISION = r"(accelerate_)?(mixed_)?precision"
"""The flags whose value names a precision, like `fp16` or `16-mixed`."""
DTYPE = r"(torch_|model_|amp_|(bnb_4bit_)?compute_)?dtype"
DEEPSPEED = r"(use_)?deepspeed(_config(_file|_path)?)?|ds_config"

_OTHER_CHECKPOINTING = r"fsdp_activation_checkpointing|recompute_(activations|granularity)"
_CHECKPOINTING_IN_JSON = Regex(r'(gradient|activation)_checkpointing" *: *"?[Tt]rue')
_CLIPPING = r"max_grad(ient)?_norm|\w*grad(ient)?_clip\w*|clip_?(grad\w*|norm)"
_HALF = r"(use_|pure_)?(fp16|bf16|amp|half)"
_HALF_IN_JSON = Regex(r'"(fp16|bf16)" *: *\{[^{}]{0,300}"enabled" *: *true')
_IS_FP16 = Regex(r"(torch\.)?(fp16|float16|half)|16(-mixed|-true)?", re.IGNORECASE)
_TRL = Regex(r"(?<![\w-])trl([ .](sft|dpo|kto|grpo|rloo|reward|scripts|cli))\b")
_OTHERS_THAT_CHECKPOINT = Regex(r"(?<![\w-])(llamafactory|lmf|swift)[ .-]")


def has_checkpointing(job: TrainingJob) -> bool:
    flags = job.flags
    if job.program.shows(Clue.CHECKPOINTING) or job.launcher.activation_checkpointing:
        return True
    if any(each.is_on for each in flags.named(f"{CHECKPOINTING}|{_OTHER_CHECKPOINTING}")):
        return True
    if any(_CHECKPOINTING_IN_JSON.search(each.value) for each in flags.all):
        return True
    turned_off = flags.named(CHECKPOINTING) or any(e.is_on for e in flags.named(NO_CHECKPOINTING))
    is_default = _is_trl(job) or job.program.shows(Clue.UNSLOTH)
    is_default = is_default or _runs(job, _OTHERS_THAT_CHECKPOINT)
    return is_default and not turned_off and not job.program.shows(Clue.LAYER)


def has_half_precision(job: TrainingJob) -> bool:
    flags = job.flags
    clues = Clue.AUTOCAST, Clue.FP16, Clue.BF16, Clue.HALF_WEIGHTS, Clue.QUANTISED, Clue.UNSLOTH
    return bool(
        job.program.shows(*clues)
        or job.launcher.precision
        or any(each.is_on for each in flags.named(_HALF))
        or any(re.search(r"16|8|half|amp", e.value) for e in flags.named(f"{PRECISION}|{DTYPE}"))
        or any(pinned_precisions(job))
        or (_is_trl(job) and not flags.named("bf16"))  # TRL uses bf16 unless it is told not to.
    )


def has_fp16(job: TrainingJob) -> bool:
    if job.launcher.precision:
        return job.launcher.precision == "fp16"
    if fp16_switches(job) or fp16_values(job, PRECISION) or "fp16" in pinned_precisions(job):
        return True
    if job.program.shows(Clue.BF16) or any(each.is_on for each in job.flags.named("(pure_)?bf16")):
        return False
    return job.program.shows(Clue.FP16) or bool(fp16_values(job, DTYPE))


def has_bf16(job: TrainingJob) -> bool:
    on = (f"{each.name} {each.value}" for each in job.flags.all if each.is_on)
    is_named = any("bf16" in each or "bfloat16" in each for each in on)
    is_shown = job.program.shows(Clue.BF16) or job.launcher.precision == "bf16"
    return (is_named or is_shown) and not has_fp16(job)


def has_clipping(job: TrainingJob) -> bool:
    """Trainer clips the gradients unless it is told not to."""
    if limits := job.flags.named(_CLIPPING):
        return any(each.is_on and each.value != "0.0" for each in limits)
    return job.framework is Framework.TRAINER or job.flags.has_trainer_flags


def fp16_switches(job: TrainingJob) -> list[Flag]:
    return [each for each in job.flags.named("(use_)?fp16") if each.is_on]


def fp16_values(job: TrainingJob, names: str) -> list[Flag]:
    return [each for each in job.flags.named(names) if _IS_FP16.fullmatch(each.value)]


def pinned_precisions(job: TrainingJob) -> Iterator[str]:
    """Yields each precision that a DeepSpeed config on the command line turns on by itself."""
    for config in job.flags.named(DEEPSPEED):
        yield from _HALF_IN_JSON.findall(config.value)


def deepspeed_precision_notes(job: TrainingJob) -> Iterator[str]:
    configs = job.flags.named(DEEPSPEED)
    if (configs or job.program.shows(Clue.DEEPSPEED)) and not any(
        '"bf16"' in each.value and '"fp16"' in each.value for each in configs
    ):
        yield 'The DeepSpeed config must have "enabled": "auto" under both "fp16" and "bf16".'


def gpus_in(job: TrainingJob) -> list[tuple[Gpus, GpuType]]:
    """Returns the GPUs of all replicas of each pool, as far as they are in the catalogue."""
    if not job.flags.pools:
        return []
    known = catalogue(job.evidence.catalogue)
    return [
        (Gpus(shape.gpus.type, shape.gpu_count * pool.replicas), shape.gpu_type)
        for pool in job.flags.pools
        if (shape := known.shape(pool.machine_spec)) and shape.gpus and shape.gpu_type
    ]


def training_batch(job: TrainingJob) -> int | None:
    """Returns the batch size per device, if the job's flags give it."""
    try:
        return min((each.size for each in batches(job.flags.pools, BatchNames())), default=None)
    except NoFixError:
        return None


def _is_trl(job: TrainingJob) -> bool:
    return job.program.shows(Clue.TRL) or _runs(job, _TRL)


def _runs(job: TrainingJob, program: Regex) -> bool:
    return any(program.search(" ".join(pool.argv)) for pool in job.flags.pools)
