"""Works out the GPU memory that a model needs before any batch, from its number of parameters."""

import re
from dataclasses import dataclass, replace

from medic.model import Stage
from medic.model.patterns import Regex
from medic.model.program import Clue
from medic.workloads.allocations import torch_memory
from medic.workloads.machines import USABLE_VRAM
from medic.workloads.memory_settings import DEEPSPEED, DTYPE, PRECISION, gpus_in
from medic.workloads.setting_changes import TrainingJob

_GB = 2**30
_MODEL_FLAG = r"(base_|pretrained_|hf_)?model(_(name|id|path|name_or_path))?"
_SIZE_IN_NAME = Regex(
    r"(?<![a-z0-9.])(?:(\d{1,3})x)?(\d{1,4}(?:\.\d{1,2})?)b(?![a-z0-9])", re.IGNORECASE
)
_SHARE_OF_EXPERTS = 0.8
"""Experts share their attention layers, so an 8x7B model has about 46 billion parameters."""
_ADAPTER_SHARE = 0.005
_QUANTISED_NAME = Regex(r"(?<![a-z])(awq|gptq|bnb|[48]bit|int[48]|fp[48])(?![a-z])")
_QUANTISED_FLAG = r"load_in_[48]bit|(use_)?(qlora|[48]bit\w*)|quantiz\w+|bits"
_LORA_FLAG = r"(\w+_)?(q?lora|peft)(_\w+)?|adapter"
_LOW_STATE_OPTIMIZER = Regex(r"adafactor|sgd|paged|galore|lomo|apollo")
_SHARDING_FLAG = rf"{DEEPSPEED}|(use_)?fsdp\w*|zero_stage|strategy|device_map|\w*offload\w*"
_ZERO_STAGE = Regex(r"""(?:"stage" *: *|(?<![a-z])(?:zero|stage|z)[-_]?)([0-3])(?![0-9])""")


@dataclass(frozen=True)
class ModelSize:
    parameters: float
    trainable: float
    weight_bytes: float
    training_bytes: float
    """The gradient and the optimizer's state, for each trainable parameter."""
    is_quantised: bool
    is_counted: bool
    """Whether the log gives the number of trainable parameters."""
    may_be_half: bool
    """Whether the weights are counted in fp32 only because nothing shows their type."""
    is_assumed_full: bool
    """Whether nothing shows how much of the model is trained, so that all of it is counted."""
    gpus: int
    vram_gb: float
    weight_shards: int
    """How many GPUs share one copy of the weights. `state_shards` is for all the rest."""
    state_shards: int
    may_keep_less: bool
    """Whether a file may move part of the model to RAM or to other GPUs."""

    @property
    def is_full(self) -> bool:
        return self.trainable > self.parameters / 2

    @property
    def weights_gb(self) -> float:
        return self.parameters * self.weight_bytes / _GB

    @property
    def total_gb(self) -> float:
        return self.weights_gb + self.trainable * self.training_bytes / _GB

    @property
    def per_gpu_gb(self) -> float:
        rest = self.total_gb - self.weights_gb
        return self.weights_gb / self.weight_shards + rest / self.state_shards

    @property
    def fits(self) -> bool:
        return self.per_gpu_gb <= self.vram_gb * USABLE_VRAM

    @property
    def least_vram_gb(self) -> float:
        """The smallest GPU that could do. It counts only what the job is known to keep there."""
        if self.may_keep_less:
            return 0
        if not self.is_assumed_full:
            return self.per_gpu_gb / USABLE_VRAM
        return self.parameters * min(self.weight_bytes, 2) / _GB / self.weight_shards / USABLE_VRAM

    @property
    def least_vram_if_half_gb(self) -> float:
        return self.least_vram_gb / (2 if self.may_be_half and not self.is_assumed_full else 1)

    def with_lora(self, weight_bytes: float) -> "ModelSize":
        trainable = self.parameters * _ADAPTER_SHARE
        return replace(self, trainable=trainable, weight_bytes=weight_bytes, training_bytes=12)


def cannot_fit(job: TrainingJob) -> bool:
    """Whether the model is too large for the job's GPUs, whatever the batch."""
    size = model_size(job)
    # A size from the model's name may count layers that the program freezes.
    return bool(size and size.least_vram_if_half_gb > size.vram_gb * (1 if size.is_counted else 2))


def is_sharded(job: TrainingJob) -> bool:
    return _sharding(job)[0] > 0


def is_quantised(job: TrainingJob) -> bool:
    is_named = any(map(_QUANTISED_NAME.search, _model_names(job)))
    return is_named or job.program.shows(Clue.QUANTISED) or _is_on(job, _QUANTISED_FLAG)


