"""Plays one schedule: first with faults, and then without them until the bot has finished."""

import gc
import logging
import os
import signal
import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial
from multiprocessing import Queue
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from benchmarks.chaos.caches import caches
from benchmarks.chaos.channel import direct_channels
from benchmarks.chaos.deliveries import Deliveries
from benchmarks.chaos.events import EventLog
from benchmarks.chaos.faults import FaultMix
from benchmarks.chaos.gated_bot import gated_bot
from benchmarks.chaos.instances import Instances
from benchmarks.chaos.judge import judge
from benchmarks.chaos.judge.endings import unfinished
from benchmarks.chaos.other_changes import Others
from benchmarks.chaos.people import People
from benchmarks.chaos.scenario import Scenario
from benchmarks.chaos.scheduler import Runner
from benchmarks.chaos.seeds import scenario_of
from benchmarks.chaos.stories import story_named
from medic.app.wiring import Bot
from medic.cli.demo.setup import configure
from medic.sandbox import Sandbox

MINUTE = timedelta(minutes=1)
LATENCY = timedelta(seconds=5)
"""All times are multiples of this, so the real duration of a run cannot change a comparison."""
DRAIN_WITHIN = timedelta(hours=5)
SETTLING = timedelta(minutes=22)
"""How long after the last job has ended a patrol may take to find it."""
_MEMORY = Path("/dev/shm")


@dataclass(frozen=True)
class Outcome:
    seed: int
    violations: list[str]
    counts: Counter[str] = field(default_factory=Counter)
    known_limits: Counter[str] = field(default_factory=Counter)
    faults: Counter[str] = field(default_factory=Counter)
    points: set[str] = field(default_factory=set)
    crash_points: set[str] = field(default_factory=set)
    trace: list[str] = field(default_factory=list)


def play(seed: int, scenario: Scenario | None = None, *, over_sockets: bool = False) -> Outcome:
    random = Random(seed)
    return _play(seed, scenario or scenario_of(seed, random), random, over_sockets=over_sockets)


def play_without_faults(scenario: Scenario) -> Outcome:
    """No call fails and people press every button, so chance does not decide what happens."""
    return _play(0, scenario, Random(0), has_faults=False)


def _play(
    seed: int,
    scenario: Scenario,
    random: Random,
    *,
    has_faults: bool = True,
    over_sockets: bool = False,
) -> Outcome:
    with ExitStack() as stack:
        logging.disable()
        stack.callback(logging.disable, logging.NOTSET)
        # On a disk, most of the time would go in waiting for SQLite's commits.
        folder = stack.enter_context(TemporaryDirectory(dir=_MEMORY if _MEMORY.is_dir() else None))
        box = stack.enter_context(Sandbox())
        if not over_sockets:
            stack.enter_context(direct_channels(box))
            stack.enter_context(caches())
        with closing(_Schedule(box, Path(folder), scenario, random)) as schedule:
            schedule.play(has_faults=has_faults)
        event_log = schedule.event_log
        ruling = judge(box, schedule.ungated.store, scenario, event_log)
    return Outcome(
        seed,
        ruling.violations,
        ruling.counts,
        ruling.known_limits,
        event_log.faults,
        event_log.points,
        event_log.crash_points,
        event_log.trace,
    )


def prepare_process(cores: "Queue[int] | None" = None) -> None:
    if cores:  # The threads take turns, which is quicker on one core.
        os.sched_setaffinity(0, {cores.get()})
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent process prints the figures so far.
    gc.freeze()
    gc.set_threshold(50_000, 10, 10)


def play_untraced(seed: int) -> Outcome:
    """An error in the harness or the sandbox fails this schedule, and lets a long run go on."""
    try:
        return replace(play(seed), trace=[])
    except Exception:
        return Outcome(seed, [f"harness: {traceback.format_exc(limit=-4)}"])


