"""A bot installed in its own sandbox, with a record of each request to its functions."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.rig import REGION, T4, inside
from benchmarks.rig.process import Process
from medic.cli.demo.setup import APPROVER, configure
from medic.cli.demo.stories import custom_job
from medic.model.incident import Incident
from medic.sandbox import Needs, Sandbox
from medic.sandbox.world import Json
from medic.store import queries
from medic.store.sqlite import SqliteStore

HUNGRY = Needs(minutes=60, ram_gb=41, ram_peak_minute=2, log_every_minutes=60)
NO_PATROL = {"every_minutes": 1440}
"""With these settings, the patrol does not run during the first day."""


class Served(NamedTuple):
    at: datetime
    function: str
    work: str
    """The kind of a message on the work topic."""
    cpu_seconds: float
    calls: Counter[str]
    """The calls to Google and Slack, by method."""
    counts: Counter[str]
    """The request's use of the store, and the number of time series that it read."""


class Install:
    def __init__(self, process: Process, box: Sandbox, folder: Path, **settings: Any) -> None:
        self.process, self.box = process, box
        self.served: list[Served] = []
        projects = [{"id": box.project, "regions": [REGION]}]
        self.environ = configure(box, folder, projects=projects, **settings)
        self.store = SqliteStore(folder / "medic.db")
        """The bot's store. The benchmark's reads and writes through this object are not counted."""
        box.pubsub.subscribe(box.pubsub.alert_topic, partial(self._serve, "on_alert"))
        box.pubsub.subscribe(box.pubsub.log_topic, partial(self._serve, "on_log"))
        box.pubsub.subscribe(box.pubsub.work_topic, partial(self._serve, "on_work"))
        box.slack.interactivity = lambda *request: self._serve("on_slack", request)

    def submit(self, family: str, needs: Needs, seed: int = 0) -> str:
        job = custom_job(family, T4, [f"--seed={seed}"])
        return self.box.jobs.submit(REGION, job, needs)

    def approve(self, most: int | None = None) -> None:
        """Presses the Approve button of each card that has one."""
        cards = (each for each in self.box.slack.messages if each.buttons)
        for card in [each for each in cards if each.buttons[0]["action_id"] == "approve"][:most]:
            self.box.slack.click(card, card.buttons[0], user=APPROVER)
            self.box.settle()

    def medic(self, *words: str) -> None:
        self.process.run(inside.medic, [*words, "--config", self.environ["MEDIC_CONFIG"]])

    def incidents(self) -> list[Incident]:
        return list(self.store.query(Incident, queries.INCIDENTS))

    def tick_until(self, state: str, count: int = 1, minutes: int = 300) -> None:
        for _ in range(minutes):
            states = Counter(each.state.value for each in self.incidents())
            if states[state] >= count:
                return
            self.box.tick()
        raise AssertionError(f"{count} incidents should be {state}, but there are {dict(states)}")

    def _serve(self, function: str, payload: Json | tuple[bytes, dict[str, str]]) -> int:
        box, process = self.box, self.process
        box.calls.clear()
        cpu, series = process.cpu_seconds, box.metrics.series_billed
        messages = len(box.pubsub.published)
        counts = process.run(inside.serve, self.environ, box.now, function, payload)
        counts["time series"] = box.metrics.series_billed - series
        calls = Counter(method for method, _ in box.calls)
        # A request publishes at most once. The other topics get only what Google sends.
        published = box.pubsub.published[messages:]
        calls["publish"] = int(any(each.topic == box.pubsub.work_topic for each in published))
        work = ""
        if function == "on_work" and isinstance(payload, dict):
            work = payload["message"].get("attributes", {}).get("work", "tick")
        self.served.append(
            Served(box.now, function, work, process.cpu_seconds - cpu, calls, counts)
        )
        return 200


@contextmanager
def installed(process: Process, **settings: Any) -> Iterator[Install]:
    """`settings` are top-level keys of medic.yaml."""
    with tempfile.TemporaryDirectory() as folder, Sandbox() as box:
        yield Install(process, box, Path(folder), **settings)
        assert not box.pubsub.nacks, box.pubsub.nacks[0]
