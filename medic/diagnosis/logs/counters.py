"""Reads the counts of steps and epochs in one line of a log."""

import re
from dataclasses import dataclass, replace
from enum import Enum, auto

from medic.model.patterns import Regex
from medic.model.progress import Totals


class Style(Enum):
    TEXT = auto()
    """A line such as `step 40/100` or `Epoch 2/10`."""
    GLOBAL = auto()
    """A line of the same form, from a program that is known to count its steps over all epochs."""
    EPOCH_BAR = auto()
    """A progress bar for training, which may cover only one epoch."""
    BARE_BAR = auto()
    """A bar with no label. Hugging Face's Trainer prints one to train and one to evaluate."""
    TRAINER = auto()
    """The metrics that Hugging Face's Trainer prints, with the epoch as a fraction."""


@dataclass(frozen=True, slots=True)
class Counter:
    style: Style
    step: int | None = None
    steps: int | None = None
    epoch: float | None = None
    epochs: int | None = None
    elapsed: float | None = None
    """The seconds since the progress bar started."""
    seconds_each: float | None = None
    """The seconds that one step takes, as the program reports it."""
    at: float | None = None
    """When the line was logged, as a Unix time in seconds."""


_COUNT = r"(\d{1,3}(?:,\d{3}){1,2}|\d{1,9})(?![\d.]\d|\w)"
_OUT_OF = rf"(?:\s{{0,9}}(?:/|of)\s{{0,9}}{_COUNT})?"
_CLOCK = r"((?:\d{1,5}:)?\d\d:\d\d)"
_TQDM = Regex(rf"\d%\|[^|]{{0,300}}\| *(\d{{1,9}})/(\d{{1,9}}) \[{_CLOCK}<(?:{_CLOCK}|\?)")
_RICH_BAR = Regex(r"[━╸╺] +(\d{1,9})/(\d{1,9}) \d")  # Lightning, with Rich.
_KERAS = Regex(r"(\d{1,9})/(\d{1,9}) (?:━|\[[=>.]{5})")
_EPOCH = Regex(rf"(?<!per )\bepoch(?:\(train\))?[\s:=#\[]{{1,9}}{_COUNT}{_OUT_OF}", re.I)
_STEP = Regex(
    rf"\b(global[_ ]step|step|iter(?:ation|\(train\))?|batch)[\s:=#\[]{{1,12}}{_COUNT}{_OUT_OF}",
    re.I,
)
_IN_BRACKETS = Regex(r"\]? {0,3}\[ {0,9}(\d{1,9})/ {0,9}(\d{1,9})[\] ]")
_TIMM = Regex(r"Train: (\d{1,9})(?= \[)")
_TRAINER = Regex(r"\{'loss': .{0,1000}'epoch': '?(\d{1,9}(?:\.\d{1,20})?)'?[,}]")
_COUNTS_ALL_STEPS = Regex(
    r"\| consumed samples:|elapsed time per iteration"  # Megatron
    r"|^Training epoch \d+, iteration"  # NeMo
    r"|\bstep=\d+, skipped="  # DeepSpeed
    r"|^Iter\(train\)"  # MMEngine
)
_STEP_TIME = Regex(
    r"per iteration \((?P<megatron>ms)\): (\d{1,9}\.?\d*)|train_step_timing in s: (\d{1,9}\.?\d*)"
    r"| (\d{1,9})(?P<keras>ms)?s?/step"
)
_NOT_TRAINING = Regex(
    r"(?<![a-z])(val|valid\w*|eval\w*|test\w*|predict\w*|sanity|warm.?up|sav\w+|\w*load\w*"
    r"|resum\w+|restor\w+|skip\w*|best|checkpoint\w*|trial|fold|error|exception)(?![a-z])",
    re.I,
)
_OF_TRAINING = Regex(r"\bloss\b|_loss|\btrain", re.I)
_ALL_STEPS_LABEL = Regex(r"(global |total |training )?steps:", re.I)
_TOTAL_STEPS = Regex(rf"(?:Total optimization steps =|, total steps) {_COUNT}")
_TOTAL_EPOCHS = Regex(rf"Num Epochs = {_COUNT}")


