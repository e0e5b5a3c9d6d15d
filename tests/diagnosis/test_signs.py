"""Whatever the rules find in generated metrics, a sign shows too, under any thresholds."""

from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from random import Random

import pytest

from medic.diagnosis import serving, training
from medic.diagnosis.serving import metrics as online
from medic.diagnosis.training import usage as jobs
from medic.model.evidence import Evidence, Point, Series
from medic.model.kinds import Workload
from medic.model.thresholds import Thresholds

NOW, MINUTE = datetime(2026, 12, 1, 12, tzinfo=UTC), timedelta(minutes=1)
CPUS = {"machineType": "n1-standard-8"}
T4 = CPUS | {"acceleratorType": "NVIDIA_TESLA_T4", "acceleratorCount": 1}


def series(random, query, labels, levels):
    """A level changes up to twice, and the points may be late or have a gap."""
    count = query.window // query.period
    steps = sorted(random.randrange(count) for _ in range(random.choice([0, 0, 1, 2])))
    values = [random.choice(levels) for _ in range(len(steps) + 1)]
    late, gap = random.randrange(7) * MINUTE // query.period, random.randrange(5 * count)
    points = [
        Point(NOW - back * query.period, values[sum(back >= step for step in steps)])
        for back in reversed(range(late, count))
        if not gap <= back < gap + 3
    ]
    return Series(query.metric, labels, points, query.period)


def some_of(random, **choices):
    return {key: random.choice(each) for key, each in choices.items() if random.random() < 0.3}


def endpoint(random):
    limits = some_of(
        random,
        error_share=[0.0005, 0.3],
        client_error_share=[0.002, 0.5],
        failing_minutes=[2, 12],
        cpu_pegged=[0.2, 1],
        cpu_bound_minutes=[2, 45],
        slow_seconds=[0.3, 50],
        slow_gpu_seconds=[0.1, 8],
        slow_minutes=[2, 25],
        slower_factor=[1.1, 10],
    )
    thresholds = Thresholds(serving=limits)
    queries = serving.queries_for(thresholds, long=False)
    asked, models, metrics = {each.metric: each for each in queries}, [], []
    for id in map(str, range(random.choice([1, 1, 2]))):
        machine = random.choice([CPUS, T4])
        replicas = {"minReplicaCount": random.choice([0, 1]), "maxReplicaCount": 3}
        name = random.choice(["scorer", "scorer", "vllm"])
        resources = {"machineSpec": machine, **replicas}
        models.append({"id": id, "displayName": name, "dedicatedResources": resources})
        ok, *bad = random.choice([("200", "400", "429", "500", "504"), ("2xx", "4xx", "5xx")])
        wanted = [
            (online.RESPONSES[0], {"response_code": ok}, [0, 3, 600, 600]),
            *(
                (online.RESPONSES[0], {"response_code": code}, [0, 0, 1, 2, 100])
                for code in random.sample(bad, random.choice([0, 0, 0, 1, 2]))
            ),
            (online.LATENCIES[0], {"latency_type": "total"}, [50, 50, 50, 400, 6000, 60_000]),
            (online.LATENCIES[0], {"latency_type": "overhead"}, [5, 5, 4000]),
            (online.CPU, {}, [0.1, 0.3, 1, 3, 3, 8]),
            (online.RAM, {}, [2 * online.GB, 29 * online.GB]),
            (online.REPLICAS, {}, [0, 1, 3]),
            (online.TARGET_REPLICAS, {}, [1, 3]),
            *[(online.GPU, {}, [0, 0.01, 1]), (online.VRAM, {}, [1, 15.9 * online.GB])]
            * (machine is T4),
        ]
        metrics += [series(random, asked[m], {online.MODEL: id} | more, v) for m, more, v in wanted]
    return Evidence(
        workload=Workload.ENDPOINT,
        resource={"deployedModels": models},
        metrics=metrics,
        asked=queries,
        thresholds=thresholds,
        now=NOW,
    )


def job(random):
    limits = some_of(
        random,
        sustained_minutes=[5, 45],
        warm_up_minutes=[0, 30],
        starved_below=[0.05, 0.8],
        cpu_pegged_above=[0.3, 1],
        network_still_mb_per_second=[0.001, 500],
    )
    thresholds, machine = Thresholds(training=limits), random.choice([CPUS, T4])
    queries, count = training.queries_for(thresholds, long=False), random.choice([1, 2])
    levels = {
        jobs.ACCELERATOR: [0, 0, 0.1, 0.9],
        jobs.ACCELERATOR_MEMORY: [0, 0.5],
        jobs.CPU: [0, 0.125, 0.5, 1],
        **dict.fromkeys(jobs.NETWORK, (0, 0, 1e9, 1e11)),
    }
    described = {
        "name": "projects/1/locations/us-central1/customJobs/2",
        "state": "JOB_STATE_RUNNING",
        "startTime": (NOW - random.choice([35, 50, 600]) * MINUTE).isoformat(),
        "jobSpec": {"workerPoolSpecs": [{"machineSpec": machine, "replicaCount": "1"}] * count},
    }
    metrics = [
        series(random, query, {"task_type": f"workerpool{pool}"}, levels[query.metric])
        for query in queries
        for pool in range(count)
        if machine is T4 or "accelerator" not in query.metric
    ]
    return Evidence(
        workload=Workload.TRAINING,
        resource=described,
        metrics=metrics,
        asked=queries,
        thresholds=thresholds,
        now=NOW,
    )


def lowest_bound(bound, metrics):
    """What Monitoring returns for a region that has no other resource."""
    combine = {"REDUCE_SUM": sum, "REDUCE_MAX": max}[bound.reducer]
    groups = defaultdict(lambda: defaultdict(list))
    for each in metrics:
        for at, value in each.points:
            groups[each.metric, tuple((key, each.labels[key]) for key in bound.keep)][at] += [value]
    return [
        Series(metric, dict(labels), [Point(at, combine(values[at])) for at in sorted(values)])
        for (metric, labels), values in groups.items()
    ]


def shows(sign, evidence):
    asked = sign.queries(evidence.asked)
    metrics = [
        each
        for query in asked
        for each in evidence.metrics
        if each.metric == query.metric and set(query.only) <= each.labels.items()
    ]
    if sign.bound and not sign.bound.shows(lowest_bound(sign.bound, metrics), evidence.thresholds):
        return False
    return sign.shows(replace(evidence, metrics=metrics, asked=asked))


ENDPOINT_CAUSES = {"host_oom", "gpu_oom", "cold_start", "serving_overload", "serving_timeout"}


@pytest.mark.parametrize(
    ("rules", "generate", "causes"),
    [
        (serving.RULES, endpoint, ENDPOINT_CAUSES | {"unknown", "bad_request", "cpu_bound"}),
        (training.RULES, job, {"hung", "gpu_unused", "input_starvation", "cpu_bound"}),
    ],
    ids=["endpoints", "jobs"],
)
def test_a_sign_shows_wherever_a_rule_finds_something(rules, generate, causes):
    found, passed_over = set(), 0
    for seed in range(500):
        evidence = generate(Random(seed))
        has_sign = any(shows(sign, evidence) for sign in rules.signs)
        passed_over += not has_sign
        if diagnosis := rules.diagnose_metrics(evidence):
            found.add(diagnosis.cause)
            assert has_sign, (seed, diagnosis)
    assert found == causes
    assert passed_over > 100
