"""What is plotted for each cause, from the metrics as Monitoring aligns them for the bot."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from medic.diagnosis import notebooks, serving, training
from medic.diagnosis.charts import chart_of, chart_period, diagnosis_to_chart
from medic.diagnosis.notebooks import usage as vm
from medic.diagnosis.rules import rules_for
from medic.diagnosis.serving import metrics as online
from medic.diagnosis.training import usage as job
from medic.model.attempt import Attempt, Offer, Outcome, Verdict
from medic.model.changes.endpoints import Redeploy, Replicas
from medic.model.changes.jobs import CancelJob
from medic.model.diagnosis import Cause, Confidence, Diagnosis
from medic.model.evidence import Evidence, Point, Series
from medic.model.incident import Incident, State
from medic.model.kinds import Kind
from medic.model.plan import Plan, Reversal
from medic.model.playbook import Mode
from medic.model.signal import Resource, Signal, Source
from medic.model.thresholds import Thresholds

NOW = datetime(2026, 3, 9, 12, tzinfo=UTC)
MINUTE, GB = timedelta(minutes=1), 2**30
ENDPOINT, JOB, NOTEBOOK = Kind.ENDPOINT, Kind.JOB, Kind.NOTEBOOK
RULES = {ENDPOINT: serving, JOB: training, NOTEBOOK: notebooks}
PLAIN = {"machineType": "n1-standard-4"}
T4 = PLAIN | {"acceleratorType": "NVIDIA_TESLA_T4", "acceleratorCount": 1}


def endpoint(machine=PLAIN, ids=("1",)):
    resources = {"machineSpec": machine, "minReplicaCount": 2}
    models = [{"id": id, "displayName": f"v{id}", "dedicatedResources": resources} for id in ids]
    return {"deployedModels": models}


def trainer(machine=T4):
    return {"jobSpec": {"workerPoolSpecs": [{"machineSpec": machine, "replicaCount": "1"}]}}


def metric(name, before, after=None, **labels):
    """It changes half way through the look. A value of None is no point."""
    return name, labels, (before, before if after is None else after)


def codes(code, *counts, **labels):
    return metric(online.RESPONSES[0], *counts, response_code=code, **labels)


def latency(part, *milliseconds):
    return metric(online.LATENCIES[0], *milliseconds, latency_type=part)


def seen(kind, cause, resource, *metrics, thresholds=None):
    thresholds = thresholds or Thresholds()
    asked = RULES[kind].queries_for(thresholds, long=cause.is_waste)
    usual = {"deployed_model_id": "1"} if kind is ENDPOINT else {}
    series = []
    for name, labels, halves in metrics:
        reading = next(each for each in asked if each.metric == name)
        count = reading.window // reading.period
        values = {NOW - back * reading.period: halves[back < count / 2] for back in range(count)}
        points = sorted(Point(*each) for each in values.items() if each[1] is not None)
        series.append(Series(name, usual | labels, points))
    read = {"metrics": series, "asked": asked, "thresholds": thresholds, "now": NOW}
    return Evidence(workload=kind.workload, resource=resource, **read)


def incident(kind, cause, **fields):
    resource = Resource(kind=kind, project="acme", id="42")
    signal = Signal(resource=resource, source=Source.PATROL, at=NOW, summary="")
    diagnosis = Diagnosis(cause=cause, confidence=Confidence.HIGH, deployed_model="1")
    times = {"since": NOW, "opened_at": NOW, "due_at": None}
    found = {"state": State.PROPOSED, "diagnosis": diagnosis, "display_name": "scorer"}
    return Incident(id="a-1", resource=resource, signal=signal, **times, **found | fields)


def tried(incident, minutes_ago, change=None, outcome=None, **plan):
    plan = Plan(playbook="p", summary="", diff=(), changes=(change or CancelJob(job="j"),), **plan)
    attempt = Attempt(
        number=len(incident.attempts) + 1,
        offer=Offer(digest="", plan=plan, verdict=Verdict(mode=Mode.AUTO)),
        diagnosis=incident.diagnosis,
        approved_by="medic",
        approved_at=NOW,
        sent_at=minutes_ago and NOW - minutes_ago * MINUTE,
        outcome=outcome,
    )
    return incident.but(attempts=(*incident.attempts, attempt))


def plotted(chart):
    """Each panel's label, the last value of each of its lines, and its threshold."""
    return {
        panel.label: (
            *(panel.amount(line.points[-1].value) for line in panel.lines if line.points),
            *[panel.blank] * (not panel.values),
            *[f"{level.name} {panel.amount(level.value)}" for level in [panel.threshold] if level],
        )
        for panel in chart.panels
    }