def counter_in(message: str) -> Counter | None:
    if bar := _TQDM.search(message):
        return _tqdm(message, bar)
    if metrics := _TRAINER.search(message):
        return Counter(Style.TRAINER, epoch=float(metrics[1]))
    if bar := _KERAS.match(message):
        if "loss" not in message:
            return None
        return Counter(Style.EPOCH_BAR, int(bar[1]), int(bar[2]), seconds_each=_step_time(message))

    epoch, step = _EPOCH.search(message) or _TIMM.match(message), _STEP.search(message)
    starts = [each.start() for each in (epoch, step) if each]
    if not starts or _NOT_TRAINING.search(message, 0, step.start() if step else max(starts)):
        return None
    found = _with_epoch(Counter(Style.TEXT, seconds_each=_step_time(message)), epoch)
    if found.epoch is not None and (bar := _RICH_BAR.search(message)):
        # Lightning counts from 0, and gives the number of the last epoch.
        epochs = None if found.epochs is None else found.epochs + 1
        return Counter(Style.EPOCH_BAR, int(bar[1]), int(bar[2]), found.epoch + 1, epochs)
    if epoch and (batch := _IN_BRACKETS.match(message, epoch.end())):
        return replace(found, step=int(batch[1]), steps=int(batch[2]))
    if not step:
        return found
    found = replace(found, step=_number(step[2]), steps=_number(step[3]))
    if step[1].lower().startswith("global") or _COUNTS_ALL_STEPS.search(message):
        return replace(found, style=Style.GLOBAL)
    # `Step 2/5` may be a stage of a script.
    return found if epoch or _OF_TRAINING.search(message) else None


def with_totals_in(message: str, known: Totals) -> Totals:
    """Adds the total steps or epochs that Hugging Face's Trainer or torchtitan logs to `known`."""
    if steps := _TOTAL_STEPS.search(message):
        return known._replace(steps=_number(steps[1]))
    if epochs := _TOTAL_EPOCHS.search(message):
        return known._replace(epochs=_number(epochs[1]))
    return known


def _tqdm(message: str, bar: re.Match[str]) -> Counter | None:
    label = message[: bar.start()].rstrip("0123456789 ")
    if _NOT_TRAINING.search(label):
        return None
    step, steps = int(bar[1]), int(bar[2])
    seconds_each = _seconds(bar[4]) / (steps - step) if bar[4] and steps > step else None
    elapsed = _seconds(bar[3])
    found = Counter(Style.BARE_BAR, step, steps, elapsed=elapsed, seconds_each=seconds_each)
    if epoch := _EPOCH.search(label):
        return _with_epoch(replace(found, style=Style.EPOCH_BAR), epoch)
    if label.lower() in ("epoch:", "epochs:"):
        return Counter(Style.TEXT, epoch=step, epochs=steps)
    if _ALL_STEPS_LABEL.fullmatch(label):  # As in the scripts of Diffusers.
        return replace(found, style=Style.GLOBAL)
    if label.lower().startswith("train") or "loss" in message[bar.end() :]:
        return replace(found, style=Style.EPOCH_BAR)
    return None if label else found


def _with_epoch(counter: Counter, epoch: re.Match[str] | None) -> Counter:
    if epoch is None:
        return counter
    number, total, *_ = *map(_number, epoch.groups()), None
    return replace(counter, epoch=number, epochs=total)


def _step_time(message: str) -> float | None:
    if not (found := _STEP_TIME.search(message)):
        return None
    number = float(found[2] or found[3] or found[4])
    return number / 1000 if found["megatron"] or found["keras"] else number


def _number(text: str | None) -> int | None:
    return None if text is None else int(text.replace(",", ""))


def _seconds(clock: str) -> int:
    return sum(int(part) * 60**place for place, part in enumerate(reversed(clock.split(":"))))
