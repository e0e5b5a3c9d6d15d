"""Peaks of memory, measured in a process of their own.

tracemalloc counts every thread of its process, and earlier tests leave some running.
"""

import multiprocessing
import tracemalloc
from concurrent.futures import ProcessPoolExecutor


def new_process():
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def peak_of_reading(start, unit, count):
    import io

    from medic.cli.logfiles.read import read_log

    data = start + unit * count
    stream = io.BytesIO(data.encode())
    read, peak = _traced(lambda: sum(len(line.text) for line in read_log(stream)))
    assert read > len(data) / 2
    return peak


def peak_of_diagnosing(traceback, count):
    """Each copy of the traceback has its number in place of NUMBER."""
    from medic.diagnosis.logs import diagnose_log
    from medic.model.evidence import LogLine, Workload

    log = (LogLine(line.replace("NUMBER", str(n))) for n in range(count) for line in traceback)
    return _traced(lambda: diagnose_log(log, Workload.TRAINING))[1]


def _traced(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
