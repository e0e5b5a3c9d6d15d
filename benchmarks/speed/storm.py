"""Compares a warm `on_log` with an empty function, on many log entries that need no action."""

import base64
import json
import random
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial

from benchmarks.speed.figures import Figure, in_turn
from benchmarks.speed.install import installed, pushed
from benchmarks.speed.instance import Instance
from medic.cloud.clock import Clock
from medic.model.base import Json
from medic.model.signal import Signal

ENTRIES = 10_000
SLICE = 500
"""The number of entries that one function gets before the other has its turn."""
LAG = timedelta(seconds=2)
"""The assumed time from the writing of a log line to its delivery."""
JOBS, ENDPOINTS = 20, 2
ENDPOINT = "aiplatform.googleapis.com/Endpoint"

# The resource's type, the severity, the task, and the text. Each {} becomes a random number.
REPEATED = (
    ("ml_job", "INFO", "service", "Job failed."),
    (
        "ml_job",
        "ERROR",
        "service",
        "The replica workerpool0-{} exited with a non-zero status of 1. To find out more about "
        "why your job exited please check the logs: https://console.cloud.google.com/logs/viewer",
    ),
    ("ml_job", "ERROR", "workerpool0-0", '  File "/app/trainer/task.py", line {}, in forward'),
    ("ml_job", "ERROR", "workerpool0-1", "[rank1]: Watchdog caught a timeout: SeqNum={}, OpType=2"),
    (ENDPOINT, "ERROR", "", "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate {} MiB"),
)
IRRELEVANT = (
    ("ml_job", "INFO", "workerpool0-0", "epoch 3, step {}: loss 0.{}, 412 samples/s"),
    (ENDPOINT, "ERROR", "", '10.0.4.7:{} - "POST /predict HTTP/1.1" 400 Bad Request'),
    (ENDPOINT, "INFO", "", "Avg generation throughput: {} tokens/s, GPU KV cache usage: 0.{}%"),
    ("k8s_container", "ERROR", "", "connection reset by peer after {} ms"),
    ("gce_instance", "ERROR", "", "Failed to start apt-daily-upgrade.service, attempt {}"),
    ("cloud_run_revision", "ERROR", "", "The request failed after {} ms."),
)


def figures(rounds: int) -> Iterator[Figure]:
    with (
        installed() as install,
        install.start("on_event", "bare") as bare,
        install.start("on_log") as ours,
    ):
        storm = partial(_rates, (ours, bare), install.box.project, random.Random(0))
        began = datetime.now(UTC)
        storms = {
            "past": partial(storm, lambda: began),
            "live": partial(storm, lambda: datetime.now(UTC) - LAG),
        }
        taken = in_turn(min(rounds, 3), storms)
        messages = install.take(install.box.pubsub.work_topic)
    published = (base64.b64decode(each["message"]["data"]) for each in messages)
    assert len({Signal.model_validate_json(each).key for each in published}) == JOBS + ENDPOINTS
    entries = ENTRIES * len(storms) * (1 + min(rounds, 3))
    share = 1000 * len(messages) / entries
    yield Figure("`on_log`, work messages for 1,000 entries of a storm", "", [share], at_most=10)
    rates, baseline = zip(*taken["past"], strict=True)
    name = f"`on_log`, warm: {ENTRIES:,} repeated or irrelevant entries"
    yield Figure(name, "a second", rates, "a bare function", baseline, at_least=0.85)
    rates, baseline = zip(*taken["live"], strict=True)
    name = "The same, while the trouble goes on"
    yield Figure(name, "a second", rates, "a bare function", baseline, at_least=0.85)


def pushes(project: str, until: datetime, generator: random.Random) -> Iterator[Json]:
    """Yields one slice of entries. Each has its own id, time and numbers."""
    for n in range(SLICE):
        shapes = generator.choice((REPEATED, IRRELEVANT))
        kind, severity, task, text = generator.choice(shapes)
        at = (until - timedelta(seconds=generator.random())).isoformat().replace("+00:00", "Z")
        labels = {"project_id": project, "location": "us-central1"}
        if kind == "ml_job":
            labels = {"project_id": project, "job_id": str(1 + n % JOBS), "task_name": task}
        elif kind == ENDPOINT:
            labels["endpoint_id"] = str(1 + n % ENDPOINTS if shapes is REPEATED else 99)
        entry = {
            "insertId": f"{generator.getrandbits(64):x}",
            "logName": f"projects/{project}/logs/{task or 'stderr'}",
            "resource": {"type": kind, "labels": labels},
            "labels": {"compute.googleapis.com/zone": "us-central1-b"},
            "severity": severity,
            "textPayload": text.format(generator.randrange(10_000), generator.randrange(10_000)),
            "timestamp": at,
            "receiveTimestamp": at,
        }
        message = {
            "data": base64.b64encode(json.dumps(entry).encode()).decode(),
            "attributes": {"logging.googleapis.com/timestamp": at},
            "messageId": str(n),
            "publishTime": at,
        }
        yield {"message": message, "subscription": f"projects/{project}/subscriptions/medic-logs"}


def _rates(
    instances: Sequence[Instance], project: str, generator: random.Random, clock: Clock
) -> list[float]:
    """`clock` says when the entries were written."""
    seconds = [0.0] * len(instances)
    for _ in range(ENTRIES // SLICE):
        requests = [pushed(each) for each in pushes(project, clock(), generator)]
        for position, instance in enumerate(instances):
            began = time.perf_counter()
            instance.send(*requests)
            seconds[position] += time.perf_counter() - began
    return [ENTRIES / each for each in seconds]