class _Schedule:
    def __init__(self, box: Sandbox, folder: Path, scenario: Scenario, random: Random) -> None:
        environ = configure(box, folder, **scenario.settings(box))
        self.ungated, self.event_log = Bot(environ), EventLog(box)
        self._box, self._scenario, self._random = box, scenario, random
        self._start = box.now
        self._next_minute = box.now + MINUTE
        self._fault_mix = FaultMix(random, box.now + scenario.minutes * MINUTE, scenario.aim)
        self._deliveries = Deliveries(box, self._fault_mix, self.event_log)
        self._people = People(box, random, self.event_log, scenario)
        story = story_named(scenario.story) if scenario.story else None
        self._others = story and Others(box, random, self.event_log, story)
        boot = partial(gated_bot, environ, self.ungated, lambda: box.now)
        self._instances = Instances(box, self._fault_mix, self.event_log, self._deliveries, boot)

        self.event_log.note(str(scenario))
        if scenario.list_lag:
            self.event_log.faults["slow list"] += 1
        box.jobs.list_lag = scenario.list_lag
        # The bot relies on these two to show up within ten minutes.
        box.batches.list_lag = box.pipelines.list_lag = min(scenario.list_lag, 9 * MINUTE)
        # The bot is installed now, and the patrol ignores failures from before that.
        # For a story it is installed earlier, so that the patrol's first round comes soon.
        head_start = self.ungated.config.patrol.every - 2 * MINUTE if story else timedelta()
        self.ungated.clock = lambda: box.now - head_start
        self.ungated.start()
        self.ungated.clock = lambda: box.now

    def play(self, *, has_faults: bool) -> None:
        self._fault_mix.is_off = not has_faults
        if self._scenario.starts_paused:
            self._people.pause()
        self._instances.scheduler.run(self._turns())

    def close(self) -> None:
        self._instances.close()

    def _turns(self) -> Iterator[Runner]:
        while self._box.now < self._fault_mix.until + DRAIN_WITHIN and not self.event_log.bugs:
            if runner := self._next_runner():
                yield runner
            elif self._is_over():
                return
            elif not (self._people_are_active and self._people.answer_early_cards()):
                self._wait_until(self._next_event())

    @property
    def _people_are_active(self) -> bool:
        return not (self._fault_mix.is_off or self._is_quiet_minute)

    @property
    def _is_quiet_minute(self) -> bool:
        return (self._box.now - self._start) // MINUTE in self._scenario.quiet_minutes

    def _next_runner(self) -> Runner | None:
        """Returns the worker that runs next, or None if no worker has work."""
        now, random, fault_mix = self._box.now, self._random, self._fault_mix
        if self._others:
            self._others.react()
        awake = [each for each in self._instances.busy if each.wakes_at <= now]
        ready = self._deliveries.ready() if len(awake) < fault_mix.workers else []
        if not (awake or ready):
            return None
        if self._people_are_active:
            if random.random() < 0.0015 / fault_mix.switching:
                self._people.interfere()
            if self._others and random.random() < 0.02 / fault_mix.switching:
                self._others.interfere()
            if random.random() < 0.002 / fault_mix.switching:
                self._wait_until(now + LATENCY)
        if ready and (not awake or random.random() < 0.6):
            return self._instances.assign(self._deliveries.take(ready)).runner
        return random.choice(awake).runner

    def _next_event(self) -> datetime:
        times = [
            self._next_minute,
            self._people.resume_at,
            *(each.due_at for each in self._deliveries.pending),
            *(each.wakes_at for each in self._instances.busy),
        ]
        return min(each for each in times if each and each > self._box.now)

    def _wait_until(self, moment: datetime) -> None:
        self._box.skip(moment - self._box.now)
        self.event_log.take_snapshot()
        if self._people.resume_at and self._people.resume_at <= moment:
            self._people.resume()
        if moment >= self._next_minute:
            self._next_minute += MINUTE
            self._each_minute()

    def _each_minute(self) -> None:
        box, fault_mix = self._box, self._fault_mix
        for case in self._scenario.cases:
            if box.now == self._start + case.after:
                name = self.event_log.resources[case.name] = case.start(box)
                if self._others or case.kind == "endpoint":
                    self.event_log.story_resource = name
                    self.event_log.take_snapshot()
        if self._others and self._people_are_active:
            self._others.each_minute()
        if box.now == fault_mix.until:
            fault_mix.is_off = True
            self.event_log.note("the faults stop")
        # A tick with nothing due would only make one query.
        if any(self.ungated.store.due(box.now)):
            box.pubsub.publish(box.pubsub.work_topic, b"tick")
        if not fault_mix.is_off:
            if self._people_are_active:
                self._people.answer_cards()
        elif box.now < fault_mix.until:  # A schedule without faults.
            if not self._is_quiet_minute:
                self._people.press_everything()
        elif self.ungated.store_ctx.controls().pause:
            self._people.resume()
        elif self._scenario.answered:
            self._people.finish_cards()

    def _is_over(self) -> bool:
        box = self._box
        if box.now < self._fault_mix.until or self._deliveries.pending or self._instances.busy:
            return False
        if any(unfinished(self.ungated.store, box.now)):
            return False
        if self._others:
            return True
        runs = [*box.jobs.all(), *box.pipelines.all(), *box.batches.all()]
        if any("endTime" not in run for run in runs):
            return False
        ends = (datetime.fromisoformat(run["endTime"]) for run in runs)
        return box.now >= max(ends, default=self._start) + SETTLING
