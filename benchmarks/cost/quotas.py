"""The quotas and limits that a growing fleet reaches, with incidents spread evenly over the day."""

import math
from collections.abc import Callable
from typing import NamedTuple

from benchmarks.cost.pace import MULTIPLE
from benchmarks.cost.routine import ROUND_MINUTES
from benchmarks.cost.sizes import SIZES
from benchmarks.cost.usage import Usage
from benchmarks.cost.workload import LARGE, MINUTES, Workload
from medic.engine.tick import MAX_PER_TICK
from medic.engine.vertex_quota import ROUTINE_CALLS_A_MINUTE
from medic.model.limits import Limits
from medic.model.patrol import CALLS_A_MINUTE

RESIDENT_MB = 200
"""The assumed memory use of `on_work` before it does anything."""


class Quota(NamedTuple):
    name: str
    limit: float
    load: Callable[[float], float]
    """Returns the usage at a multiple of the fleet."""

    @property
    def multiple(self) -> float:
        usual = self.load(1)
        slope = self.load(2) - usual
        return 1 + (self.limit - usual) / slope if slope > 0 else math.inf


def quotas(work: Workload) -> list[Quota]:
    """Returns the quotas in the order in which a growing fleet reaches them."""

    def a_minute(*names: str) -> Callable[[float], float]:
        return lambda times: sum(work.day(times)[name] for name in names) / MINUTES

    def during(round_name: str, name: str) -> Callable[[float], float]:
        """Adds all the calls of one patrol round to the incidents' calls in that minute."""

        def load(times: float) -> float:
            of_round: Usage = getattr(work.routine(times), round_name)
            return work.incidents(times)[name] / MINUTES + of_round[name]

        return load

    def incidents_mean(times: float) -> float:
        return work.incidents(times)["Vertex calls"] / MINUTES

    def patrol_mean(times: float) -> float:
        """Draws a line through the two fleets whose calls were counted."""
        usual, large = work.usual.round["Vertex calls"], work.pace.round
        daily = work.usual.long_round["Vertex calls"] - usual
        least = usual / ROUND_MINUTES + daily / MINUTES
        most = large / ROUND_MINUTES + work.pace.long_check / MINUTES
        return least + (most - least) * (times - 1) / (MULTIPLE - 1)

    def digest_megabytes(times: float) -> float:
        usual, large = work.usual.digest["MB"], work.large_digest["MB"]
        return usual + (large - usual) * (times - 1) / (LARGE - 1)

    metrics = during("long_round", "metric queries")
    limits, worker = Limits(), SIZES["on_work"]
    found = [
        Quota(
            "Vertex: the incidents' mean requests a minute", ROUTINE_CALLS_A_MINUTE, incidents_mean
        ),
        Quota("Vertex: the patrol's mean requests a minute", CALLS_A_MINUTE, patrol_mean),
        Quota("Vertex: jobs created a minute", 60, a_minute("CreateCustomJob")),
        Quota("Monitoring: queries in the minute of a round", 6000, metrics),
        Quota("Slack: edits a minute", 50, a_minute("chat.update")),
        Quota("Slack: posts a minute in one channel", 60, a_minute("chat.postMessage")),
        Quota("Firestore: writes a minute to the tally", 60, a_minute("tally writes")),
        Quota("`limits.log_reads_per_minute`", limits.log_reads_per_minute, a_minute("log reads")),
        Quota(
            "`limits.usd_per_day`",
            limits.usd_per_day,
            lambda times: work.incidents(times)["dollars reserved"],
        ),
        Quota(
            "The tick: hints a minute",
            MAX_PER_TICK,
            lambda times: work.incidents(times)["on_work requests"] / MINUTES,
        ),
        Quota(
            "`on_work`: request seconds a minute",
            60 * worker.max_instances * worker.concurrency,
            a_minute("on_work seconds"),
        ),
        Quota(
            "`on_work`: seconds of a round",
            60 * ROUND_MINUTES,
            lambda times: work.routine(times).round["seconds"],
        ),
        Quota(
            "`on_work`: seconds of the weekly digest",
            worker.timeout_seconds,
            lambda times: work.routine(times).digest["seconds"],
        ),
        Quota(
            "`on_work`: MB for the weekly digest",
            1024 * worker.gib - RESIDENT_MB,
            digest_megabytes,
        ),
    ]
    return sorted(found, key=lambda each: each.multiple)
