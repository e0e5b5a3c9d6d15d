"""The bot's Cloud Logging filters. They use about a fifth of the limit of 60 reads a minute."""

from collections.abc import Iterator
from datetime import timedelta
from functools import partial

from medic.cli.doctor.module import SINK_FILTER
from medic.cli.drill.queries.query import ABSENT_IDS, DrillQuery, Target
from medic.cli.watch.log_poller import PROBLEM_FILTER
from medic.errors import TemporaryError
from medic.model.signal import Kind
from medic.scan.past_failure import JOB_ENTRIES

_WINDOW = timedelta(minutes=5)
"""The window is short, so that Logging answers quickly."""


def queries(target: Target) -> Iterator[DrillQuery]:
    log_reader, job, now = (
        target.sources.log_reader,
        target.absent(Kind.JOB),
        target.sources.clock(),
    )
    start = now - _WINDOW

    def search(wanted: str) -> object:
        return log_reader.search(job.project, wanted, start, now, size=1)

    yield DrillQuery(
        "the sink's filter",
        partial(search, SINK_FILTER),
        "The sink cannot be made, so failures wait for the patrol.",
    )
    yield DrillQuery(
        "the filter of `medic watch`",
        partial(search, PROBLEM_FILTER),
        "Under `medic watch`, failures wait for the patrol.",
    )
    yield DrillQuery(
        "the oldest job log",
        partial(search, JOB_ENTRIES),
        "`medic scan` cannot tell how far back the logs go.",
    )
    no_log = "A failure is diagnosed without its log, and its cause is often unknown."
    yield DrillQuery("a job's log", partial(log_reader.job_log, job, start, now), no_log)
    yield DrillQuery(
        "a trial's log", partial(log_reader.job_log, job, start, now, trial="1"), no_log
    )
    yield DrillQuery(
        "a job's newest entry",
        partial(log_reader.last_logged, job, start, now),
        "The bot cannot be sure that a job hangs.",
    )
    for kind in (each for each in Kind if each.runs):
        yield DrillQuery(
            f"who created a {kind.noun}",
            partial(log_reader.creation, target.absent(kind), now),
            "The bot cannot tell who created a job, and does not mention that person.",
        )
    for chain in (None, ABSENT_IDS[0]):
        yield DrillQuery(
            "the audit copy",
            partial(_first_copy, target, chain),
            "`medic audit verify` cannot compare the trail with its copy.",
        )


def _first_copy(target: Target, chain: str | None) -> object:
    def give_up(_: int) -> None:
        raise TemporaryError("The project's 60 log reads a minute are used up.")

    return next(
        target.bot.audit_log.read(target.sources.clock() - _WINDOW, chain, wait=give_up), None
    )
