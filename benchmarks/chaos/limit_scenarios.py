"""For each limit, a scenario in which the bot would exceed that limit if it ignored it."""

from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any

from benchmarks.chaos.overruns import HANGS, SILENT, large_jobs
from benchmarks.chaos.scenario import ABOVE_LIMIT, QUIET_PATROL, Case, Scenario, start_job
from benchmarks.chaos.stories import story_scenario


def _jobs(*programs: str, apart: int = 0) -> list[Case]:
    return [
        Case(f"{each}-{n}", "job", timedelta(minutes=1 + n * apart), partial(start_job, each, n))
        for n, each in enumerate(programs)
    ]


def _scenario(cases: list[Case], mode: str = "auto", minutes: int = 25, **limits: Any) -> Scenario:
    limits = {"cooldown_minutes": 0} | limits
    return Scenario(mode, limits, cases, minutes, extras=QUIET_PATROL)


LIMIT_SCENARIOS = {
    "attempts": _scenario(_jobs("hungrier"), attempts=1),
    "retries": _scenario(_jobs("unlucky"), retries=1),
    "usd_per_fix": _scenario(large_jobs(SILENT), "approve", usd_per_fix=9),
    "usd_per_day": _scenario(_jobs("hungry", "killed"), usd_per_day=15, outage_reserve_percent=0),
    "outage_reserve_percent": _scenario(_jobs("hungry", "killed"), usd_per_day=30),
    "approvers_above_limit": _scenario(
        _jobs("hungry"), "approve", usd_per_fix=0.2, approvers_above_limit=ABOVE_LIMIT
    ),
    "unpriced_usd": _scenario(_jobs("tpu"), "approve", usd_per_fix=50, unpriced_usd=60),
    "max_vcpus": _scenario(
        large_jobs(replace(HANGS, ram_gb=450, hangs_at_minute=None)), max_vcpus=64
    ),
    "max_ram_gb": _scenario(_jobs("hungry"), max_ram_gb=40),
    "max_gpus": _scenario(_jobs("wide"), max_gpus=0),
    "max_replicas": story_scenario("surge", max_replicas=3),
    "automatic_per_hour": _scenario(_jobs("hungry", "killed"), automatic_per_hour=1),
    "cooldown_minutes": _scenario(_jobs("hungrier"), cooldown_minutes=20),
    "failures_in_a_row": _scenario(_jobs("hungrier"), failures_in_a_row=1),
    "two_approvers_above_usd": _scenario(_jobs("hungry"), "approve", two_approvers_above_usd=5),
    "approval_hours": replace(
        _scenario(_jobs("hungry"), "approve", 35, approval_hours=0.1), quiet_minutes=range(25)
    ),
    "floor_hours": story_scenario("ebb", floor_hours=2),
    "floor_warning_minutes": story_scenario("ebb", floor_hours=1.25, floor_warning_minutes=10),
    "undo_days": replace(
        story_scenario("abandoned", undo_days=0.01),
        minutes=140,
        quiet_minutes=range(15, 130),
        undo_chance=1,
    ),
    "log_reads_per_minute": _scenario(
        _jobs(*["hungry"] * 12), "watch", 15, log_reads_per_minute=10
    ),
}
"""`queued_minutes` is missing because it only says when to report, and blocks nothing."""