def model_size(job: TrainingJob) -> ModelSize | None:
    """Returns None if the size is not known, or if the job got further than that size allows."""
    program, gpus, names = job.program, gpus_in(job), _model_names(job)
    by_name = max(map(_parameters_in, names), default=0)
    parameters = program.parameters or max(by_name, program.trainable_parameters or 0)
    if not (parameters and gpus):
        return None
    quantised = is_quantised(job)
    is_lora = quantised or has_lora(job)
    trainable = program.trainable_parameters or parameters * (_ADAPTER_SHARE if is_lora else 1)
    is_full, count = trainable > parameters / 2, sum(each.number for each, _ in gpus)
    stage, may_offload = _sharding(job)
    # A config file may shard the model without any sign of that.
    is_unseen = not stage and job.flags.has_unseen_settings and count > 1
    # DeepSpeed and FSDP keep a copy in fp32 of what they train.
    width = 2 if _has_half_weights(job) and is_full and not stage else 4
    weight_bytes = width if is_full else 0.5 if quantised else 4 if _has_fp32(job) else 2
    flags_show_all = job.flags.has_trainer_flags and not job.flags.has_config_file
    size = ModelSize(
        parameters=parameters,
        trainable=trainable,
        # With DeepSpeed, only the copy in 16 bits is on every GPU.
        weight_bytes=2 if is_full and stage else weight_bytes,
        training_bytes=width + _optimizer_bytes(job, width) + 2 * bool(is_full and stage),
        is_quantised=quantised,
        is_counted=bool(program.trainable_parameters),
        may_be_half=is_full and width == 4 and not (stage or _has_fp32(job)),
        is_assumed_full=is_full and not (program.trainable_parameters or flags_show_all),
        gpus=count,
        vram_gb=min(each.vram_gb for _, each in gpus),
        weight_shards=count if stage == 3 else 1,
        state_shards=count if stage else 1,
        may_keep_less=may_offload or is_unseen,
    )
    return None if _is_disproved(size, job) else size


def _is_disproved(size: ModelSize, job: TrainingJob) -> bool:
    """The program may quantise or freeze the model in its code, where the bot cannot see it."""
    if job.program.shows(Clue.HAS_TRAINED):
        return size.per_gpu_gb > size.vram_gb
    if job.diagnosis.stage is Stage.LOADING:
        return False
    torch = torch_memory(job.diagnosis.evidence)
    held_gb = torch.allocated if torch else size.vram_gb
    least_gb = size.parameters * min(size.weight_bytes, 2) / _GB / size.weight_shards
    return least_gb * USABLE_VRAM > held_gb


def _model_names(job: TrainingJob) -> list[str]:
    paths = [each.value for each in job.flags.named(_MODEL_FLAG)] or [job.program.model_name]
    return [each.lower() for each in paths]


def _parameters_in(path: str) -> float:
    """Reads a name like `Llama-3.1-8B`. In a path, the last folder that has a size counts."""
    sizes = filter(None, map(_SIZE_IN_NAME.search, reversed(path.split("/"))))
    if not (size := next(sizes, None)):
        return 0
    return float(size[2]) * 1e9 * (int(size[1]) * _SHARE_OF_EXPERTS if size[1] else 1)


def has_lora(job: TrainingJob) -> bool:
    if job.program.shows(Clue.LORA, Clue.UNSLOTH):
        return True
    if methods := job.flags.named("(finetuning|train|tuner|sft)_type"):
        return any(each.value != "full" for each in methods)
    if switches := job.flags.named("(use|enable)_(lora|peft)"):
        return any(each.is_on for each in switches)
    named = any("lora" in word.lower() for pool in job.flags.pools for word in pool.argv)
    return named or _is_on(job, _LORA_FLAG)


def _has_half_weights(job: TrainingJob) -> bool:
    """Mixed precision alone leaves the weights in fp32."""
    return (
        job.program.shows(Clue.HALF_WEIGHTS)
        or _is_on(job, "pure_bf16")
        or any(re.search("16|half|auto", each.value) for each in job.flags.named(DTYPE))
        or any(each.value.endswith("16-true") for each in job.flags.named(PRECISION))
    )


def _has_fp32(job: TrainingJob) -> bool:
    return any("32" in each.value for each in job.flags.named(DTYPE))


def _optimizer_bytes(job: TrainingJob, width: int) -> int:
    name = " ".join(each.value.lower() for each in job.flags.named("optim(izer)?"))
    return 0 if _LOW_STATE_OPTIMIZER.search(name) else 2 if "bit" in name else 2 * width


def _sharding(job: TrainingJob) -> tuple[int, bool]:
    """Returns the ZeRO stage or its like in FSDP, and whether some of the model may be in RAM."""
    flags = job.flags.named(_SHARDING_FLAG)
    text = " ".join(f"{each.name} {each.value}" for each in flags if each.is_on).lower()
    is_deepspeed = "deepspeed" in text or "ds_config" in text or job.program.shows(Clue.DEEPSPEED)
    is_fsdp = "fsdp" in text or "device_map" in text or job.program.shows(Clue.FSDP)
    # A file may turn offloading on, and its name may not say so.
    may_offload = "offload" in text or (is_deepspeed and "{" not in text)
    if named := _ZERO_STAGE.search(text.replace("zero_stage ", "stage")):
        return int(named[1]), may_offload
    if is_fsdp and "shard_grad_op" in text:
        return 2, may_offload
    return 3 if is_deepspeed or is_fsdp else 0, may_offload


def _is_on(job: TrainingJob, names: str) -> bool:
    return any(each.is_on for each in job.flags.named(names))
