"""Checks that each change was allowed: by the mode, by clicks for that plan, and with no pause."""

from benchmarks.chaos.events import Moment
from benchmarks.chaos.judge.actions import SEND_WITHIN, Action, ApprovedChange
from benchmarks.chaos.judge.consent import approvals
from benchmarks.chaos.judge.facts import Facts, Ruling
from benchmarks.chaos.scenario import APPROVERS

_BEFORE_A_PAUSE = "a change that had begun before a pause still landed"
_ON_A_FIX = ("approved", "half_approved", "decided_early", "dismissed", "snoozed")


def check(facts: Facts, ruling: Ruling) -> None:
    for approved in facts.approved_changes:
        mode = "watch" if _had_opted_out(facts, approved.first) else facts.scenario.mode
        ruling.counts[
            f"changes {'made unasked' if approved.is_automatic else 'approved by people'}"
        ] += 1
        is_allowed = (
            _needs_no_approval(facts, approved, mode)
            if approved.is_automatic
            else approvals(facts, approved)
        )
        if mode == "watch" or not is_allowed:
            ruling.violate("authority", f"{approved} was not allowed, in {mode} mode")
        if approved.first.adds_launcher:
            ruling.counts["reruns that got the launcher"] += 1
            launcher = facts.scenario.launcher
            if launcher == "off" or (approved.is_automatic and launcher != "auto"):
                ruling.violate("authority", f"{approved} got the launcher, which is at {launcher}")

    for action in facts.actions:
        intent = action.arrival.intent
        if intent and action.arrival.sent.at - intent.at > 2 * SEND_WITHIN:
            ruling.violate("authority", f"{action} was sent long after it was last checked")
        if pause := _paused_since(facts, action):
            if intent and intent.step < pause.step:
                ruling.allow(_BEFORE_A_PAUSE)
            else:
                ruling.violate("authority", f"{action} came after the pause of {pause.at.time()}")

    for stop in facts.stops:
        if pause := _paused_since(facts, stop):
            if (read := stop.arrival.pause_read) and read.step < pause.step:
                ruling.allow(_BEFORE_A_PAUSE)
            else:
                ruling.violate("authority", f"{stop} came after the pause of {pause.at.time()}")

    for record in facts.logged:
        is_on_a_fix = record["event"] in _ON_A_FIX
        if record["event"] == "decided_early":
            ruling.counts["decisions on early cards"] += 1
        people = [*APPROVERS, *facts.limits["approvers_above_limit"] * is_on_a_fix]
        is_decision = is_on_a_fix or record["event"] in ("paused", "resumed", "kept")
        if is_decision and record["actor"] not in ("medic", *(f"slack:{e}" for e in people)):
            ruling.violate("authority", f"{record['id']}: {record['event']} by {record['actor']}")

    for handling in facts.event_log.handlings:
        if handling.what in ("alert", "log", "on_slack") and set(handling.calls) - {
            "topic.publish"
        }:
            ruling.violate("authority", f"{handling.what} did more than publish: {handling.calls}")


def _had_opted_out(facts: Facts, action: Action) -> bool:
    """The opt-out label counts only for a single call, as a fix in steps goes on once begun."""
    arrival = action.arrival
    if action.scaling and arrival.read and "medic" in arrival.found.labels:
        return not facts.other_changes(arrival.read, arrival.arrived, "opt_out")
    return action.case.opted_out


def _needs_no_approval(facts: Facts, approved: ApprovedChange, mode: str) -> bool:
    """reversals.py checks that a change which is called a rollback or an expiry really is one."""
    if not all(each.scaling for each in approved.actions):
        return mode == "auto" and not facts.scenario.story  # Each call in a story has a hazard.
    return approved.reversal in ("rollback", "expiry") or (mode == "auto" and not approved.reversal)


def _paused_since(facts: Facts, action: Action) -> Moment | None:
    """A pause holds from the bot's answer until an approver, after it, asks to resume."""
    arrived = action.arrival.arrived.step
    answers: list[Moment] = []
    for command in facts.event_log.commands:
        if command.user in APPROVERS and command.moment.step < arrived:
            if command.text == "resume":
                answers = []
            elif command.answered and command.answered.step < arrived:
                answers.append(command.answered)
    return min(answers, default=None)
