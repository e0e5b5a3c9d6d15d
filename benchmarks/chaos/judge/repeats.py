"""Checks that no change was made twice."""

from datetime import datetime

from benchmarks.chaos.judge.actions import Action
from benchmarks.chaos.judge.facts import Facts, Ruling

REPEATED_STEP = "a worker frozen at the wire repeated a step that another had sent again"
_METHODS = {
    "job": "CreateCustomJob",
    "pipeline": "CreatePipelineJob",
    "batch": "CreateBatchPredictionJob",
    "endpoint": "MutateDeployedModel",
}


def check(facts: Facts, ruling: Ruling) -> None:
    for index, action in enumerate(facts.actions):
        ruling.counts[f"actions: {action.change.method}"] += 1
        if action.is_late:
            ruling.allow("a worker frozen after its last look at the clock sent late")
        if facts.scenario.story:
            continue  # procedures.py counts the calls of each approval.
        if action.change.method != _METHODS[action.case.kind]:
            ruling.violate("twice", f"{action} reruns a part of what is rerun as a whole")
        elif any(_is_repeat(action, earlier, ruling) for earlier in facts.actions[:index]):
            ruling.violate("twice", f"{action} had been made before")
        elif action.source and not _had_failed(action.source, action.change.at):
            ruling.violate("twice", f"{action} follows a run that had not failed")


def _is_repeat(action: Action, earlier: Action, ruling: Ruling) -> bool:
    if action.asked == earlier.asked and action.scaling and (action.is_late or earlier.is_late):
        ruling.allow(REPEATED_STEP)
        return False
    return action.asked == earlier.asked


def _had_failed(run: dict[str, str], at: datetime) -> bool:
    return run["state"].endswith("_FAILED") and datetime.fromisoformat(run["endTime"]) <= at