FAILING = codes("200", 100, 70), codes("503", None, 30)
FAILED = {"Failed requests": ("30%", "limit 1%")}
SLOW = latency("total", 300, 9000), latency("model", 250, 8000)
SLOWED = {"p99 latency": ("9 s", "8 s", "slow 5 s")}
NOTEBOOK_VM = {"gceSetup": {"machineType": "n1-standard-4"}}
CASES = {
    "overload": (
        (ENDPOINT, Cause.SERVING_OVERLOAD, endpoint(), *FAILING, metric(online.CPU, 1.6, 3.8)),
        FAILED | {"Replica load": ("95%", "busy 80%")},
    ),
    "overload of one thread": (
        (ENDPOINT, Cause.SERVING_OVERLOAD, endpoint(), *FAILING, metric(online.CPU, 0.4, 1)),
        FAILED | {"CPU use per replica": ("1 core", "busy 0.8 cores")},
    ),
    "overload without errors": (
        (ENDPOINT, Cause.SERVING_OVERLOAD, endpoint(T4), *SLOW, metric(online.GPU, 0.5, 0.97)),
        SLOWED | {"Replica load": ("97%", "busy 80%")},
    ),
    "overload of an unknown machine": (
        (ENDPOINT, Cause.SERVING_OVERLOAD, endpoint({}), *FAILING, metric(online.CPU, 1, 3)),
        FAILED | {"CPU use per replica": ("3 cores",)},
    ),
    "cold start": (
        (
            *(ENDPOINT, Cause.COLD_START, endpoint(), *FAILING),
            *(metric(online.REPLICAS, 1), metric(online.TARGET_REPLICAS, 1, 3)),
        ),
        FAILED | {"Replicas": ("1", "3")},
    ),
    "timeout": (
        (ENDPOINT, Cause.SERVING_TIMEOUT, endpoint(), *SLOW, metric(online.CPU, 0.8)),
        SLOWED | {"Replica load": ("20%", "not busy 50%")},
    ),
    "bad request": (
        (ENDPOINT, Cause.BAD_REQUEST, endpoint(), *FAILING, codes("400", 1, 100)),
        {"Requests with a client error": ("50%", "limit 10%")},
    ),
    "endpoint out of memory": (
        (ENDPOINT, Cause.HOST_OOM, endpoint(), *FAILING, metric(online.RAM, 6 * GB, 14.4 * GB)),
        {"RAM use of the fullest replica": ("96%", "full 90%")} | FAILED,
    ),
    "endpoint out of GPU memory": (
        (ENDPOINT, Cause.GPU_OOM, endpoint(T4), metric(online.VRAM, 8 * GB, 15.2 * GB)),
        {"GPU memory use of the fullest replica": ("95%", "full 90%")},
    ),
    "endpoint bound by its CPU": (
        (ENDPOINT, Cause.CPU_BOUND, endpoint(), metric(online.CPU, 3.8), latency("total", 900)),
        {"Replica load": ("95%", "busy 90%"), "p99 latency": ("0.9 s", "slow 5 s")},
    ),
    "idle endpoint": (
        (ENDPOINT, Cause.IDLE, endpoint(), metric(online.CPU, 0.02)),
        {
            "Requests in each 6 hours": ("No requests",),
            "CPU use per replica": ("0.02 cores", "idle 0.3 cores"),
        },
    ),
    "too many replicas": (
        (
            ENDPOINT,
            Cause.OVERSIZED,
            endpoint(),
            metric(online.CPU, 0.4),
            metric(online.REPLICAS, 8),
        ),
        {"Peak load": ("10%", "target 60%"), "Replicas": ("8",)},
    ),
    "too large a GPU": (
        (ENDPOINT, Cause.OVERSIZED, endpoint(T4), metric(online.GPU, 0.06)),
        {"Peak GPU use": ("6%", "low 20%")},
    ),
    "starved": (
        (
            *(JOB, Cause.INPUT_STARVATION, trainer()),
            *(metric(job.ACCELERATOR, 0.9, 0.15), metric(job.CPU, 0.4, 0.98)),
        ),
        {"GPU use": ("15%", "low 30%"), "CPU use": ("98%", "busy 85%")},
    ),
    "GPU unused": (
        (JOB, Cause.GPU_UNUSED, trainer(), metric(job.ACCELERATOR, 0), metric(job.CPU, 0.9)),
        {"GPU use": ("0%", "idle 0.1%"), "CPU use": ("90%",)},
    ),
    "hung": (
        (JOB, Cause.HUNG, trainer(), metric(job.ACCELERATOR, 0.9, 0), metric(job.CPU, 0.5, 0.01)),
        {"GPU use": ("0%", "idle 0.1%"), "CPU use": ("1%", "idle 5%")},
    ),
    "job bound by its CPU": (
        (JOB, Cause.CPU_BOUND, trainer(PLAIN), metric(job.CPU, 0.99)),
        {"CPU use": ("99%", "busy 85%")},
    ),
    "job bound by one core": (
        (JOB, Cause.CPU_BOUND, trainer(PLAIN), metric(job.CPU, 0.25)),
        {"CPU use": ("25%", "one core 21.2%")},
    ),
    "undersized notebook": (
        (
            *(NOTEBOOK, Cause.NOTEBOOK_UNDERSIZED, NOTEBOOK_VM),
            *(metric(vm.MEMORY, 50, 93), metric(vm.CPU, 0.4)),
        ),
        {"RAM use": ("93%", "full 85%"), "CPU use": ("40%", "busy 90%")},
    ),
    "notebook out of memory": (
        (NOTEBOOK, Cause.HOST_OOM, NOTEBOOK_VM, metric(vm.MEMORY, 50, 99), metric(vm.CPU, 0.4)),
        {"RAM use": ("99%", "full 85%")},
    ),
    "full disk": (
        (
            *(NOTEBOOK, Cause.DISK_FULL, NOTEBOOK_VM, metric(vm.DISK, 100, device="loop0")),
            *(metric(vm.DISK, 40, device="sda1"), metric(vm.DISK, 70, 97, device="sdb")),
        ),
        {"Use of the fullest disk": ("97%", "full 90%")},
    ),
    "idle notebook": (
        (NOTEBOOK, Cause.IDLE, NOTEBOOK_VM, metric(vm.CPU, 0.01)),
        {"CPU use": ("1%", "idle 2.5%")},
    ),
}
OVERLOAD = CASES["overload"][0]
OVERLOADED = incident(*OVERLOAD[:2])


