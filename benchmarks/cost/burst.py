"""Counts the calls to Vertex AI in each minute of a large sweep that fails and is approved."""

from collections import Counter
from datetime import datetime

from benchmarks.cost.usage import usage_of
from benchmarks.rig.install import HUNGRY, NO_PATROL, installed
from benchmarks.rig.process import Process

JOBS = 150


def busiest_minute(process: Process) -> float:
    with installed(process, patrol=NO_PATROL, limits={"usd_per_day": 100_000}) as install:
        for seed in range(JOBS):
            install.submit("sweep", HUNGRY, seed)
        install.tick_until("proposed", JOBS)
        install.box.tick(2)  # The bot waits between updates of a shared card.
        install.approve()
        install.tick_until("fixed", JOBS)
    calls: Counter[datetime] = Counter()
    for each in install.served:
        calls[each.at.replace(second=0, microsecond=0)] += round(usage_of([each])["Vertex calls"])
    return max(calls.values())
