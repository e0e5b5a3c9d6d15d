"""Follows a training's loss, to tell whether it was still NaN when the log ended.

A program seldom stops for a NaN: its progress bar goes on, and it reports that it has finished.
So only a later loss that is a number shows that it recovered.
"""

from collections import deque
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from medic.diagnosis.logs.findings import LogFinding
from medic.diagnosis.logs.lines import SplitLine
from medic.diagnosis.logs.routine_findings import finding_of
from medic.diagnosis.logs.signature import Signature, SignatureRole
from medic.model.diagnosis import Cause, Confidence
from medic.model.patterns import Regex

NAN_LOSS = Signature(
    name="nan-loss",
    role=SignatureRole.FOLLOW_ON,
    cause=Cause.NUMERICAL,
    confidence=Confidence.MEDIUM,
    match=("nan",),
)
_OVERFLOWS = 5
"""Loss scaling skips a step whose gradients overflow, so fewer such lines in a row are normal."""
_CHARS_READ, _NAME_ROOM = 2000, 30

_METRIC = Regex(
    r"(loss(?:es)?(?:[_/]\w{1,30})?|cost|ppl|perplexity|mse|mae|l[12]|learn|grad.?norm|gnorm)"
    r"""['"]?(?:\s{0,9}[:=]\s{0,9}|\s{1,9})(?:\w{0,12}[(\[]){0,2}['"]?[+-]?"""
    r"(nan\b|inf\b|\d{1,40}(?:\.\d{1,40})?)"
)
_MAY_BE_NAN = Regex(
    r"(?:oss[\w/]{0,30}|ost|ppl|ity|mse|mae|l\d|earn|orm|G)\W{1,12}(?:\w{1,12}[(\[]{1,2})?"
    r"(?:nan|NaN|inf)\b"
)
"""This is much quicker than reading every metric, and most lines with "info" or a NaN fail it."""
_WORD_BEFORE = Regex(r"(?:\b(?:best|min\w*|lowest) )?(?:\b[a-z][\w/'.-]* )?[\w/.-]*$")
_SETTING = Regex(r"best|\b(?:min|max)|lowest|clip|scale|weight|coef|thresh|target")
_HELD_OUT = Regex(r"(?<![a-z])(?:val|valid\w*|eval\w*|test|dev)(?![a-z])")
_MAIN = Regex(
    r"(?:^|train\w*|total|avg|average|mean|batch|step|epoch|running|lm)[\W_]*(?:loss|cost)"
    r"(?:_step)?$"
)
_MAY_BE_INFINITE = ("cost", "ppl", "perplexity")
_TABLE_ROW = Regex(r"\d/\d+ +[\d.]+g +(nan|\d)")
"""Ultralytics prints the epoch, the GPU memory in use and then the losses, with no names."""
_SUMMARY = Regex(r"train_loss +=|wandb:")
_SUMMARY_LINES = 2
"""The loss in a final summary may be a mean that leaves out every NaN, as the Trainer's is."""


class _Value(Enum):
    NUMBER = auto()
    ZERO = auto()
    NAN = auto()


class _Reading(NamedTuple):
    """What one line shows. A field is None if the line does not give it."""

    training: _Value | None
    held_out: _Value | None
    gradients: _Value | None
    is_part: bool = False
    """Whether `training` comes only from terms of the loss, such as `kl_loss`."""


