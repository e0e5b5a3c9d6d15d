"""Three incidents, each played alone from its first signal until the bot has no more to do."""

import json
from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

from benchmarks.cost.usage import Usage, usage_of
from benchmarks.rig import REGION
from benchmarks.rig.install import Install, installed
from benchmarks.rig.process import Process
from medic.model.audit import AuditRecord
from medic.model.incident import Incident
from medic.model.record import Card
from medic.sandbox import Crash, Needs, Traffic

JOB_MINUTES = 120
MINUTES_TO_APPROVE = 10


class Story(NamedTuple):
    title: str
    a_day: int
    play: Callable[[Install], None]


class Played(NamedTuple):
    story: Story
    incident: Incident
    usage: Usage


def play(process: Process, story: Story) -> Played:
    with installed(process, patrol={"every_minutes": 1440, "metrics": False}) as install:
        install.box.tick(2)
        install.served.clear()
        story.play(install)
        (incident,), store = install.incidents(), install.store
        assert incident.is_finished, incident.note
        usage = usage_of(each for each in install.served if each.work not in ("tick", "patrol"))
        # A tick reads each record that it finds due.
        due_records = sum(
            each.work not in ("", "signal", "tick", "patrol") for each in install.served
        )
        usage["store reads"] += due_records
        usage["due records"] = due_records
        usage["dollars reserved"] = sum(each.usd_reserved for each in incident.attempts)
        usage["audit bytes"] = len(json.dumps(install.box.logs.written))
        kept = [each.record for kind in (Incident, Card, AuditRecord) for each in store.scan(kind)]
        usage["stored bytes"] = sum(len(each.model_dump_json()) for each in kept if each)
    return Played(story, incident, usage)


def _approve_until_fixed(install: Install) -> None:
    install.tick_until("proposed")
    install.box.tick(MINUTES_TO_APPROVE)
    install.approve()
    install.tick_until("fixed")


def _out_of_memory(install: Install) -> None:
    install.submit("trainer", Needs(minutes=JOB_MINUTES, ram_gb=41))
    _approve_until_fixed(install)


def _bug(install: Install) -> None:
    frame = '  File "/app/train.py", line 7, in <module>'
    crash = Crash(["Traceback (most recent call last):", frame, "KeyError: 'label'"])
    install.submit("trainer", Needs(minutes=JOB_MINUTES, crash=crash))
    install.tick_until("advised")


def _overload(install: Install) -> None:
    box = install.box
    normal, busy = (Traffic(per_minute=n, capacity_per_replica=1000) for n in (900, 3300))
    name = box.endpoints.deploy(
        REGION, "scorer", min_replicas=2, max_replicas=2, traffic=normal, age=timedelta(days=9)
    )
    box.endpoints.set_traffic(name, busy)
    _approve_until_fixed(install)
    box.endpoints.set_traffic(name, normal)
    box.tick(26 * 60)
    assert [each.method for each in box.changes] == ["MutateDeployedModel"] * 2


FIXED = Story("Out of memory, fixed", 30, _out_of_memory)
ADVISED = Story("A bug, advised", 15, _bug)
RAISED = Story("Overload, raised and expired", 2, _overload)
STORIES = (FIXED, ADVISED, RAISED)
