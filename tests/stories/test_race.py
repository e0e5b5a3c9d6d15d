"""Real `on_work` processes race on Google's Firestore emulator, and one is killed mid-action."""

import json
import os
import signal
import sys
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta

import requests

from medic.cli.demo.functions import SOURCE, child, free_ports, wait_for_port
from medic.cli.demo.setup import APPROVER
from medic.engine.approve import controls
from medic.model.audit import AuditRecord
from medic.model.incident import Incident
from medic.sandbox import Needs, Sandbox
from medic.store import queries
from tests.support.team import Team

JOBS, AFFORDABLE, WORKERS = 6, 3, 4


def start_workers(running, environ, folder):
    """Each process, by its URL."""
    started = {}
    for port in free_ports(WORKERS):
        command = [sys.executable, "-m", "functions_framework", f"--source={SOURCE}"]
        command += ["--target=on_work", "--host=127.0.0.1", f"--port={port}"]
        log = folder / f"on_work-{port}.log"
        started[port] = running.enter_context(child(command, os.environ | environ, log)), log
    for port, (process, log) in started.items():
        wait_for_port(port, process, log)
    return {f"http://127.0.0.1:{port}/": process for port, (process, _) in started.items()}


def push(url, incident):
    """The status of the answer, or None if the worker died first."""
    message = {"data": b64encode(incident.id.encode()).decode(), "attributes": {"work": "incident"}}
    envelope = {"message": message | {"messageId": "1"}, "subscription": "race"}
    try:
        return requests.post(url, json=envelope, timeout=120).status_code
    except requests.ConnectionError:
        return None


def test_racing_workers_keep_to_a_limit_though_one_is_killed_mid_action(
    firestore_emulator, tmp_path, monkeypatch
):
    monkeypatch.setenv("FIRESTORE_EMULATOR_HOST", firestore_emulator)
    with Sandbox() as box, ExitStack() as running:
        team = Team(box, tmp_path)
        stored = {"store": "firestore", "firestore": {"project": "race"}}
        stored["audit"] = {"project": box.project}
        team.configure(**stored)
        for number in range(JOBS):
            team.submit(
                Needs(minutes=4, ram_gb=41),
                name=f"job-{'abcdef'[number]}",
                image=f"gcr.io/p/{number}",
            )
        while [each.state for each in team.incidents] != ["proposed"] * JOBS:
            assert box.now.minute < 30
            box.tick()

        # Approved during a pause, all six are ready at once, and there is money for three.
        (price,) = {each.offers[0].plan.usd_charged for each in team.incidents}
        limits = {"usd_per_day": price * (AFFORDABLE + 0.5), "approval_hours": 0.5}
        limits |= {"outage_reserve_percent": 0}
        team.configure(**stored, limits=limits)
        workers = start_workers(running, team.environ, tmp_path)
        controls.pause(team.bot.store_ctx, "local:test")
        for card in box.slack.messages:
            box.slack.click(card, card.buttons[0], APPROVER)
        box.settle()
        assert [each.is_unsent for each in team.incidents] == [True] * JOBS
        controls.resume(team.bot.store_ctx, "local:test")
        box.skip(timedelta(minutes=1))

        (victim, *others), incidents = workers, team.incidents
        racing = []
        with ThreadPoolExecutor(JOBS * WORKERS) as threads:

            def kill_and_race():
                """Vertex has made the job, and its sender will never hear of it."""
                racing.extend(threads.submit(push, url, i) for i in incidents for url in others)
                os.killpg(workers[victim].pid, signal.SIGKILL)
                workers[victim].wait()

            box.faults.hold("CreateCustomJob", kill_and_race)
            assert push(victim, incidents[0]) is None
        assert workers[victim].wait() == -signal.SIGKILL
        assert len(racing) == JOBS * len(others)
        assert {each.result() for each in racing} <= {200, 500}
        assert len(box.changes) > 1, "the others sent nothing"
        orphan = team.bot.store.require(Incident, incidents[0].id)
        assert (orphan.state, orphan.attempt.job) == ("applying", None)

        box.tick(35)

        made = [each.request["customJob"]["labels"]["medic-incident"] for each in box.changes]
        assert len(made) == len(set(made)) == AFFORDABLE
        assert made[0] == orphan.id
        ends = {each.id: each.state for each in team.incidents}
        assert ends == {each.id: "fixed" if each.id in made else "expired" for each in incidents}
        assert len(box.slack.messages) == JOBS

        copies = [json.loads(each["jsonPayload"]["record"]) for each in box.logs.written]
        for incident in team.incidents:
            trail = list(team.bot.store.query(AuditRecord, queries.CHAIN, incident.id))
            assert [each.sealed() for each in trail] == trail
            hashes = [each.hash for each in trail]
            assert [*(each.previous for each in trail), incident.audit_hash] == ["", *hashes]
            assert {each["hash"] for each in copies if each["chain"] == incident.id} == set(hashes)
            events = [each.event for each in trail]
            assert events.count("sending") == events.count("sent") == made.count(incident.id)