class Losses:
    def __init__(self) -> None:
        self._training: LogFinding | None = None
        """The first NaN since the last loss that was a number. The next two are alike."""
        self._held_out: LogFinding | None = None
        self._gradients: LogFinding | None = None
        self._has_nan = False
        self._earlier: deque[str] = deque(maxlen=5)
        """The last lines with a loss. They are parsed only once there is a NaN."""
        self._summary_lines = 0
        """How many more losses may belong to the summary of a training that has finished."""
        self.evaluated_well = False
        """Whether an evaluation after the last NaN gave a number, so that the weights are sound."""

    @property
    def finding(self) -> LogFinding | None:
        lasted = (
            self._gradients if self._gradients and self._gradients.count >= _OVERFLOWS else None
        )
        return self._training or self._held_out or lasted

    def add(self, finding: LogFinding) -> None:
        """Takes a line that reports a NaN loss, or that the program stops because of one."""
        is_metric = finding.role is SignatureRole.FOLLOW_ON and not finding.raised
        if is_metric and not self._training and self._is_side_term(finding.text):
            return
        self._training = _counted(self._training, finding)
        self._has_nan, self.evaluated_well = True, False

    def finished(self) -> None:
        self._summary_lines = _SUMMARY_LINES

    def read(self, line: SplitLine, order: int) -> None:
        """Takes any other line that may show a loss."""
        text = line.message
        if self._has_nan or line.template[_may_show_nan]:
            self._judge(_reading(text), line, order)
        else:
            self._summary_lines = 0
        if "oss" in text:
            self._earlier.append(text[:_CHARS_READ])

    def _judge(self, reading: _Reading, line: SplitLine, order: int) -> None:
        training, held_out, gradients, _ = reading
        if training is _Value.NUMBER and self._summary_lines:
            self._summary_lines -= 1
        elif training is _Value.NUMBER:
            self._training = self._held_out = None
        elif training is _Value.NAN:
            self.add(finding_of(NAN_LOSS, line, order))
        if gradients is _Value.NAN:
            doubtful = NAN_LOSS.but(confidence=Confidence.LOW)
            self._gradients = _counted(self._gradients, finding_of(doubtful, line, order))
            self.evaluated_well = False
        elif gradients:
            self._gradients = None
        if held_out is _Value.NAN and training is not _Value.NUMBER and not self._trains_well():
            self._held_out = _counted(self._held_out, finding_of(NAN_LOSS, line, order))
            self.evaluated_well = False
        elif held_out is _Value.NUMBER and not training:
            # Beside the training loss, it may be left from the evaluation before.
            self._held_out, self.evaluated_well = None, True
        self._has_nan = bool(self._training or self._held_out or self._gradients)

    def _is_side_term(self, line: str) -> bool:
        wholes = (e.training for e in map(_reading, reversed(self._earlier)) if not e.is_part)
        return _reading(line).is_part and next(filter(None, wholes), None) is _Value.NUMBER

    def _trains_well(self) -> bool:
        readings = (_reading(each).training for each in reversed(self._earlier))
        return next(filter(None, readings), None) is _Value.NUMBER


def _may_show_nan(text: str) -> bool:
    has_word = "nan" in text or "NaN" in text or "inf" in text
    return has_word and bool(_MAY_BE_NAN.search(text, 0, _CHARS_READ))


def _counted(first: LogFinding | None, finding: LogFinding) -> LogFinding:
    if first is None:
        # Any later failure is a better explanation of why a job failed.
        return replace(finding, signature=finding.signature.but(role=SignatureRole.FOLLOW_ON))
    first.count += 1
    return first


def _reading(line: str) -> _Reading:
    text = line[:_CHARS_READ].lower()
    if "[00:00<?" in text:
        return _Reading(None, None, None)  # Older releases of Lightning start their bar with a NaN.
    main, parts, held_out, gradients = (list[_Value]() for _ in range(4))
    for found in () if _SUMMARY.match(text) else _METRIC.finditer(text):
        before = _WORD_BEFORE.search(text[max(0, found.start() - _NAME_ROOM) : found.start()])
        name = (before[0] if before else "") + found[1]
        if _SETTING.search(name) or (found[2] == "inf" and found[1] in _MAY_BE_INFINITE):
            continue
        if "norm" in found[1]:
            gradients.append(_value(found[2]))
        elif _HELD_OUT.search(name):
            held_out.append(_value(found[2]))
        else:
            (main if _MAIN.search(name) else parts).append(_value(found[2]))
    if row := "g " in text and _TABLE_ROW.search(text):
        main.append(_Value.NAN if row[1] == "nan" else _Value.NUMBER)
    training, norm = _best(main or parts), _best(gradients)
    # The Trainer prints a NaN loss as 0. Some losses really are 0, but then so are their gradients.
    if training is _Value.ZERO and norm:
        training = _Value.NAN if norm is _Value.NAN else _Value.NUMBER
    elif training is _Value.ZERO and "'loss'" not in text:
        training = _Value.NUMBER
    return _Reading(training, _best(held_out), norm, is_part=bool(parts and not main))


def _value(text: str) -> _Value:
    return _Value.NAN if text.isalpha() else _Value.NUMBER if float(text) else _Value.ZERO


def _best(values: list[_Value]) -> _Value | None:
    """One NaN among several metrics is usually a term that had no samples."""
    return next((each for each in (_Value.NUMBER, _Value.NAN, _Value.ZERO) if each in values), None)
