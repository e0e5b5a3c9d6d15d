"""Reads how a program trains from its traceback's frames, and from what it printed at its start."""

from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import chain
from typing import Any

from medic.diagnosis.logs.lines import SERVICE
from medic.model.advice import Fact
from medic.model.evidence import LogLine
from medic.model.patterns import Regex
from medic.model.program import Clue, Program

_CHARS_READ = 500_000
_CHARS_OF_AN_ENTRY = 20_000
_CHARS_AT_ONCE = 4000
"""One search of many lines is much faster than a search of each."""

_IN_FRAME = {
    Clue.CHECKPOINTING: r"/torch/utils/checkpoint\.py|/checkpoint_wrapper\.py"
    r"|/activation_checkpoint|/gradient_checkpointing\.py",
    Clue.AUTOCAST: r"/amp/autocast_mode\.py|/plugins/precision/(amp|native_amp|half)\.py",
    Clue.FP16: r"/grad_scaler\.py|/loss_scaler\.py update_scale$",
    Clue.BF16: r"/bf16_optimizer\.py",
    Clue.LORA: r"/peft/",
    Clue.QUANTISED: r"/bitsandbytes/(nn|autograd)/|/quantizers/",
    Clue.FSDP: r"/distributed/(_composable/)?fsdp/",
    Clue.DEEPSPEED: r"/deepspeed/runtime/",
    Clue.TRL: r"/trl/",
    Clue.UNSLOTH: r"/unsloth",
    Clue.HUGGING_FACE_MODEL: r"/transformers/(models|loss)/|/transformers_modules/",
    Clue.PYTORCH: r"/torch/",
    Clue.KERAS: r"/(tf_)?keras/",
    Clue.FORWARD_PASS: r"/nn/modules/module\.py _call_impl$",
    Clue.LAYER: r"/transformers/modeling_layers\.py (__call__|forward_with_checkpointing)$",
    # Lightning runs the whole training step inside the optimizer's `step`, so that proves nothing.
    Clue.OPTIMIZER_STEP: r"/optim/\S+ (_init_group|init_state|_(multi|single)_tensor_\w+)$"
    r"|/deepspeed/\S+ (initialize_optimizer_states|_optimizer_step)$",
    Clue.JOINING_PREDICTIONS: r"/trainer_pt_utils\.py nested_concat$",
    Clue.LOADER_WORKER: r"/data/_utils/(worker|signal_handling)\.py|/dataloader\.py _try_get_data$"
    r"|/torch/multiprocessing/reductions\.py",
    Clue.MERGING: r"/pandas/core/reshape/merge\.py",
    Clue.DENSIFYING: r"/scipy/sparse/\S+ to(array|dense)$|/pandas/core/reshape/\S+ get_dummies$",
    Clue.MODEL_SERVER: r"/(vllm|sglang|text_generation_server)/",
}
"""Patterns for a library's path, a space and the function's name."""
_FRAME_PATTERNS = {clue: Regex(pattern) for clue, pattern in _IN_FRAME.items()}

_IS_TRUE = r"""['"]? ?[=:] ?['"]?[Tt]rue"""
_IN_LOG = {
    Clue.CHECKPOINTING: rf"(?:gradient|activation)_checkpointing{_IS_TRUE}"
    r"|(?:radient|ctivation) checkpointing (?:is )?enabled"
    r"|is incompatible with (?:gradient|activation) checkpointing",
    Clue.CHECKPOINTING_OFF: r"""gradient_checkpointing['"]? ?[=:] ?['"]?[Ff]alse""",
    Clue.AUTOCAST: r"Using (?:auto|amp|cuda_amp) half precision backend",
    Clue.FP16: rf"\bfp16{_IS_TRUE}|Using 16bit |Mixed precision type: fp16"
    r"|Attempted loss scale|loss scale already at minimum|Minimum loss scale reached",
    Clue.BF16: rf"\bbf16{_IS_TRUE}|Using bfloat16 |Mixed precision type: bf16",
    Clue.HALF_WEIGHTS: r"(?:under default dtype |Will use (?:torch_)?dtype=)torch\.b?float16",
    Clue.QUANTISED: rf"load_in_[48]bit{_IS_TRUE}|Quantizing model to"
    r"""|\bquantization['"]?[=:] ?['"]?(?:[a-mo-z]|n[^u])""",
    Clue.LORA: rf"Fine-tuning method: [LD]oRA|use_peft{_IS_TRUE}",
    Clue.NO_BATCH_FITS: r"No executable batch size found",
    Clue.LOADER_WORKER: r"DataLoader worker|bus error encountered in worker|</torch_\d",
    Clue.CLIPPING: r"""(?:max_grad_norm|gradient_clipping)['"]? ?[=:] ?0?\.?0*[1-9]""",
    Clue.FP8_CACHE: r"""kv_cache_dtype['"]?[=:] ?['"]?fp8""",
    Clue.NCCL_DEBUG: r"(?m) NCCL INFO |(?:^|export )NCCL_DEBUG=INFO",
    Clue.MODEL_SERVER: r"vLLM API server|tritonserver|tensorflow_serving|org\.pytorch\.serve",
}

