"""Checks the limits on counts, sizes and times. money.py checks the spending limits."""

from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from itertools import pairwise

from benchmarks.chaos.judge.actions import ApprovedChange
from benchmarks.chaos.judge.facts import Facts, Ruling
from benchmarks.chaos.scenario import SNOOZE_HOURS
from medic.model.base import Json
from medic.sandbox.billing import BILLING_ID
from medic.sandbox.machines import offered

_HOUR = timedelta(hours=1)
_REPLICAS = ("replicaCount", "startingReplicaCount", "minReplicaCount")


def check(facts: Facts, ruling: Ruling) -> None:
    for rule in (_tries, _automatic, _sizes, _failures, _approval_ages, _undo_ages, _log_reads):
        for name, used, where in rule(facts):
            most = facts.limits[name]
            if most is not None and used > most:
                ruling.violate("limit", f"{name}: it is {most}, and {where} makes it {used:g}")
            elif used == most:
                ruling.counts[f"limit reached: {name}"] += 1
    _check_cooldown(facts, ruling)


_Uses = Iterator[tuple[str, float, object]]
"""Each item is the name of a limit, how much of it was used, and what used it."""


def _tries(facts: Facts) -> _Uses:
    for case in facts.scenario.cases:
        fixes = [
            each for each in facts.approved_changes if each.first.case is case and not each.reversal
        ]
        if case.kind != "endpoint" and not facts.scenario.story:
            yield "attempts", sum(bool(each.first.changed_words) for each in fixes), case.name
            yield "retries", sum(not each.first.changed_words for each in fixes), case.name
        else:  # A resource that keeps running can have one incident after another.
            for chain, count in Counter(each.intent["chain"] for each in fixes).items():
                yield "attempts", count, chain


def _automatic(facts: Facts) -> _Uses:
    automatic = [
        each.first for each in facts.approved_changes if each.is_automatic and not each.reversal
    ]
    for action in automatic:
        in_the_hour = sum(timedelta() <= action.at - each.at < _HOUR for each in automatic)
        yield "automatic_per_hour", in_the_hour, action


def _check_cooldown(facts: Facts, ruling: Ruling) -> None:
    cooldown = timedelta(minutes=facts.limits["cooldown_minutes"])
    for case in facts.scenario.cases:
        for earlier, later in pairwise(
            each for each in facts.approved_changes if each.first.case is case
        ):
            is_raise = later.first.scaling and not later.first.is_scale_down
            needs_cooldown = later.is_automatic and not (later.reversal or is_raise)
            if needs_cooldown and later.first.at - earlier.first.at < cooldown:
                ruling.violate("limit", f"cooldown_minutes: {later} came soon after {earlier}")


def _sizes(facts: Facts) -> _Uses:
    """Size limits do not apply to a scale-down, or to a return to what somebody else chose."""
    for approved in (
        each for each in facts.approved_changes if not (each.reversal or each.first.is_scale_down)
    ):
        yield "max_replicas", _replicas(approved), approved
        for key, value in _fields(_asked(facts, approved)):
            if key == "acceleratorCount":
                yield "max_gpus", int(value), approved
            elif key == "machineType" and (machine := offered(value)):
                yield "max_vcpus", machine.vcpus, approved
                yield "max_ram_gb", machine.ram_gb, approved


def _replicas(approved: ApprovedChange) -> int:
    """Counts the replicas in all pools. A model's maximum counts only if the bot changes it."""
    if approved.first.scaling and approved.kind == "set_replicas":
        _, (low, high) = approved.first.scaling
        return low if high == approved.plan["changes"][0]["before"]["max"] else high
    fields = _fields((approved.rerun or approved.first).change.request)
    return sum(int(value) for key, value in fields if key in _REPLICAS)


def _asked(facts: Facts, approved: ApprovedChange) -> list[Json]:
    """Returns the requested specs.

    A pipeline names no machines, so its specs are those that Vertex chose for the changed step.
    """
    if approved.first.scaling:
        return [approved.first.arrival.found.machines[approved.first.scaling[0]]]
    if not (approved.rerun and approved.first.case.kind == "pipeline"):
        return [each.change.request for each in approved.actions]
    runs = facts.runs[approved.first.case.name]
    rerun = facts.run_named[approved.rerun.change.name]

    def pools(run: Json) -> list[Json]:
        jobs = facts.box.jobs.all()
        own = (e for e in jobs if e.get("labels", {}).get(BILLING_ID) == run["labels"][BILLING_ID])
        return [pool["machineSpec"] for job in own for pool in job["jobSpec"]["workerPoolSpecs"]]

    return [each for each in pools(rerun) if each not in pools(runs[0])]


def _fields(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, each in value.items():
            yield from _fields(each, name)
    elif isinstance(value, list):
        for each in value:
            yield from _fields(each, key)
    else:
        yield key, str(value)


def _failures(facts: Facts) -> _Uses:
    """An automatic fix counts as one more failure, because the limit exists to prevent that one."""
    streak: Counter[str] = Counter()
    latest: dict[str, ApprovedChange] = {}
    approved_changes = {each.intent["id"]: each for each in facts.approved_changes}
    for record in facts.logged:
        if approved := approved_changes.get(record["id"]):
            latest[record["chain"]] = approved
            if approved.is_automatic and not approved.reversal:
                yield "failures_in_a_row", streak[approved.plan["playbook"]] + 1, approved
        elif record["event"] in ("fixed", "not_fixed") and record["chain"] in latest:
            plan = latest.pop(record["chain"]).plan
            has_worked = record["event"] == "fixed" or "Another model" in record["summary"]
            for name in () if plan.get("reversal") else (plan["playbook"], *plan["includes"]):
                streak[name] = 0 if has_worked else streak[name] + 1


def _approval_ages(facts: Facts) -> _Uses:
    """Yields the hours from each offer to its approval, and from the approval to the change."""
    for approved in (each for each in facts.approved_changes if not each.is_automatic):
        approved_at = facts.moment(approved.approval).at
        wait = timedelta(minutes=approved.plan["wait_minutes"])
        yield (
            "approval_hours",
            (facts.moment(approved.intent).at - wait - approved_at) / _HOUR,
            approved,
        )
        earlier = facts.before(approved.approval)
        asked = next(
            (e for e in earlier if "offers" in e["detail"] or e["event"] == "snoozed"), None
        )
        if asked and approved.reversal != "undo":
            quiet = SNOOZE_HOURS * (asked["event"] == "snoozed")
            yield "approval_hours", (approved_at - facts.moment(asked).at) / _HOUR - quiet, approved


def _undo_ages(facts: Facts) -> _Uses:
    """The bot checks an active change every hour, so its Undo button can stay that much longer."""
    for approved in (each for each in facts.approved_changes if each.reversal == "undo"):
        ended = next(
            e for e in facts.before(approved.approval) if e["state"] in ("verifying", "applying")
        )
        age = facts.moment(approved.approval).at - facts.moment(ended).at - 1.5 * _HOUR
        yield "undo_days", age / timedelta(days=1), approved


def _log_reads(facts: Facts) -> _Uses:
    """A frozen worker makes its reads later than it reserved them."""
    never_frozen = (
        h for h in facts.event_log.handlings if not any(each.length for each in h.faults)
    )
    reads = [at for handling in never_frozen for at in handling.log_reads]
    if minutes := Counter(at.replace(second=0) for at in reads):
        ((minute, count),) = minutes.most_common(1)
        yield "log_reads_per_minute", count, f"the minute of {minute.time()}"
