"""Turns a day's usage into a month's bill, at list prices in us-central1 with no free tier."""

from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.cost.sizes import SIZES, Size
from benchmarks.cost.usage import Usage
from medic.model.config import Config

DAYS = 30
GIB = 2**30
VCPU_SECOND, IDLE_VCPU_SECOND, GIB_SECOND = 0.000024, 0.0000025, 0.0000025
FIXED_USD = 2 * 0.10 + 2 * 0.06 + 2 * 0.10
"""The monthly cost of two Scheduler jobs, two secrets, and an assumed 2 GB of images."""

START_CPU_SECONDS = 3
MOST_STARTS_A_DAY = {"on_work": 24, "on_click": 24, "on_slack": 24, "on_log": 24}
"""Scheduler keeps these warm. Others start cold for each request, at most once in 15 minutes."""
LOG_BYTES_A_REQUEST = 3000
"""This covers the request log, the bot's own lines, and the message.

The message is priced as a log, which is more than Pub/Sub charges.
"""
AUDIT_DAYS = 400
INDEXED = 2
"""How many times larger a record is with its index entries."""


class Line(NamedTuple):
    item: str
    a_day: float | None
    usd: float


def bill(day: Usage) -> Iterator[Line]:
    def line(item: str, amount: float, price: float) -> Line:
        return Line(item, amount, DAYS * amount * price)

    yield line("Time series read", day["time series"], 0.50 / 1e6)
    for name, size in SIZES.items():
        yield line(f"Seconds of `{name}`", day[f"{name} seconds"], _usd_per_second(size))
    starts = {
        name: min(day[f"{name} requests"], MOST_STARTS_A_DAY.get(name, 24 * 4)) for name in SIZES
    }
    usd = sum(
        starts[name] * START_CPU_SECONDS / min(size.vcpus, 1) * _usd_per_second(size)
        for name, size in SIZES.items()
    )
    yield Line("Cold starts", sum(starts.values()), DAYS * usd)
    yield line("Requests", day["requests"], 0.40 / 1e6)
    yield line("Firestore reads", day["store reads"], 0.03 / 1e5)
    yield line("Firestore writes", day["store writes"], 0.09 / 1e5)
    yield line("Firestore deletions", day["records made"], 0.01 / 1e5)
    kept = INDEXED * day["stored bytes"] * Config().history_days / GIB
    yield Line("Firestore storage, once history is full", None, kept * 0.15)
    logged = day["audit bytes"] + LOG_BYTES_A_REQUEST * day["requests"]
    retained = day["audit bytes"] * (AUDIT_DAYS - DAYS)
    yield Line("Logs and messages", None, (DAYS * logged * 0.50 + retained * 0.01) / GIB)
    yield Line("Scheduler, secrets and images", None, FIXED_USD)


def warm_usd(size: Size) -> float:
    return DAYS * 24 * 3600 * (size.vcpus * IDLE_VCPU_SECOND + size.gib * GIB_SECOND)


def _usd_per_second(size: Size) -> float:
    return size.vcpus * VCPU_SECOND + size.gib * GIB_SECOND
