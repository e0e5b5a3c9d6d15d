"""The wording of a scan, which the terminal and the HTML page share."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from medic.diagnosis.advice import title
from medic.reports.scan.scan import Failure, Fix, Scan, ScanCauseRow, ScanProblem
from medic.reports.words import counted

VERDICTS = {
    "automatic": "automatic",
    "approval": "on approval",
    "watch": "only shown",
    "over_limit": "over a limit",
    "no_fix": "with no fix",
}
EXPIRED = "Unknown: log expired"


def period(scan: Scan) -> str:
    return f"{scan.since:%Y-%m-%d %H:%M} to {scan.until:%Y-%m-%d %H:%M} UTC"


def place(scan: Scan) -> str:
    return f"{scan.project} in {', '.join(scan.regions)}"


def hours(number: float) -> str:
    if 0 < number < 0.05:
        return "<0.1"
    return f"{number:,.1f}" if number < 100 else f"{number:,.0f}"


def cause(row: ScanCauseRow) -> str:
    return EXPIRED if row.log_expired else title(row.cause)


def trouble(found: ScanProblem) -> str:
    return (
        EXPIRED
        if isinstance(found, Failure) and found.is_cause_in_expired_log
        else title(found.cause)
    )


def all_verdicts(scan: Scan) -> Counter[Any]:
    return sum((Counter(row.verdicts) for row in scan.causes), Counter())


def verdicts(counts: Mapping[Any, int]) -> str:
    return ", ".join(f"{counts[key]:,} {label}" for key, label in VERDICTS.items() if key in counts)


def about(found: ScanProblem) -> str:
    parts = [found.kind.noun, found.region]
    if isinstance(found, Failure):
        parts.append(f"{found.ended_at:%d %b}")
        if found.children:
            parts.append(counted(found.children, "failed job"))
        if found.rerun_of:
            parts.append("the bot's own rerun")
        if found.log == "expired" and not found.is_cause_in_expired_log:
            parts.append("log expired")
    return ", ".join(parts)


def fix(best: Fix) -> str:
    limit = f" {best.reasons[0]}" if best.verdict == "over_limit" else ""
    return f"Fix, {VERDICTS[best.verdict]}: {best.summary}.{limit}"


def remedy(found: ScanProblem) -> str:
    if isinstance(found, Failure) and found.is_cause_in_expired_log:
        return "No fix. The cause was in its log."
    return fix(found.fixes[0]) if found.fixes else " ".join(["No fix.", *found.advice[:1]])


def unpriced_findings(scan: Scan) -> list[ScanProblem]:
    """Returns the findings that the list of waste does not include."""
    priced = {(each.resource, each.cause) for each in scan.waste}
    return [each for each in scan.findings if (each.resource, each.cause) not in priced]


def reach(scan: Scan) -> str:
    oldest, expired = scan.logs_reach, sum(each.log == "expired" for each in scan.failures)
    sentence = f"Job logs reach back to {oldest:%Y-%m-%d %H:%M} UTC." if oldest else ""
    if oldest and oldest <= scan.since:
        sentence = "Job logs reach back over the whole period."
    sentence = sentence or "How far back job logs reach is not known: no entry could be found."
    if not expired:
        return sentence
    return (
        f"{sentence} The log has expired, or was not kept, for {counted(expired, 'failure')}, "
        "which Vertex's own error must explain."
    )


def notes(scan: Scan) -> Iterator[str]:
    yield f"All dollars are estimates, at list prices as of {scan.prices_as_of}."
    if scan.failures:
        yield "Lost is the whole time that failed jobs ran, whatever their checkpoints saved."
    if (lost := scan.lost).unpriced:
        yield (
            f"There is no price for {counted(lost.unpriced, 'failure')}, of "
            f"{hours(lost.unpriced_hours)} hours. A + marks a figure that leaves some out."
        )
    if reruns := sum(each.rerun_of is not None for each in scan.failures):
        yield f"The bot's own reruns account for {counted(reruns, 'failure')}."
    if scan.absorbed:
        yield (
            f"Left out: {counted(scan.absorbed, 'failed job')} whose pipeline or other parent has "
            "not failed."
        )
    if any(each.fixes for each in (*scan.failures, *scan.findings)):
        yield "Each fix is judged alone, as a first attempt on a day with no other."
