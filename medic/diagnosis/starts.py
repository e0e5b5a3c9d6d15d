"""Finds from a job's log or metrics whether and when it ran, if its own times do not show that."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, islice

from medic.diagnosis.logs.lines import SERVICE
from medic.model.base import Json
from medic.model.evidence import Evidence, LogLine
from medic.model.run import Run
from medic.model.start import has_early_start, with_start

_LINES_READ = 20_000
"""The number of lines to read from the top of a log, which may be a stream of any length."""
_RUNNING = re.compile(r"\bJob is running\b")
_PROGRAM = re.compile(
    r"Traceback \(most recent|\breplica \S+ exited|\b(epoch|step|loss)\W+\d", re.I
)
"""Recognises a program's output in a plain log, which does not say who wrote each line."""
_TRAINING_METRICS = "ml.googleapis.com/training/"


def with_true_start(evidence: Evidence) -> Evidence:
    """Returns the evidence with a `startTime` from the job's creation corrected, if the job ran."""
    job = evidence.child or evidence.resource or {}
    if not has_early_start(job) or Run.of(job).is_waiting:
        return evidence
    rest = iter(evidence.log)
    head = list(islice(rest, _LINES_READ))
    started = start_in_log(job, head)
    measured = (each for each in evidence.metrics if each.metric.startswith(_TRAINING_METRICS))
    if started is job and any(each.points for each in measured) and not Run.of(job).started_at:
        # The first saved point may not be the job's first point, so it does not give the start.
        started = with_start(job, None)
    log = evidence.log if isinstance(evidence.log, list) else chain(head, rest)
    if evidence.child:
        return replace(evidence, child=started, log=log)
    return replace(evidence, resource=started, log=log)


def start_in_log(job: Json, log: Iterable[LogLine]) -> Json:
    """Returns the job with its early `startTime` replaced, if its log shows that it started."""
    own = str(job.get("name")).rpartition("/")[2]
    has_run = False
    for line in log:
        if line.job not in (None, own):
            continue
        is_announced = line.replica in (None, SERVICE) and _RUNNING.search(line.text)
        if is_announced and line.at:
            return with_start(job, line.at)
        is_programs = line.replica != SERVICE and (line.replica or _PROGRAM.search(line.text))
        has_run = has_run or bool(is_announced or is_programs)
    return with_start(job, None) if has_run and not Run.of(job).started_at else job
