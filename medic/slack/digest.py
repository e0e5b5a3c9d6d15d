"""Renders the weekly digest as one column of short lines.

Users' text appears only as plain text.
"""

from collections.abc import Iterator, Sequence

from medic.diagnosis.advice import title
from medic.model.base import Json
from medic.reports import words
from medic.reports.report import PlaybookRow, Report, WasteRow
from medic.slack import blocks
from medic.slack.blocks import escape
from medic.slack.card import SlackMessage

ROWS = 5
NOTES = 4


def render_digest(report: Report) -> SlackMessage:
    totals = report.totals
    headline = f"Vertex Medic: the week to {report.until.day} {report.until:%B}"
    incidents = "No incidents"
    if totals.incidents:
        incidents = f"{words.counted(totals.incidents, 'incident')}, {totals.fixed:,} fixed"
    took = [f"Time to fix: {words.time_to_fix(totals)}"] * (totals.median_minutes is not None)
    causes = [f"{title(each.cause)}: {each.incidents:,}" for each in report.causes]
    parts = [
        blocks.header(headline),
        blocks.markup("\n".join([f"*{incidents}*", *took])),
        blocks.markup("\n".join(["*Money, estimated*", *_money(report)])),
        *_bullet_list("Causes", causes),
        *_bullet_list("Diagnoses", _diagnoses(report)),
        *_bullet_list("Playbooks", [_playbook(each) for each in report.playbooks]),
        *_bullet_list("Waste, estimated a month", [_waste(each) for each in report.waste]),
        *(blocks.text(f"⚠️ {each}", 300) for each in report.notes[:NOTES]),
        blocks.context(_footer(report)),
    ]
    return SlackMessage(escape(f"{headline}. {incidents}."), parts)


def _money(report: Report) -> Iterator[str]:
    totals, waste = report.totals, report.totals.could_save_a_month
    yield f"Spent by the bot: *{words.amount(totals.spent)}*"
    yield f"Saved by the bot: *{words.amount(totals.saved)}*"
    yield f"Could save: *{words.amount(waste)}*{' a month' * (waste.usd is not None)}"


def _bullet_list(heading: str, lines: Sequence[str]) -> Iterator[Json]:
    if lines:
        more = [f"and {len(lines) - ROWS:,} more"] * (len(lines) > ROWS)
        yield blocks.markup(f"*{heading}*")
        yield blocks.text("\n".join([*(f"• {each}" for each in lines[:ROWS]), *more]), 2000)


def _diagnoses(report: Report) -> list[str]:
    """Returns a line for all diagnoses, and one for each cause that somebody marked as wrong."""
    marked = (each for each in report.diagnoses if each.marked_wrong)
    whole = [f"In all: {words.calls(report.diagnoses)}"] * bool(report.diagnoses)
    return [*whole, *(f"{title(each.cause)}: {words.calls([each])}" for each in marked)]


def _playbook(row: PlaybookRow) -> str:
    judged = row.fixed + row.not_fixed
    parts = {
        f"{row.fixed:,} of {judged:,} fixed ({words.rate(row)})": judged,
        f"{row.inconclusive:,} inconclusive": row.inconclusive,
        f"{row.under_way:,} under way": row.under_way,
    }
    return f"{row.playbook}: {', '.join(text for text, count in parts.items() if count)}"


def _waste(row: WasteRow) -> str:
    name = row.name if len(row.name) <= 40 else f"{row.name[:39]}…"
    return f"{words.worth(row)} · {name} · {words.kind(row)}"


def _footer(report: Report) -> Iterator[str]:
    yield escape(words.prices(report), 300)
    if any(each.at for each in report.surveys):
        yield f"Waste is {words.surveyed(report)}."
    more = len(report.notes) - NOTES
    rest = f"The rest, and {words.counted(more, 'more warning')}" if more > 0 else "The rest"
    yield f"{rest}: `medic report --since 7d`"
