"""The kill switch and maintenance windows. Each returns what to tell the person who asked.

`once` is committed with the change, so that a command that is delivered twice makes it once.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta

from medic.engine.ceilings.running import with_running_reruns
from medic.engine.context import StoreContext
from medic.errors import InputError, TemporaryError
from medic.model.base import digest, when
from medic.model.ceiling import CeilingStage
from medic.model.controls import Pause, Window
from medic.model.incident import BOT, Incident, State
from medic.model.masking import mask
from medic.model.rules import Selector
from medic.model.slash_command import SlashCommand
from medic.store import queries
from medic.store.base import retry_conflicts

LONGEST_WINDOW = timedelta(days=30)
MAX_WINDOWS = 100
_MOST_NAMED = 10
_TRIES = 100
"""Every change writes the controls too, and a pause must win its turn in a storm."""


class RepeatedCommandError(Exception):
    """Another delivery of the same command has been obeyed."""


def pause(
    store_ctx: StoreContext, actor: str, reason: str = "", *, once: SlashCommand | None = None
) -> str:
    def commit() -> str:
        controls = store_ctx.controls()
        # A second pause replaces the first, or a resume that is still on its way would lift it.
        earlier = controls.pause
        why = mask(reason, 200) or (earlier.reason if earlier else "")
        now = Pause(by=actor, at=store_ctx.clock(), reason=why)
        store_ctx.ledger.control(
            controls.but(pause=now),
            "paused",
            *_unless_done(store_ctx, once),
            actor=actor,
            summary=f"Paused. {now.reason}".strip(),
            detail={"before": "paused" if earlier else "running", "after": "paused"},
        )
        if earlier:
            return _paused_since(earlier)
        return "Paused: the bot goes on diagnosing, and starts no change until it is resumed."

    return " ".join(filter(None, (retry_conflicts(commit, _TRIES), _under_way(store_ctx))))


def pause_state(store_ctx: StoreContext) -> str:
    if (found := store_ctx.controls().pause) is None:
        return "The bot is not paused."
    return f"{_paused_since(found)} {_under_way(store_ctx)}".strip()


def _paused_since(pause: Pause) -> str:
    return f"The bot has been paused since {when(pause.at)}, by {pause.by}."


def _under_way(store_ctx: StoreContext) -> str:
    """Read after the pause is committed, so that every change that got in before it is seen."""
    try:
        incidents = list(store_ctx.store.query(Incident, queries.OPEN_INCIDENTS, True))
        running = with_running_reruns(store_ctx.store)
    except TemporaryError:
        return "A change that had already begun may still take effect. They could not be listed."
    leads = {
        "A change had already begun, and may still take effect": filter(_is_under_way, incidents),
        "A rerun goes on running, and the bot will not stop it at its ceiling": running,
    }
    listed = ((lead, [each.id for each in some]) for lead, some in leads.items())
    return " ".join(f"{lead}, in {_named(ids)}." for lead, ids in listed if ids)


def _named(ids: Sequence[str]) -> str:
    more = f", and {len(ids) - _MOST_NAMED} more" * (len(ids) > _MOST_NAMED)
    return f"incident{'s' * (len(ids) > 1)} {', '.join(ids[:_MOST_NAMED])}{more}"


def _is_under_way(incident: Incident) -> bool:
    if (rerun := incident.watched) and rerun.watch and rerun.watch.stage is CeilingStage.STOPPING:
        return True
    if incident.state is State.VERIFYING:  # Google may still be working on its operation.
        return bool(incident.attempt.operation) and not incident.attempt.ready_at
    return incident.state is State.APPLYING and not incident.is_unsent


def resume(
    store_ctx: StoreContext,
    actor: str,
    *,
    asked_at: datetime | None = None,
    once: SlashCommand | None = None,
) -> str:
    """`asked_at` keeps a request that is delivered late from lifting a newer pause."""

    def commit() -> str:
        controls, marks = store_ctx.controls(), _unless_done(store_ctx, once)
        if controls.pause is None:
            return "The bot is not paused."
        if asked_at and asked_at < controls.pause.at:
            return "The bot has been paused since you asked, and stays paused."
        store_ctx.ledger.control(
            controls.but(pause=None),
            "resumed",
            *marks,
            actor=actor,
            summary="Resumed.",
            detail={"before": "paused", "after": "running"},
        )
        return "Resumed: approved changes that were waiting will be checked again, and sent."

    return retry_conflicts(commit, _TRIES)


def open_window(
    store_ctx: StoreContext,
    actor: str,
    selector: Selector,
    length: timedelta,
    *,
    start: datetime | None = None,
    reason: str = "",
    once: SlashCommand | None = None,
) -> str:
    if not timedelta(minutes=1) <= length <= LONGEST_WINDOW:
        raise InputError(f"a window lasts from a minute to {LONGEST_WINDOW.days} days")
    now = store_ctx.clock()
    start = start or now
    if start + length <= now:
        raise InputError(f"that window ended at {start + length:%Y-%m-%d %H:%M} UTC")
    window = Window(
        id=digest([actor, selector.scope, start.isoformat(), str(length)])[:8],
        selector=selector,
        start=start,
        until=start + length,
        by=actor,
        reason=mask(reason, 200),
    )

    def commit() -> None:
        controls = store_ctx.controls()
        kept = [each for each in controls.windows if each.until > now and each.id != window.id]
        if len(kept) >= MAX_WINDOWS:
            raise InputError(f"there are {MAX_WINDOWS} windows already: end one first")
        store_ctx.ledger.control(
            controls.but(windows=(*kept, window)),
            "window_opened",
            *_unless_done(store_ctx, once),
            actor=actor,
            summary=describe(window),
            detail={"before": None, "after": window.model_dump(mode="json")},
        )

    retry_conflicts(commit, _TRIES)
    return describe(window)


def close_window(
    store_ctx: StoreContext, actor: str, id: str, *, once: SlashCommand | None = None
) -> str:
    def commit() -> None:
        controls = store_ctx.controls()
        window = next((each for each in controls.windows if each.id == id), None)
        if window is None:
            raise InputError(f"there is no window {mask(id, 40)}: `medic status` lists them")
        store_ctx.ledger.control(
            controls.but(windows=tuple(each for each in controls.windows if each is not window)),
            "window_closed",
            *_unless_done(store_ctx, once),
            actor=actor,
            summary=f"Window {id} was ended early.",
            detail={"before": window.model_dump(mode="json"), "after": None},
        )

    retry_conflicts(commit, _TRIES)
    return f"Window {id} is over. What is still broken will be raised within five minutes."


def describe(window: Window) -> str:
    span = f"from {window.start:%d %b %H:%M} to {when(window.until)}"
    return (
        f"Window {window.id}: quiet about {window.selector.scope}, {span}. {window.reason}".strip()
    )


def note_config(store_ctx: StoreContext) -> None:
    """Audit the config that an instance starts with, if the last one started with another."""
    settings = store_ctx.config.model_dump(mode="json")
    authority = {"mode", "slack", "playbooks", "playbook_files", "rules", "people", "limits"}

    def commit() -> None:
        controls, current = store_ctx.controls(), digest(settings)
        if controls.config_digest != current:
            store_ctx.ledger.control(
                controls.but(config_digest=current),
                "configured",
                actor=BOT,
                summary=f"Started with config {current[:12]}.",
                detail={
                    "before": controls.config_digest or None,
                    "after": current,
                    "settings": _brief({key: settings[key] for key in sorted(authority)}),
                },
            )

    retry_conflicts(commit)


def _unless_done(store_ctx: StoreContext, once: SlashCommand | None) -> list[SlashCommand]:
    if once and store_ctx.store.get(SlashCommand, once.id):
        raise RepeatedCommandError
    return [once] if once else []


def _brief(settings: object) -> object:
    """Left out where it would not fit a record."""
    return settings if len(str(settings)) < 100_000 else None
