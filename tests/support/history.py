"""Incidents and surveys as a store would hold them after some weeks."""

import random
from datetime import UTC, datetime, timedelta
from itertools import count

from medic.model import (
    CancelJob,
    CreateJob,
    SetReplicas,
    StopNotebook,
    Undeploy,
)
from medic.model.attempt import Attempt, Offer, Outcome, Verdict
from medic.model.cost import RunCost
from medic.model.diagnosis import Diagnosis
from medic.model.incident import Incident, State
from medic.model.plan import Difference, Plan
from medic.model.signal import Resource, Signal
from medic.model.survey import Survey, Waste, survey_id
from medic.reports.build import ReportInput, build
from medic.reports.history import History
from medic.reports.query import Period, ReportQuery

START = datetime(2026, 11, 1, 9, tzinfo=UTC)
NOW = START + timedelta(days=30)
PLACE = ("acme-ml", "us-central1")
HOSTILE = (
    "<script>document.title='run'</script>",
    '"><img src=x onerror="document.title=\'run\'">',
    "</text></svg><h1>{{ 7 * 7 }}",
    "=SUM(1,2)",
    "<!channel> *bold* [red]&amp;",
    "W" * 128,
    "模型の訓練 ünïcode",
)
RERUN = CreateJob(
    source="projects/1/locations/us-central1/customJobs/1", source_digest="", patch=()
)
CANCEL = CancelJob(job="job")
STOP = StopNotebook(instance="notebook")
UNDEPLOY = Undeploy(endpoint="e", model={"id": "1"}, split_with={}, split_without={})
LARGER = (Difference(field="machineType", before="n1-standard-8", after="n1-highmem-8"),)
_ids = count(1)


def at(hours):
    return START + timedelta(hours=hours)


def floor(before, after, model="1"):
    counts = {"before": {"min": before, "max": 20}, "after": {"min": after, "max": 20}}
    return SetReplicas(endpoint="e", deployed_model=model, resources="dedicated", **counts)


def attempt(change, hour, prices=(1, 1), outcome="worked", took=1, playbook="fix", **fields):
    """It is sent, and in place, at `hour`. Any of a plan's fields may be given too."""
    of_plan = {key: fields.pop(key) for key in [*fields] if key in Plan.model_fields}
    plan = Plan(
        playbook=playbook,
        summary="",
        changes=(change,),
        diff=(),
        usd_per_hour_before=prices[0],
        usd_per_hour_after=prices[1],
        **of_plan,
    )
    proof = {"job": resource()} if change is RERUN else {"ready_at": at(hour)}
    return Attempt(
        number=1,
        offer=Offer(digest="", plan=plan, verdict=Verdict(mode="approve")),
        diagnosis=Diagnosis(cause="unknown", confidence="high"),
        approved_by="slack:U0ONCALL",
        approved_at=at(hour),
        sent_at=at(hour),
        outcome=outcome,
        judged_at=at(hour + took) if outcome in ("worked", "failed") else None,
    ).but(**proof | fields)


def scale(before, after, hour, model="1", **fields):
    """At a dollar an hour for each replica."""
    return attempt(floor(before, after, model), hour, (before, after), **fields)


def resource(kind="job", id="7", project=PLACE[0]):
    return Resource(kind=kind, project=project, location=PLACE[1], id=id)


def incident(*attempts, hour=0, cause="host_oom", of=None, **fields):
    of, diagnosis = of or resource(), cause and Diagnosis(cause=cause, confidence="high")
    is_fixed = attempts and attempts[-1].outcome is Outcome.WORKED
    usual = {
        "id": f"{next(_ids):016x}-1",
        "resource": of,
        "display_name": "trainer",
        "signal": Signal(resource=of, source="log", at=at(hour), summary=""),
        "state": State.FIXED if is_fixed else State.ADVISED,
        "opened_at": at(hour),
        "since": (attempts and attempts[-1].judged_at) or at(hour),
        "due_at": None,
        "diagnosis": diagnosis,
        "attempts": [each.but(number=n, diagnosis=diagnosis) for n, each in enumerate(attempts, 1)],
    }
    return Incident(**usual | fields)


def waiting(name="trainer", hour=700, diff=LARGER, family=None, **verdict):
    plan = attempt(RERUN, hour).plan.but(summary="Rerun it", diff=diff)
    offer = Offer(digest="", plan=plan, verdict=Verdict(**{"mode": "approve"} | verdict))
    about = {"display_name": name, "family": family}
    return incident(hour=hour, state=State.PROPOSED, offers=(offer,), **about)


