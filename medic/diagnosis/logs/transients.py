"""Decides whether a failure is one that passes by itself, and finds where the training stopped."""

import re
from collections.abc import Iterable, Sequence
from itertools import tee

from medic.diagnosis.logs.counters import Style, counter_in
from medic.diagnosis.logs.findings import LogFinding
from medic.diagnosis.logs.matcher import is_in_any

START_UP_HOURS = 2
"""A job that ran for longer had got past its start, even if its log shows no training step."""
_FIRST_STEPS = 2
"""Ranks that disagree about the model or the data already hang in the first steps."""
_FIRST_COLLECTIVES = 100
_COLLECTIVE = re.compile(r"\bSeqNum=(\d{1,12})")


def is_transient(findings: Sequence[LogFinding], steps: Sequence[str], hours: float) -> bool:
    """`findings` support the cause, best first, and `steps` are the last lines of progress."""
    if not (findings and findings[0].signature.transient) or any(each.lasts for each in findings):
        return False
    marked = [(mark, each.text) for each in findings if (mark := each.signature.transient)]
    return any(
        (not mark.only or is_in_any(mark.only, [text]))
        and (not mark.after_progress or made_progress(findings, steps, hours))
        for mark, text in marked
    )


def made_progress(findings: Iterable[LogFinding], steps: Sequence[str], hours: float) -> bool:
    # NCCL numbers the collectives of each group, and its error may push all steps out of the log.
    collectives = [int(n) for each in findings for n in _COLLECTIVE.findall(each.text)]
    counters = filter(None, map(counter_in, steps))
    if any(
        (each.step or 0) > _FIRST_STEPS or (each.epoch or 0) > (each.style is not Style.TRAINER)
        for each in counters
        if each.style is not Style.BARE_BAR  # A bar with no label may be that of any loop.
    ):
        return True
    if collectives:
        return max(collectives) >= _FIRST_COLLECTIVES
    return hours >= START_UP_HOURS or sum("loss" in line for line in steps) > _FIRST_STEPS


def last_position(steps: Sequence[str]) -> str:
    """Returns words like `step 40 in epoch 2`, or nothing if the log counts only whole epochs."""
    for_step, for_epoch = tee(filter(None, map(counter_in, reversed(steps))))
    step = next((each.step for each in for_step if each.step), None)
    epoch = next((each for each in for_epoch if each.epoch is not None), None)
    if step:
        return f"step {step:,}" + (f" in epoch {epoch.epoch:g}" if epoch else "")
    return f"epoch {epoch.epoch:g}" if epoch and epoch.style is Style.TRAINER else ""
