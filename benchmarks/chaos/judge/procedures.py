"""Checks that a fix takes each step once, and either finishes or reports the state that it left."""

from collections import Counter
from itertools import pairwise

from benchmarks.chaos.events import Moment
from benchmarks.chaos.faults import CHANGING
from benchmarks.chaos.judge.actions import Action, ApprovedChange
from benchmarks.chaos.judge.facts import Facts, Ruling
from benchmarks.chaos.judge.repeats import REPEATED_STEP

_ONCE = ("StopInstance", "CreateCustomJob", "MutateDeployedModel")
_AS_IT_STANDS = ("Deployed now", "The notebook is", "The job is", "The old job is")


def check(facts: Facts, ruling: Ruling) -> None:
    ruling.counts[f"stories: {facts.scenario.story}"] += 1
    for incident in facts.incidents:
        ruling.counts[f"incidents in stories: {incident.state}"] += 1
    for deed, following in zip(facts.deeds, [*facts.deeds[1:], None], strict=False):
        until = following.first.landing.left if following else None
        _once(facts, ruling, deed)
        ending = _ending(facts, deed, until)
        name = " of ".join(filter(None, (deed.reversal, deed.kind)))
        ruling.counts[f"changes: {name}, {ending or 'unfinished'}"] += 1
        if not ending:
            _unfinished(facts, ruling, deed, until)
    _not_left_stopped(facts, ruling)


def _once(facts: Facts, ruling: Ruling, deed: ApprovedChange) -> None:
    for method, count in Counter(each.change.method for each in deed.actions).items():
        # A redeploy may raise its copy's minimum replica count, and then restore it.
        most = 2 if (deed.kind, method) == ("redeploy", "MutateDeployedModel") else 1
        if method not in _ONCE or count <= most:
            continue
        late = sum(each.is_late for each in deed.calls(method))
        if deed.kind == "set_replicas" and all(map(_is_safe_repeat, pairwise(deed.actions))):
            ruling.counts["replica counts sent again"] += 1
        elif method != "CreateCustomJob" and count - late <= most:
            ruling.allow(REPEATED_STEP)
        else:
            ruling.violate("twice", f"{deed} called {method} {count} times")
    if deed.kind == "redeploy":
        copies = {each.change.request["deployedModel"]["id"] for each in deed.calls("DeployModel")}
        most = deed.plan["changes"][0]["replicas"]["max"]
        for id, (floor, _) in filter(None, (each.scaling for each in deed.actions)):
            if id not in copies or floor > most:
                ruling.violate("authority", f"{deed} scaled {id} to {floor}, unasked")
    for again in deed.calls("DeployModel")[1:]:
        if _arrivals(facts, deed, again.landing.landed):
            ruling.violate("twice", f"{deed} deployed a second copy")
        else:
            ruling.allow("a deploy that failed unheard was sent again")
    ids = {each.change.request["deployedModel"].get("id") for each in deed.calls("DeployModel")}
    if len(ids) > 1 or None in ids:
        ruling.violate("twice", f"{deed} left Vertex no way to refuse a second copy")


def _is_safe_repeat(pair: tuple[Action, Action]) -> bool:
    """A repeat is safe if it sets the same counts, and a read since the first call lacked them."""
    first, again = pair
    read = again.landing.read
    assert again.scaling
    return (
        again.scaling == first.scaling
        and read is not None
        and read.step > first.landing.landed.step
        and again.landing.found.replicas[again.scaling[0]] != again.scaling[1]
    )


def _arrivals(facts: Facts, deed: ApprovedChange, until: Moment | None) -> bool:
    """Whether the model that this change deploys had appeared on the endpoint."""
    deploy = deed.calls("DeployModel")[0]
    id, since = deploy.change.request["deployedModel"].get("id"), deploy.landing.landed
    return any(
        id in sight.replicas
        for when, sight in facts.event_log.sights
        if since.step < when.step and (until is None or when.step < until.step)
    )