@pytest.mark.parametrize(("case", "expected"), CASES.values(), ids=CASES)
def test_each_cause_plots_what_shows_it_and_nothing_without_points(case, expected):
    chart = chart_of(incident(*case[:2]), seen(*case))
    assert list(plotted(chart).items()) == list(expected.items())
    assert all(len(line.stretches) <= 1 for panel in chart.panels for line in panel.lines)
    assert chart_of(incident(*case[:2]), seen(*case[:3])) is None

    whole = seen(*case)
    read = rules_for(whole.workload).plotted(incident(*case[:2]).diagnosis, whole.resource, [])
    part = replace(whole, metrics=[each for each in whole.metrics if each.metric in read])
    assert chart_of(incident(*case[:2]), part) == chart


def test_the_thresholds_are_the_configured_ones():
    strict = Thresholds(serving={"error_share": 0.002, "saturated": 0.7})
    chart = chart_of(OVERLOADED, seen(*OVERLOAD, thresholds=strict))
    assert [panel.threshold.value for panel in chart.panels] == pytest.approx([0.2, 70])


def test_minutes_without_requests_are_gaps_however_regular():
    evidence = seen(*OVERLOAD[:3], *FAILING)
    sparse = [replace(each, points=each.points[::10]) for each in evidence.metrics]
    (line,) = chart_of(OVERLOADED, replace(evidence, metrics=sparse)).panels[0].lines
    assert [len(each) for each in line.stretches] == [1] * 6