def failure(hour, *attempts, usd=2.0, family="f", **fields):
    cost = usd and RunCost(usd=usd, hours=1, until=at(hour))
    return incident(*attempts, hour=hour, family=family, failed_run=cost, **fields)


def rerun(hour, diff=LARGER, **fields):
    made = attempt(RERUN, hour, cost=RunCost(usd=3, hours=1, until=at(hour + 1)), **fields)
    return made.but(offer=made.offer.but(plan=made.plan.but(diff=diff)))


def waste(name, usd, at_most=None, kind="idle", project=PLACE[0], **labels):
    return Waste(
        resource=resource("endpoint", str(next(_ids)), project),
        name=name,
        labels=labels,
        kind=kind,
        summary=_SUMMARIES[kind],
        usd_a_month=usd,
        usd_a_month_at_most=at_most,
    )


def survey(*found, place=PLACE, **fields):
    usual = {"project": place[0], "region": place[1], "at": NOW - timedelta(hours=3)}
    return Survey(id=survey_id(*place), prices_as_of="2026-10-13", waste=found, **usual | fields)


def needed(incidents, hours, now=NOW):
    history = History()
    newest_first = sorted(incidents, key=lambda each: each.opened_at, reverse=True)
    kept = list(history.needed(newest_first, Period(*map(at, hours)), now))
    return kept, history.latest, history.earlier


def report(
    *incidents, surveys=None, hours=(0, 720), now=NOW, latest=None, earlier=None, **question
):
    material = ReportInput(
        incidents=incidents,
        surveys=surveys or {PLACE: None},
        owner_of=lambda profile, _: profile.labels.get("owner"),
        prices_as_of="2026-10-13",
        now=now,
        latest=latest or needed(incidents, hours, now)[1],
        earlier=earlier or {},
    )
    return build(material, ReportQuery(Period(*map(at, hours)), **question))


_SUMMARIES = {
    "idle": "No request in 7 days. Undeploy it until it is needed.",
    "oversized": "Its busiest hour needed 2 of its 6 replicas. Lower the floor to 3.",
    "could_use_spot": "It ran 22 times in 30 days, and writes checkpoints. Spot is 60-91% off.",
    "could_commit": "4 x L4 have run steadily for 30 days. A commitment takes 37-55% off.",
}
_NAMES = ("churn-scorer", "llama-finetune", "fraud-v7", "ranker-nightly", "ocr-batch", "embedder")


def busy_month(incidents=60, findings=9, names=_NAMES, teams=("vision", "ranking", "risk"), size=1):
    """A fleet's incidents and its survey, the same each time."""
    dice, found = random.Random(1), []

    def labels():
        owner = {"owner": dice.choice(["ada", "grace", "linus"])}
        return owner | ({"team": dice.choice(teams)} if dice.random() < 0.9 else {})

    for n in range(incidents):
        hour, price = dice.uniform(0, 680), dice.uniform(0.4, 6) * size
        sent, took = hour + dice.uniform(0.1, 1), dice.uniform(0.2, 4)
        outcome = dice.choices(["worked", "failed", "unknown"], [8, 2, 1])[0]
        prices = (price, price * 1.3) if n % 23 else (None, None)
        rerun = {"hour": sent, "prices": prices, "outcome": outcome, "took": took, "hours": took}
        scaled = {"outcome": outcome, "took": 0.3}
        cause, attempts = dice.choices(
            [
                ("host_oom", [attempt(RERUN, playbook="more_memory", **rerun)]),
                ("gpu_oom", [attempt(RERUN, playbook="smaller_batch", **rerun)]),
                ("preempted", [attempt(RERUN, playbook="retry", **rerun)]),
                ("user_code", []),
                ("permission", []),
                ("oversized", [scale(3, 2, sent, playbook="lower_replicas", **scaled)]),
                (
                    "serving_overload",
                    [
                        scale(2, 5, sent, playbook="raise_replicas", **scaled),
                        scale(5, 2, sent + 24, reversal="expiry"),
                    ],
                ),
            ],
            [6, 5, 4, 4, 1, 2, 2],
        )[0]
        about = {"display_name": names[n % len(names)], "labels": labels()}
        found.append(incident(*attempts, hour=hour, cause=cause, of=resource(id=str(n)), **about))
    wasted = []
    for n in range(findings):
        kind, usd = [*_SUMMARIES][n % 4], round(size * 2600 / (n + 1), 2)
        most = round(usd * 1.5, 2) if kind.startswith("could") else None
        wasted.append(waste(names[n % len(names)], None if n == 8 else usd, most, kind, **labels()))
    return found, survey(*wasted)
