"""Reads what the bot is waiting for, and how much of its limits it has used. The JSON is public."""

from collections.abc import Callable, Iterator, Mapping

from medic.engine.ceilings.running import with_running_reruns
from medic.engine.commands.destination_status import destinations_status
from medic.engine.context import StoreContext
from medic.engine.patrol.schedule import patrol_id
from medic.model.base import Json, digest
from medic.model.changes.endpoints import SetReplicas
from medic.model.controls import Window
from medic.model.incident import Incident
from medic.model.patrol import Patrol
from medic.model.playbook import Mode
from medic.store import queries


def read_status(
    ctx: StoreContext,
    modes: Mapping[str, Mode],
    shows: Callable[[Incident], bool] = lambda _: True,
) -> Json:
    now, controls, limit_usage = ctx.clock(), ctx.controls(), ctx.limit_usage()
    limits, pause = ctx.config.limits, controls.pause
    proposed, waiting = [], []
    for incident in filter(shows, ctx.store.query(Incident, queries.OPEN_INCIDENTS, True)):
        if incident.needs_approval:
            proposed.append(_proposed(incident))
        elif incident.is_unsent:
            waiting.append(_waiting(incident))
    own_digest = digest(ctx.config.model_dump(mode="json"))
    return {
        "paused": pause is not None,
        "pause": pause.model_dump(mode="json", include={"by", "at", "reason"}) if pause else None,
        "windows": [
            _window(each) | {"active": each.start <= now}
            for each in controls.windows
            if each.until > now
        ],
        "usd_reserved": round(limit_usage.usd_today(now), 4),
        "usd_per_day": limits.usd_per_day,
        "automatic_actions": limit_usage.automatic_this_hour(now),
        "automatic_per_hour": limits.automatic_per_hour,
        "fallen_back": {
            playbook: failures
            for playbook, failures in sorted(limit_usage.failures.items())
            if failures >= limits.failures_in_a_row
        },
        "proposed": proposed,
        "waiting": waiting,
        "reruns": [_rerun(each) for each in with_running_reruns(ctx.store) if shows(each)],
        "modes": dict(modes),
        "floors": sorted(_raised_minimums(ctx, shows), key=lambda each: str(each["expiry"]["at"])),
        "patrols": [_patrol(ctx, project.id) for project in ctx.config.projects],
        "destinations": destinations_status(ctx),
        "config_differs": controls.config_digest not in ("", own_digest),
    }


def _window(window: Window) -> Json:
    shown = {"id", "selector", "start", "until", "by", "reason"}
    return window.model_dump(mode="json", include=shown) | {"scope": window.selector.scope}


def _proposed(incident: Incident) -> Json:
    summary = incident.offers[0].plan.summary
    return {"incident": incident.id, "name": incident.profile.name, "summary": summary}


def _waiting(incident: Incident) -> Json:
    attempt = incident.attempt
    return {
        "incident": incident.id,
        "name": incident.profile.name,
        "summary": attempt.plan.summary,
        "decided_by": attempt.deciders,
        "note": incident.note,
    }


def _rerun(incident: Incident) -> Json:
    attempt = incident.watched
    assert attempt
    assert attempt.watch
    return {
        "incident": incident.id,
        "name": incident.profile.name,
        "ceiling": str(attempt.watch.ceiling),
        "usd_ceiling": attempt.watch.ceiling.usd,
        "near_ceiling": incident.is_near_ceiling,
    }


def _raised_minimums(ctx: StoreContext, shows: Callable[[Incident], bool]) -> Iterator[Json]:
    """An incident has a due time until it has lowered the count again, so no others are read."""
    for incident in ctx.store.scheduled(Incident):
        for active_change in incident.undoable if shows(incident) else ():
            if active_change.expiry and isinstance(undo := active_change.undo.change, SetReplicas):
                yield {
                    "incident": incident.id,
                    "name": incident.profile.name,
                    "deployed_model": undo.deployed_model,
                    "replicas": undo.before.model_dump(),
                    "expiry": active_change.expiry.as_json(),
                }


def _patrol(ctx: StoreContext, project: str) -> Json:
    record = ctx.store.get(Patrol, patrol_id(project))
    times = record.model_dump(mode="json", include={"seen_to", "due_at"}) if record else {}
    has_had_round = record and record.seen_to != record.began_at
    return {
        "project": project,
        "last_round": times["seen_to"] if has_had_round else None,
        "due_at": times.get("due_at"),
        "stages_left": len(record.todo) if record else 0,
    }
