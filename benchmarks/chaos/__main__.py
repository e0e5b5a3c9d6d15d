"""`python -m benchmarks.chaos`: plays the schedules, and exits with 1 if any breaks a promise."""

import argparse
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from itertools import takewhile

from benchmarks.chaos.report import FULL_SIZE, Report
from benchmarks.chaos.schedule import Outcome, play, play_untraced, prepare_process

_SPAWN = multiprocessing.get_context("spawn")  # gRPC does not survive a fork.


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.chaos", description=__doc__)
    parser.add_argument("--schedules", type=_positive, default=FULL_SIZE)
    parser.add_argument("--seed", type=int, default=0, help="the first schedule's; each adds one")
    parser.add_argument("--jobs", type=_positive, default=os.cpu_count() or 1, help="processes")
    parser.add_argument("--only", type=int, metavar="SEED", help="replay one, and print its trace")
    options = parser.parse_args()
    os.environ["NO_GCE_CHECK"] = "true"
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")  # Otherwise gRPC logs each shutdown.

    if options.only is not None:
        outcome = play(options.only)
        allowed = (f"known limit: {each}" for each in outcome.known_limits)
        print(*outcome.trace, *allowed, *outcome.violations or ["no violation"], sep="\n")
        return bool(outcome.violations)

    report, started = Report(), time.monotonic()
    seeds = range(options.seed, options.seed + options.schedules)
    for outcome in _outcomes(seeds, options.jobs):
        report.add(outcome)
        for violation in outcome.violations:
            print(f"seed {outcome.seed}: {violation}", file=sys.stderr)
        if report.schedules % 100 == 0:
            print(f"{time.monotonic() - started:.0f} s: {report.progress()}", file=sys.stderr)
    print(*report.lines(), sep="\n")
    seconds, last = time.monotonic() - started, options.seed + report.schedules - 1
    print(f"Seeds {options.seed} to {last}, in {seconds:.0f} s with --jobs {options.jobs}")
    return bool(report.failed or report.shortfalls or report.schedules < len(seeds))


def _outcomes(seeds: range, jobs: int) -> Iterator[Outcome]:
    """Ends early at Ctrl-C or SIGTERM, so that the figures so far are still printed."""
    stopped: list[int] = []
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda received, _: stopped.append(received))
    pool = ProcessPoolExecutor(jobs, _SPAWN, prepare_process, (_cores(jobs),))
    try:
        yield from takewhile(lambda _: not stopped, pool.map(play_untraced, seeds))
    except BrokenProcessPool:
        print("A process that was playing schedules has ended.", file=sys.stderr)
    finally:
        pool.shutdown(cancel_futures=True)


def _cores(jobs: int) -> "multiprocessing.Queue[int] | None":
    """Returns a core for each process, if the run uses all cores. Only Linux can pin a process."""
    if not hasattr(os, "sched_getaffinity") or len(os.sched_getaffinity(0)) != jobs:
        return None
    cores: multiprocessing.Queue[int] = _SPAWN.Queue()
    for core in os.sched_getaffinity(0):
        cores.put(core)
    return cores


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("give 1 or more")
    return int(text)


if __name__ == "__main__":
    sys.exit(main())