def test_requests_that_could_not_be_read_are_not_said_to_be_none():
    case = CASES["idle endpoint"][0]
    chart = chart_of(incident(*case[:2]), replace(seen(*case), asked=(), gaps=["Denied."]))
    assert list(plotted(chart)) == ["CPU use per replica"]


def test_only_the_model_in_trouble_is_plotted_and_it_is_named():
    busy = codes("200", 9000, deployed_model_id="2")
    chart = chart_of(OVERLOADED, seen(*OVERLOAD[:2], endpoint(ids="12"), *FAILING, busy))
    assert (plotted(chart), chart.names[0]) == (FAILED, "scorer, model v1")


def test_a_redeployed_model_is_followed_and_measured_against_each_machine():
    large = {"machineType": "n1-standard-8"}
    change = Redeploy(
        endpoint="e", deployed_model="1", replicas=Replicas(min=2, max=2), before=PLAIN, after=large
    )
    name, labels, _ = metric(online.RAM, 0)
    old = name, labels, (15 * GB, None)
    new = metric(online.RAM, None, 15 * GB, deployed_model_id=change.replacement)
    evidence = seen(ENDPOINT, Cause.HOST_OOM, endpoint(large, [change.replacement]), old, new)
    (panel,) = chart_of(tried(incident(ENDPOINT, Cause.HOST_OOM), 40, change), evidence).panels
    assert panel.values == [100] * 30 + [50] * 30


def test_a_retry_is_shown_beside_the_run_that_it_replaced():
    case = CASES["starved"][0]
    retry = seen(*case[:3], metric(job.ACCELERATOR, None, 0.9))
    lines = chart_of(incident(*case[:2]), seen(*case), retry).panels[0].lines
    assert {line.name: line.points[-1].value for line in lines} == {"before": 15, "rerun": 90}


def test_each_change_that_was_made_has_a_mark():
    history = tried(tried(OVERLOADED, 5000), 50, outcome=Outcome.REFUSED)
    history = tried(tried(tried(history, 40), 10, reversal=Reversal.UNDO), None)
    chart = chart_of(history, seen(*OVERLOAD))
    assert chart.marks == [("Fix 3", NOW - 40 * MINUTE), ("Undo", NOW - 10 * MINUTE)]


def test_a_later_chart_reaches_back_to_the_trouble_and_a_cut_is_seen_close_up():
    earlier = OVERLOADED.but(opened_at=NOW - 300 * MINUTE)
    cut, cause = tried(earlier, 20), Cause.SERVING_OVERLOAD
    assert chart_period(cut, cause, NOW) == (cause, NOW - 360 * MINUTE)
    assert chart_period(cut, cause, NOW + timedelta(days=9)) == (cause, NOW + timedelta(days=7))
    assert chart_period(earlier, Cause.OVERSIZED, NOW)[0] is Cause.OVERSIZED
    assert chart_period(cut, Cause.OVERSIZED, NOW) == (None, NOW - 80 * MINUTE)


def test_the_chart_can_be_read_out():
    assert str(chart_of(tried(OVERLOADED, 10), seen(*OVERLOAD))) == (
        "Endpoint overloaded, from 09 Mar 11:01 UTC to 09 Mar 12:00 UTC. "
        "Failed requests: latest 30%, peak 30%; limit 1%. "
        "Replica load: CPU latest 95%, peak 95%; busy 80%. Fix at 09 Mar 11:50 UTC."
    )


def test_what_metrics_do_not_show_or_is_not_yet_diagnosed_has_no_chart():
    assert not diagnosis_to_chart(incident(JOB, Cause.HOST_OOM))
    assert not diagnosis_to_chart(incident(ENDPOINT, Cause.PERMISSION))
    assert not diagnosis_to_chart(incident(Kind.BUDGET, Cause.BUDGET))
    assert not diagnosis_to_chart(OVERLOADED.but(state=State.WATCHING))
    assert diagnosis_to_chart(tried(OVERLOADED, 10).but(state=State.WATCHING))
