"""Draws the private answers to slash commands: one column of short lines."""

from collections.abc import Iterable, Iterator, Sequence

from medic.diagnosis.advice import title
from medic.model.base import Json, instant, when
from medic.model.changes import CreateJob, Replicas
from medic.model.diagnosis import Cause, Diagnosis
from medic.model.incident import Incident
from medic.model.plan import Plan
from medic.model.signal import Resource
from medic.slack import blocks
from medic.slack.blocks import escape, link
from medic.slack.card import STATES, SlackMessage
from medic.slack.links import page_url

ROWS = 5
INCIDENTS_SHOWN = 10
_HELP = """*Any member*
`/medic status` what holds the bot back
`/medic history [WORD]` the latest incidents

*Approvers*
`/medic diagnose JOB` by id or console link
`/medic pause [REASON]` stops every change
`/medic resume` ends a pause
`/medic snooze 2h name:scorer* [REASON]` quiets some resources. It also takes `project:`, \
`region:` and `label:KEY=VALUE`, or `all`.
`/medic unsnooze WINDOW` ends that early"""


def draw_help() -> SlackMessage:
    return SlackMessage(_HELP, [blocks.markup(_HELP)])


def draw_status(status: Json) -> SlackMessage:
    """`status` is what `medic status --json` prints."""
    headline, why = "✅ Not paused", []
    if pause := status["pause"]:
        headline = f"⏸️ Paused since {_when(pause['at'])}"
        why = [blocks.context([f"By {blocks.person(pause['by'])}"])]
        why += [blocks.text(pause["reason"], 400)] if pause["reason"] else []
    used = (
        f"${status['usd_reserved']:,.2f} of ${status['usd_per_day']:,.2f} reserved in 24 hours\n"
        f"{status['automatic_actions']} of {status['automatic_per_hour']} automatic actions in "
        "the last hour"
    )
    modes: dict[str, list[str]] = {}
    for name, mode in status["modes"].items():
        modes.setdefault(mode, []).append(name)
    fallen = (f"{name}: {count} failures in a row" for name, count in status["fallen_back"].items())
    drawn = [
        blocks.header(headline),
        *why,
        blocks.text(used, 300),
        *_listed("Windows", map(_window, status["windows"])),
        *_listed("Approved, and waiting", map(_waiting, status["waiting"])),
        *_listed("Running reruns", map(_rerun, status["reruns"])),
        *_listed("Raised floors", map(_floor, status["floors"])),
        *_listed("No longer automatic", fallen),
        *_listed("Modes", (f"{mode}: {', '.join(names)}" for mode, names in modes.items())),
        *_listed("Last patrol", map(_patrol, status["patrols"])),
    ]
    return SlackMessage(headline, drawn)


def draw_history(incidents: Sequence[Incident], scope: str) -> SlackMessage:
    """`scope` says, in the bot's own words, which were looked at."""
    shown = incidents[:INCIDENTS_SHOWN]
    headline = "The latest incidents" if shown else "No incidents found"
    drawn = [blocks.header(headline)]
    for each in shown:
        trouble = title(each.diagnosis.cause) if each.diagnosis else "Trouble reported"
        trouble += " (marked wrong)" * bool(each.dispute)
        drawn += (
            blocks.text(f"{trouble}: {_name(each.profile.name)}\n{STATES[each.state]}", 400),
            blocks.context([when(each.opened_at), *_page(each.resource), f"incident {each.id}"]),
        )
    more = ["`medic incidents` lists more"] * (len(incidents) > len(shown))
    return SlackMessage(headline, [*drawn, blocks.context([scope, *more])])


def draw_diagnosis(
    job: Resource, name: str, diagnosis: Diagnosis, plans: Sequence[Plan]
) -> SlackMessage:
    headline = ", ".join(filter(None, (f"{title(diagnosis.cause)}: {name}", diagnosis.task)))
    sure = [f"{diagnosis.confidence} confidence"] * (diagnosis.cause is not Cause.UNKNOWN)
    where = map(escape, filter(None, (job.project, job.location)))
    drawn = [blocks.header(headline), blocks.context([*where, *_page(job), *sure])]
    if diagnosis.evidence:
        drawn.append(blocks.markup(blocks.code(diagnosis.evidence, 1900)))
    if diagnosis.gaps:
        drawn.append(blocks.text(f"⚠️ {' '.join(diagnosis.gaps)}", 500))
    drawn += [
        *_listed("Advice", diagnosis.advice, 450),
        *_listed("Possible fixes", (f"{each.summary}. {each.cost}." for each in plans[:3]), 300),
        *_by_hand(plans),
        blocks.context(["Only you see this. Nothing was changed, and no incident was opened."]),
    ]
    return SlackMessage(escape(headline, 300), drawn)


def _by_hand(plans: Sequence[Plan]) -> Iterator[Json]:
    if plans and plans[0].commands and isinstance(plans[0].change, CreateJob):
        yield blocks.markup(f"To submit the first by hand:\n{blocks.code(plans[0].commands, 700)}")


def _listed(heading: str, lines: Iterable[str], width: int = 200) -> Iterator[Json]:
    if rows := [f"• {_name(each, width)}" for each in lines]:
        more = [f"and {len(rows) - ROWS:,} more"] * (len(rows) > ROWS)
        yield blocks.markup(f"*{heading}*")
        yield blocks.text("\n".join([*rows[:ROWS], *more]), 1600)


def _name(text: str, width: int = 60) -> str:
    return text if len(text) <= width else f"{text[: width - 1]}…"


def _page(resource: Resource) -> Iterator[str]:
    if url := page_url(resource):
        yield link(url, resource.kind.noun.capitalize())


def _window(window: Json) -> str:
    start = "" if window["active"] else f"from {_when(window['start'])} "
    span = f"{start}until {_when(window['until'])}"
    return f"{window['id']}, {span}: {window['scope']}. {window['reason']}".strip()


def _rerun(rerun: Json) -> str:
    near = "near its " * rerun["near_ceiling"]
    return f"{_name(rerun['name'])}: {near}ceiling {rerun['ceiling']}"


def _waiting(change: Json) -> str:
    return f"{_name(change['name'])}: {change['summary']}"


def _floor(floor: Json) -> str:
    expiry = floor["expiry"]
    if not expiry["automatic"]:
        return f"{_name(floor['name'])}: Terraform manages it, so it waits for Keep or Undo"
    due = f"{'overdue since' if expiry['overdue'] else 'at'} {_when(expiry['at'])}"
    return f"{_name(floor['name'])}: back to {Replicas(**expiry['to'])} {due}"


def _patrol(patrol: Json) -> str:
    last = patrol["last_round"]
    return f"{patrol['project']}: {_when(last) if last else 'no round yet'}"


def _when(text: str) -> str:
    return when(instant(text))
