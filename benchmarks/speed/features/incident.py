"""Measures an overloaded endpoint's chart, and the approval of its fix at the terminal."""

import os
from collections.abc import Iterator
from functools import partial

from benchmarks.rig import REGION
from benchmarks.rig.install import installed
from benchmarks.rig.process import Process
from benchmarks.speed.figures import Figure
from medic.cli.connect import local_actor
from medic.cli.demo.setup import APPROVER
from medic.sandbox import Traffic

_CALM, _BUSY = (Traffic(per_minute=n, capacity_per_replica=1000) for n in (900, 3300))


def figures(process: Process, rounds: int) -> Iterator[Figure]:
    charts, approvals = [], []
    for _ in range(1 + rounds):  # The first round loads the modules.
        people = {APPROVER: [local_actor(os.getuid())]}
        with installed(process, people=people) as install:
            endpoints = install.box.endpoints
            name = endpoints.deploy(REGION, "scorer", traffic=_CALM, min_replicas=2, max_replicas=2)
            endpoints.set_traffic(name, _BUSY)
            install.tick_until("proposed")
            install.box.tick(2)
            assert install.box.slack.files
            charts.append(1000 * sum(e.cpu_seconds for e in install.served if e.work == "chart"))
            (incident,) = install.incidents()
            approve = partial(install.medic, "approve", incident.id, "--yes")
            approvals.append(process.milliseconds(approve))
            install.tick_until("fixed")
    yield Figure("A chart, read, drawn and shown: CPU", "ms", charts[1:])
    yield Figure("The first chart of an instance: CPU", "ms", charts[:1])
    yield Figure("`medic approve`: CPU", "ms", approvals[1:])
