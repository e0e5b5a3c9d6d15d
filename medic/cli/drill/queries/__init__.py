"""Sends one of each query that the bot makes, and reports those that Google refuses."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import timedelta
from enum import Enum, auto
from http import HTTPStatus
from typing import NamedTuple

from medic.cli.doctor.checks import CheckResult, fault, ok, unchecked, warning
from medic.cli.doctor.grants import named
from medic.cli.drill.queries import alerts, lists, logs, metrics, quotas
from medic.cli.drill.queries.query import DrillQuery, Target
from medic.cli.drill.report import BUG, DrillReport
from medic.cli.drill.waiting import wait_for
from medic.cloud.rest import DeniedError, DisabledError
from medic.errors import CredentialsError, PermanentError, TemporaryError

RETRY_EVERY = timedelta(seconds=35)
RETRY_FOR = 2 * RETRY_EVERY
"""Longer than the minute by which Logging counts a project's 60 reads."""
LOSSES_SHOWN = 3
UNANSWERED_AT_MOST = 2
"""In a row. Then the service is taken to be down, or each query would wait out its retries."""


class _Why(Enum):
    DENIED = auto()
    UNANSWERED = auto()
    REFUSED = auto()
    REPLACED = auto()
    """It was refused, and its plainer form was accepted."""


class _Trouble(NamedTuple):
    why: _Why
    words: str
    """Google's own."""
    is_optional: bool


def send_queries(target: Target, report: DrillReport) -> None:
    codes: set[str] = set()
    groups = {
        "job lists": lists.queries(target),
        "log filters": logs.queries(target),
        "metric queries": metrics.queries(target, codes),
        "quota reads": quotas.queries(target),
        "alert filters": alerts.queries(target),
    }
    for name, queries in groups.items():
        for result in _send_group(target, list(queries)):
            report.add(name, result)
    if codes:
        # Google's documents leave open whether these are codes like 429 or classes like 4xx.
        report.add("response codes", ok(f"Endpoints here report {', '.join(sorted(codes))}."))


def _send_group(target: Target, queries: list[DrillQuery]) -> Iterator[CheckResult]:
    """One result for all that were accepted, and one for each different refusal."""
    troubles: dict[_Trouble, list[DrillQuery]] = defaultdict(list)
    unanswered, trouble = 0, None
    for query in queries:
        if unanswered < UNANSWERED_AT_MOST:
            trouble = _try(target, query)
            unanswered = unanswered + 1 if trouble and trouble.why is _Why.UNANSWERED else 0
        if trouble:
            troubles[trouble].append(query)
    if accepted := len(queries) - sum(map(len, troubles.values())):
        share = f"{accepted} of {len(queries)}" if troubles else f"all {accepted}"
        yield ok(f"Google accepted {share}.")
    for each, which in troubles.items():
        yield _result(target, each, which)


def _try(target: Target, query: DrillQuery) -> _Trouble | None:
    if (error := _error_of(target, query.send)) is None:
        return None
    code, is_final = getattr(error.__cause__, "code", None), isinstance(error, PermanentError)
    is_denied = any(isinstance(e, DeniedError | DisabledError) for e in (error, error.__cause__))
    # No document says with which status Vertex refuses a form that it does not take.
    may_fall_back = is_final or code in (
        HTTPStatus.INTERNAL_SERVER_ERROR,
        HTTPStatus.NOT_IMPLEMENTED,
    )
    if is_denied or code == HTTPStatus.FORBIDDEN:
        why = _Why.DENIED
    elif may_fall_back and query.plainer and _error_of(target, query.plainer) is None:
        why = _Why.REPLACED
    else:
        why = _Why.REFUSED if is_final else _Why.UNANSWERED
    return _Trouble(why, str(error), query.is_optional)


def _error_of(target: Target, send: Callable[[], object]) -> Exception | None:
    try:
        wait_for(target.sources.clock, RETRY_FOR, lambda: [send()], RETRY_EVERY)
    except CredentialsError:
        raise
    except (PermanentError, TemporaryError) as error:
        return error
    return None


def _result(target: Target, trouble: _Trouble, queries: list[DrillQuery]) -> CheckResult:
    count = f"{len(queries)} quer{'y' if len(queries) == 1 else 'ies'}"
    subjects = sorted({each.subject for each in queries})
    # A bug report needs every name. Where all fail for one reason, a few are enough.
    is_refusal = trouble.why in (_Why.REFUSED, _Why.REPLACED)
    which = f"{count} ({', '.join(subjects) if is_refusal else named(subjects)})"
    losses = " ".join([*dict.fromkeys(each.loss for each in queries)][:LOSSES_SHOWN])
    refused = f"Google refused {which}. It said: {trouble.words}"
    denied = f"You may not send {which}. {trouble.words}"
    failure = warning if trouble.is_optional else fault
    match trouble.why:
        case _Why.REPLACED:
            plainer = "The bot then sends a plainer form, which Google accepted"
            return warning(f"{refused} {plainer}, so nothing is lost.")
        case _Why.REFUSED:
            return failure(f"{refused} What you lose: {losses} {BUG}")
        case _Why.DENIED if target.is_deployed and not trouble.is_optional:
            return unchecked(f"{denied} The bot has its own account, which was not tried.")
        case _Why.DENIED:
            return failure(f"{denied} If the bot may not either: {losses}")
        case _Why.UNANSWERED:
            return unchecked(f"Google gave no answer to {which}. {trouble.words}")
