"""Starts the bot's process, runs tasks in it, and measures them."""

import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, Self, TypeVar

from benchmarks.rig import inside

T = TypeVar("T")


class Process:
    def __init__(self) -> None:
        os.environ.setdefault("GRPC_VERBOSITY", "ERROR")  # Otherwise gRPC logs each shutdown.
        self.cpu_seconds = 0.0
        """The CPU time of the tasks, without the cost of sending them to the process."""
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown()

    def run(self, task: Callable[..., T], *args: Any) -> T:
        result: T
        result, seconds = self._pool.submit(inside.timed, task, *args).result()
        self.cpu_seconds += seconds
        return result

    def milliseconds(self, act: Callable[[], object]) -> float:
        """Returns the CPU time that `act` causes in the bot's process."""
        self._pool.submit(inside.begin, tracing=False).result()
        before = self.cpu_seconds
        act()
        return 1000 * (self.cpu_seconds - before)

    def megabytes(self, act: Callable[[], object]) -> float:
        """Returns the peak of Python's allocations during `act`. Resident size would hide it."""
        self._pool.submit(inside.begin, tracing=True).result()
        act()
        return self._pool.submit(inside.end_trace).result() / 2**20
