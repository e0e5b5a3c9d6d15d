"""Measures cold starts, from the start of a function's process to the end of its first work."""

import base64
import json
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from benchmarks.speed.figures import Figure, in_turn
from benchmarks.speed.install import Install, installed, pushed
from benchmarks.speed.instance import request
from handlers import signals
from medic.cli.demo.stories import REGION, custom_job
from medic.model.base import Json
from medic.sandbox import Needs

CLICK = b"payload=" + b"%7B%22type%22%3A%22block_actions%22%7D".ljust(8000, b"+")
"""This is as long as a real click, which includes its card. `on_slack` does not parse it."""

_numbers = count(1)


class Start(NamedTuple):
    milliseconds: float
    megabytes: float


def figures(rounds: int) -> Iterator[Figure]:
    with installed() as install:
        entries = failures(install, 2 * (1 + rounds))
        measures = {
            "bare": lambda: bare(install, "bare"),
            "on_slack": lambda: on_slack(install),
            "on_log": lambda: _publishing(install, "on_log", entries.pop()),
            "on_alert": lambda: on_alert(install),
            "sdk": lambda: bare(install, "sdk"),
            "libraries": lambda: bare(install, "libraries"),
            "on_work": lambda: on_work(install, entries.pop()),
        }
        taken = in_turn(rounds, measures)
    ms = {name: [each.milliseconds for each in starts] for name, starts in taken.items()}
    mb = {name: [each.megabytes for each in starts] for name, starts in taken.items()}
    baseline = "a bare function", ms["bare"]
    yield Figure("`on_slack`, to a click answered", "ms", ms["on_slack"], *baseline, at_most=2.75)
    yield Figure("`on_slack`, memory", "MB", mb["on_slack"])
    for name in ("on_log", "on_alert"):
        yield Figure(f"`{name}`, to a signal published", "ms", ms[name], *baseline, at_most=4)
        yield Figure(f"`{name}`, memory", "MB", mb[name], at_most=120)
    usual = "a function that imports `aiplatform`", ms["sdk"]
    yield Figure("`on_work`, to a card posted", "ms", ms["on_work"], *usual, at_most=0.7)
    yield Figure("`on_work`, memory", "MB", mb["on_work"], at_most=200)
    floor = "A function that only imports the libraries that a card needs"
    yield Figure(floor, "ms", ms["libraries"], *usual)
    yield Figure(f"{floor}, memory", "MB", mb["libraries"])


def bare(install: Install, source: str) -> Start:
    return _first_answer(install, "on_request", request(b"{}"), source)


def on_slack(install: Install) -> Start:
    start = _first_answer(install, "on_slack", request(CLICK, install.box.slack.sign(CLICK)))
    assert _published(install) == ["click"]
    return start


def on_alert(install: Install) -> Start:
    box = install.box
    labels = {"project_id": box.project, "location": REGION, "endpoint_id": str(next(_numbers))}
    alert = {
        "incident_id": f"0.{next(_numbers)}",
        "state": "open",
        "started_at": box.now.timestamp(),
        "summary": "The share of 5xx responses is above the threshold.",
        "resource": {"type": "aiplatform.googleapis.com/Endpoint", "labels": labels},
        "metric": {"type": "aiplatform.googleapis.com/prediction/online/response_count"},
    }
    box.pubsub.publish(box.pubsub.alert_topic, json.dumps({"incident": alert}).encode())
    return _publishing(install, "on_alert", install.take(box.pubsub.alert_topic)[0])


def on_work(install: Install, entry: Json) -> Start:
    """The function opens an incident, reads the job's log and metrics, and posts a fix."""
    box, posted = install.box, []
    signals.receive(install.bot, entry)
    (work_message,) = install.take(box.pubsub.work_topic)
    before = len(box.slack.messages)
    with install.start("on_work") as instance:
        box.faults.hold("chat.postMessage", lambda: posted.append(instance.milliseconds))
        instance.send(pushed(work_message))
        start = Start(posted[0], instance.megabytes)
    (card,) = box.slack.messages[before:]
    assert card.buttons[0]["action_id"] == "approve"
    return start


def failures(install: Install, jobs: int) -> list[Json]:
    """Returns the last log entry of each job. The jobs run out of RAM, and no two share a card."""
    box = install.box
    for n in range(jobs):
        job = custom_job(f"model-{n}-trainer", {"machineType": "n1-standard-8"}, [])
        job["jobSpec"]["workerPoolSpecs"][0]["containerSpec"]["imageUri"] = f"gcr.io/acme/m{n}:1"
        box.jobs.submit(REGION, job, Needs(minutes=10, ram_gb=41))
    pushes = install.take(box.pubsub.log_topic)
    return [each for each in pushes if b"Job failed." in base64.b64decode(each["message"]["data"])]


def _first_answer(install: Install, target: str, sent: bytes, source: str = "bot") -> Start:
    with install.start(target, source) as instance:
        instance.send(sent)
        return Start(instance.milliseconds, instance.megabytes)


def _publishing(install: Install, target: str, push: Json) -> Start:
    start = _first_answer(install, target, pushed(push))
    assert _published(install) == ["signal"]
    return start


def _published(install: Install) -> list[str]:
    pushes = install.take(install.box.pubsub.work_topic)
    return [each["message"]["attributes"]["work"] for each in pushes]
