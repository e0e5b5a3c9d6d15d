"""Finds the cause of a problem in a log.

Entries are split into lines. A quick prefilter handles most lines, and the others are checked for
tracebacks and signatures. These three steps do their work once for each template of a line (see
`medic.model.templates`). The timeline drops the findings that the program recovered from, and the
ranking picks the cause among those that remain.
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

from medic.diagnosis.advice import advised
from medic.diagnosis.logs.catalogue import catalogue_for
from medic.diagnosis.logs.endings import with_ending
from medic.diagnosis.logs.entries import line_of, text_of
from medic.diagnosis.logs.lines import SERVICE
from medic.diagnosis.logs.program_clues import LogStart
from medic.diagnosis.logs.ranking import pick_cause
from medic.diagnosis.logs.reader import read_findings
from medic.diagnosis.logs.shared_lines import WithoutSharedLines
from medic.diagnosis.logs.timeline import Timeline
from medic.model.baseline import GoodLog
from medic.model.diagnosis import Cause, Diagnosis
from medic.model.evidence import LogLine
from medic.model.kinds import Workload
from medic.model.signatures import SignatureSettings

__all__ = ["diagnose_log", "line_of", "text_of"]

_SHARED = "The errors that the successful run printed too are not taken for the cause."
_FIXED_BY_SETTINGS = {Cause.GPU_OOM, Cause.HOST_OOM, Cause.SHM_EXHAUSTED, Cause.NUMERICAL}


def diagnose_log(
    lines: Iterable[LogLine],
    workload: Workload,
    *,
    error: str = "",
    failed: bool = False,
    succeeded: bool = False,
    hours: float | None = None,
    signatures: SignatureSettings | None = None,
    good: GoodLog | None = None,
) -> Diagnosis:
    """Finds the cause in a log, in one pass and with bounded memory.

    `lines` come oldest first. `error` is the job's `error.message`. `failed` says that the API
    reports a failure, which rules out the cause `none`. `succeeded` says that it reports a success,
    so only a problem that spoils the result counts. `hours` is how long the job ran.
    `signatures` holds the signatures that the config adds or silences. `good` is the log of a run
    that succeeded.
    """
    timeline = Timeline(workload, silenced=signatures.silence if signatures else ())
    start = LogStart(lines)
    log = chain(start, [LogLine(error, SERVICE)])
    shared = WithoutSharedLines(good, timeline) if good and good.problems else None
    counts = shared.lines if shared else None
    read_findings(log, catalogue_for(signatures), workload, shared or timeline, counts)
    has_only_shared = shared and shared.finish()
    timeline.close(failed=failed, succeeded=succeeded)
    found = with_ending(pick_cause(timeline, error=error, failed=failed, hours=hours), timeline)
    if has_only_shared and found.cause in (Cause.UNKNOWN, Cause.NONE):
        found = found.but(advice=(_SHARED, *found.advice))
    if workload is Workload.TRAINING and found.cause in _FIXED_BY_SETTINGS:
        found = found.but(program=start.added_to(found.program, found.evidence))
    logged = found.draft.logged | found.program.clues | start.conditions()
    found = found.but(draft=replace(found.draft, logged=logged))
    return found if found.cause is Cause.NONE else advised(found, workload)
