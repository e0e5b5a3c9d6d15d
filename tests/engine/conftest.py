"""Troubles that take several steps to mend, each brought as far as its offer."""

from datetime import timedelta

import pytest

from medic.sandbox import ModelNeeds, Needs, NotebookNeeds, Traffic
from tests.support.team import REGION

ZONE = f"{REGION}-a"
T4 = {"machineType": "n1-standard-8", "acceleratorType": "NVIDIA_TESLA_T4", "acceleratorCount": 1}
MAY_ACT = dict.fromkeys(("redeploy", "undeploy", "resize_notebook"), "approve")
WEEK = timedelta(days=8)


class Troubles:
    def __init__(self, team):
        self.team, self.box = team, team.box
        self.configure()

    def configure(self, playbooks=(), **settings):
        """With no patrol of the metrics, so that only what a test raises is found."""
        playbooks = MAY_ACT | dict(playbooks)
        self.team.configure(playbooks=playbooks, patrol={"metrics": False}, **settings)

    def oom_endpoint(self, busy_ram_gb=14, per_minute=600, **options):
        name = self.box.endpoints.deploy(REGION, "ranker", traffic=Traffic(per_minute), **options)
        self.box.endpoints.set_needs(name, ModelNeeds(ram_gb=8, busy_ram_gb=busy_ram_gb))
        for _ in range(15):
            self.box.tick()
            if any(each.offers for each in self.team.incidents):
                return name
        raise AssertionError("no offer")

    def found(self, name, cause):
        model = self.team.models(name)[0]["id"] if "/endpoints/" in name else None
        assert self.team.find(name, cause, model)
        return name

    def idle_endpoint(self, **options):
        name = self.box.endpoints.deploy(REGION, "old", traffic=Traffic(0), age=WEEK, **options)
        return self.found(name, "idle")

    def high_floor(self):
        name = self.box.endpoints.deploy(
            REGION, "scorer", min_replicas=10, max_replicas=10, traffic=Traffic(600), age=WEEK
        )
        return self.found(name, "oversized")

    def large_gpu(self):
        name = self.box.endpoints.deploy(
            REGION,
            "tagger",
            "a2-highgpu-1g",
            max_replicas=1,
            traffic=Traffic(40),
            accelerator="NVIDIA_TESLA_A100",
            needs=ModelNeeds(vram_gib=4),
            age=WEEK,
        )
        return self.found(name, "oversized")

    def full_notebook(self, **options):
        name = self.box.notebooks.create(ZONE, "ada", needs=NotebookNeeds(ram_gb=22), **options)
        self.box.skip(timedelta(minutes=9))
        for _ in range(20):
            self.box.tick()
            if self.box.slack.messages:
                return name
        raise AssertionError("no card")

    def idle_notebook(self):
        needs = NotebookNeeds(in_use=False)
        return self.found(self.box.notebooks.create(ZONE, "ada", needs=needs, age=WEEK), "idle")

    def slow_job(self, cause, **needs):
        name = self.team.submit(Needs(minutes=600, log_every_minutes=10, **needs), machine=T4)
        self.box.skip(timedelta(minutes=80))
        return self.found(name, cause)

    def hung_job(self):
        return self.slow_job("hung", hangs_at_minute=15)

    def starved_job(self, **needs):
        return self.slow_job("input_starvation", vcpus_per_gpu=30, **needs)


@pytest.fixture
def troubles(team):
    return Troubles(team)