_COUNT = r"(\d[\d,]{0,18}(?:\.\d{1,6})?(?: ?[KMB]\b)?)"
_ALL = Regex(rf"(?:all|Total) params: {_COUNT}|(?<![\d.,]){_COUNT} {{1,12}}Total params")
_TRAINABLE = Regex(
    rf"(?:(?<!-)[Tt]rainable params: |Number of trainable parameters = ){_COUNT}"
    rf"|(?<![\d.,]){_COUNT} {{1,12}}Trainable params"
)
_MODEL = Regex(r"loading weights file [^\n]{0,300}?models--[\w.-]{1,100}?--([\w.-]{1,100})")
_WORKERS = Regex(r"This DataLoader will create (\d{1,4}) worker processes")
_BATCH = Regex(r"""(?:Instantaneous batch size per device =|"micro_batch_size":) (\d{1,6})\b""")
_VALUES = {
    _ALL: "l params",
    _TRAINABLE: "rainable param",
    _MODEL: "loading weights file",
    _WORKERS: "DataLoader will",
    _BATCH: "batch size per device|micro_batch_size",
}
"""Python's patterns are slow, so each is tried only on text that has these words."""
_VARIABLE = (
    rb"""(?m)(?:^[+ ]{0,4}(?:export )?|['"]|INFO )([A-Z][A-Z0-9_]{3,50})"""
    rb"""(?:=|['"]: ['"]| set by environment to )(?:[A-Za-z1-9_^=]|0\w)"""
)
"""Errors suggest variables too, but in the middle of a sentence."""
_VARIABLES_KEPT = 500


_TRAINER_LOSS, _TRAINER_NORM = r"\{'loss': ", "'grad_norm': "
_SEARCHED = (*_IN_LOG.values(), *_VALUES.values(), _VARIABLE, _TRAINER_LOSS, _TRAINER_NORM)


@cache
def _patterns() -> tuple[Any, Any]:
    """Returns a set that finds all of `_SEARCHED` in one pass, and the pattern for variables."""
    import re2

    searched = re2.Set.SearchSet()
    for pattern in _SEARCHED:
        searched.Add(pattern)
    searched.Compile()
    return searched, re2.compile(_VARIABLE)


@lru_cache(maxsize=1024)
def clues_in_frame(path: str, function: str | None) -> frozenset[Clue]:
    frame = f"{path} {function}"
    return frozenset(clue for clue, pattern in _FRAME_PATTERNS.items() if pattern.search(frame))


class LogStart:
    """Passes a log on, and reads its first lines, where programs print their settings."""

    def __init__(self, log: Iterable[LogLine]) -> None:
        self._log = iter(log)
        self._clues: set[Clue] = set()
        self._values: dict[Regex, str] = {}
        self._has_trained = self._has_lines = False
        self._variables: set[str] = set()

    def __iter__(self) -> Iterator[LogLine]:
        return chain(self._reading(), self._log)

    def _reading(self) -> Iterator[LogLine]:
        room, unread = _CHARS_READ, ""
        for line in self._log:
            unread += line.text[:_CHARS_OF_AN_ENTRY] + "\n"
            if not self._has_lines:
                self._has_lines = bool(line.replica != SERVICE and line.text.strip())
            yield line
            if len(unread) > _CHARS_AT_ONCE:
                self._read(unread)
                room, unread = room - len(unread), ""
                if room <= 0:
                    return
        self._read(unread)

    def _read(self, text: str) -> None:
        searched, variable = _patterns()
        encoded = text.encode(errors="replace")
        shown = {_SEARCHED[at] for at in searched.Match(encoded) or ()}
        self._has_trained |= _TRAINER_LOSS in shown
        if _TRAINER_NORM in shown:
            self._clues.add(Clue.CLIPPING)  # Trainer reports the norm that its clipping measures.
        self._clues.update(clue for clue, pattern in _IN_LOG.items() if pattern in shown)
        if _VARIABLE in shown and len(self._variables) < _VARIABLES_KEPT:
            self._variables.update(map(bytes.decode, variable.findall(encoded)))
        for pattern, words in _VALUES.items():
            for found in pattern.finditer(text) if words in shown else ():
                self._values[pattern] = next(filter(None, found.groups()))

    def conditions(self) -> set[str]:
        """Returns what the lines show, as the conditions of tips name it."""
        has_log = [Fact.HAS_LOG] if self._has_lines else []
        return {*self._clues, *has_log, *(f"set {name}" for name in self._variables)}

    def added_to(self, program: Program, evidence: Iterable[str]) -> Program:
        self._read("\n".join(evidence))
        return program.but(
            clues=program.clues
            | self._clues
            | ({Clue.HAS_TRAINED} if self._has_trained else set()),
            parameters=_number(self._values.get(_ALL)),
            trainable_parameters=_number(self._values.get(_TRAINABLE)),
            model_name=self._values.get(_MODEL, ""),
            workers=_number(self._values.get(_WORKERS)),
            batch_size=_number(self._values.get(_BATCH)),
        )


def _number(text: str | None) -> int | None:
    """Reads a count like `1,100,048,384`, or like Lightning's `1.1 B`."""
    if text is None:
        return None
    return int(float(text.replace(",", "").rstrip("KMB ")) * 1000 ** ("KMB".find(text[-1]) + 1))