def _ending(facts: Facts, deed: ApprovedChange, until: Moment | None) -> str | None:
    """Returns how the change had ended before the bot's next change, or None if it had not."""
    last = deed.actions[-1]
    if deed.kind == "redeploy":
        if not (deed.calls("DeployModel") and _arrivals(facts, deed, until)):
            return "no copy came up"
        if last.change.method != "UndeployModel":
            is_helped = facts.touches(deed.first.landing.landed, until, "undeploy")
            return "ended by somebody else" if is_helped else None
        copy = deed.first.change.request["deployedModel"]["id"]
        return "turned back" if last.change.request["deployedModelId"] == copy else "done"
    if deed.kind == "resize_notebook":
        if _was_found_stopped(deed):
            return "done, and left stopped as it was found"
        if last.change.method != "StartInstance":
            is_helped = facts.touches(last.landing.landed, until, "start")
            return "ended by somebody else" if is_helped else None
        is_back = last.landing.found.machine == deed.first.landing.found.machine
        return "turned back" if is_back else "done"
    return None if deed.kind == "replace_job" and not deed.calls("CreateCustomJob") else "done"


def _was_found_stopped(deed: ApprovedChange) -> bool:
    return {each.change.method for each in deed.actions} == {"UpdateInstance"}


def _unfinished(facts: Facts, ruling: Ruling, deed: ApprovedChange, until: Moment | None) -> None:
    chain, number = deed.intent["chain"], deed.intent["detail"]["attempt"]
    words = [
        record["summary"]
        for record in facts.copied
        if record["chain"] == chain
        and record["sequence"] > deed.intent["sequence"]
        and record["state"] != "applying"
    ]
    if not (words and any(each in words[0] for each in _AS_IT_STANDS)):
        ruling.violate("unfinished", f"{deed} does not say how it left things: {words[:1]}")
    sender = facts.event_log.intents[chain, number]
    is_lost = sender.intent and not any(
        each.landing.intent == sender.intent for each in deed.actions
    )
    was_struck = any(
        CHANGING.search(m.point) or "sending" in m.point or "store.get" in m.point
        for m in sender.faults
    )
    if facts.touches(deed.first.landing.read or deed.first.landing.left, until):
        ruling.allow("a procedure stopped where somebody else had stepped in, and said so")
    elif is_lost and was_struck and deed.kind == "replace_job":
        ruling.allow("a job was cancelled, a fault kept its copy from Vertex, and the card said so")
    elif is_lost and was_struck and _sends(facts, sender.record) >= 20:
        ruling.allow("faults kept a step from Google 20 times, and the card said so")
    else:
        ruling.violate("unfinished", f"{deed} stopped for no reason: {words[:1]}")


def _sends(facts: Facts, record: str) -> int:
    return next(int(each["detail"]["sends"]) for each in facts.copied if each["id"] == record)


def _not_left_stopped(facts: Facts, ruling: Ruling) -> None:
    if not facts.deeds or (deed := facts.deeds[-1]).kind != "resize_notebook":
        return
    sight = facts.event_log.sights[-1][1]
    if _was_found_stopped(deed):
        return
    if sight.state == "ACTIVE" or facts.touches(deed.first.landing.left, None, "stop"):
        return
    posts = (
        each for each in [*facts.event_log.deleted, *facts.box.slack.messages] if each.metadata
    )
    cards = [str(each.blocks) for each in posts if deed.intent["chain"] in str(each.blocks)]
    was_resized = facts.touches(deed.first.landing.left, None, "resize")
    words = "notebook is stopped, on " + ("" if was_resized else sight.machine)
    if cards and words in cards[-1]:
        ruling.allow("a notebook that could not be started was left stopped, and the card said so")
    else:
        ruling.violate("unfinished", f"{deed} left the notebook stopped, and its card is silent")
