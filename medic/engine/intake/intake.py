"""Turns signals into incidents. A repeated signal causes no write to the store."""

from collections.abc import Callable
from datetime import datetime, timedelta

from medic.cloud.clock import Clock
from medic.diagnosis.advice import title
from medic.diagnosis.signals import diagnose_signal
from medic.engine.intake.reruns import with_news_of_rerun
from medic.engine.ledger import Ledger
from medic.model.config import Config
from medic.model.incident import Incident, State, incident_id
from medic.model.record import SHORTEST_HISTORY, Pointer
from medic.model.signal import EXITED, ONE_FAILURE, RESULT, Signal, Source
from medic.store.base import Store, retry_conflicts

LOG_QUIET = timedelta(hours=1)
"""A crash loop writes a newer line every few seconds, and must not get a card for each."""
ALERT_CLOSES_WITHIN = timedelta(minutes=15)
"""A reminder that comes this long after a fix shows that the problem is not fixed."""
ALERTS_KEPT = 50


class IncidentOpener:
    """Opens and wakes incidents. If the caller does not enqueue one, the next tick finds it."""

    def __init__(
        self, store: Store, clock: Clock, masked: Callable[[Signal], Signal] = lambda same: same
    ) -> None:
        """`masked` may call Google, so it is used only for a signal that is about to be stored."""
        self._masked = masked
        self._store = store
        self._clock = clock
        self._ledger = Ledger(store, clock)

    def file(self, signal: Signal) -> Incident | None:
        """Adds the signal to a new or open incident, and returns that incident if it has work."""
        return retry_conflicts(lambda: self._file(signal))

    def _file(self, signal: Signal) -> Incident | None:
        now = self._clock()
        pointer = self._store.get(Pointer, signal.key)
        incident = self._store.get(Incident, pointer.incident) if pointer else None
        if signal.is_routine:
            return self._follow_rerun(signal, incident) if incident else None
        if pointer is None:
            return self._open(signal, Pointer(id=signal.key), ())
        if incident is None:  # The incident has expired from the store.
            return self._open(signal, pointer, ()) if _is_recent(signal, now) else None
        if incident.state.is_open:
            return self._join(signal, incident)
        is_new = _is_new_episode(signal, incident, now)
        return self._open(signal, pointer, incident.alerts) if is_new else None

    def _open(self, signal: Signal, pointer: Pointer, alerts: tuple[str, ...]) -> Incident:
        now, episode = self._clock(), pointer.episode + 1
        # The job's state will not show its failure yet. "Job failed" or the next tick wakes it.
        is_too_soon = signal.symptom == EXITED and now - (signal.at or now) < ONE_FAILURE
        incident = Incident(
            id=incident_id(signal.key, episode),
            resource=signal.resource,
            display_name=signal.display_name,
            signal=signal,
            since=now,
            opened_at=now,
            due_at=now + ONE_FAILURE if is_too_soon else now,
            woken_at=(signal.at or now) if signal.terminal else None,
            is_result_doubted=signal.symptom == RESULT,
            alerts=alerts,
        )
        pointer = pointer.but(incident=incident.id, episode=episode)
        return self._record_signal(signal, incident, pointer)

    def _join(self, signal: Signal, incident: Incident) -> Incident | None:
        now = self._clock()
        is_unshown = not incident.card and incident.signal.source is Source.LOG
        if signal.source is Source.ALERT and is_unshown:
            # The job was being watched without a card, and an alert means that it needs one.
            return self._record_signal(signal, incident.but(signal=signal, due_at=now))
        if _is_new_alert(signal, incident):
            return self._record_signal(signal, incident, notify=bool(incident.card))
        if signal.symptom == RESULT and not incident.is_result_doubted:
            return self._record_signal(signal, incident.but(is_result_doubted=True))
        if _is_relapse(signal, incident):
            return self._record_signal(signal, incident.but(signal=signal, due_at=now))
        if _wakes(signal, incident, now):
            woken = incident.woken(signal.at or now, now)
            if signal.has_ended and incident.signal.symptom == EXITED and not incident.attempts:
                # The audit trail has this failure already.
                return self._ledger.save_unaudited(woken)
            return self._record_signal(signal, woken)
        return self._follow_rerun(signal, incident)

    def _follow_rerun(self, signal: Signal, incident: Incident) -> Incident | None:
        now = self._clock()
        if (changed := with_news_of_rerun(signal, incident, now)) is None:
            return None
        saved = self._ledger.save_unaudited(changed)
        return saved if saved.due_at == now else None

    def _record_signal(
        self, signal: Signal, incident: Incident, *also: Pointer, notify: bool = False
    ) -> Incident:
        is_main_signal, signal = incident.signal == signal, self._masked(signal)
        if is_main_signal:
            incident = incident.but(signal=signal)
        if _is_new_alert(signal, incident):
            incident = incident.but(alerts=(*incident.alerts, signal.alert)[-ALERTS_KEPT:])
        return self._ledger.record(
            incident,
            "seen",
            *also,
            summary=f"This card also covers a new alert: {signal.summary}"
            if notify
            else signal.summary,
            detail={"signal": signal.model_dump(mode="json")},
            notify=notify,
        )


def redacted_signal(signal: Signal, config: Config) -> Signal:
    """Returns the signal without its log text, if its project has `evidence: cause_only`."""
    is_log_text = signal.source in (Source.LOG, Source.PATROL)
    if not (is_log_text and config.withholds(signal.resource.project)):
        return signal
    if signal.resource.kind.runs:
        return signal.but(summary="The job's log reported a problem. The text is withheld.")
    return without_text(signal, config, "The log's text is withheld.")


def without_text(signal: Signal, config: Config, why: str) -> Signal:
    """Keeps the cause, because the bot reads no other line of an endpoint's or notebook's log."""
    cause = diagnose_signal(signal, config.signatures).cause
    return signal.but(summary=f"{title(cause)}. {why}", cause=cause)


def _is_new_alert(signal: Signal, incident: Incident) -> bool:
    return signal.alert is not None and signal.alert not in incident.alerts


def _is_recent(signal: Signal, now: datetime) -> bool:
    """Whether the signal is about something newer than any incident that can have expired."""
    if signal.at is None or signal.reminder:
        return not signal.resource.kind.runs
    return now - signal.at < SHORTEST_HISTORY


def _wakes(signal: Signal, incident: Incident, now: datetime) -> bool:
    waiting = incident.state in (State.WATCHING, State.VERIFYING)
    if not (waiting and (signal.terminal or signal.has_ended)) or signal == incident.signal:
        return False
    # The last line counts even right after a replica's error, because the card waits for it.
    quiet = timedelta() if signal.has_ended else ONE_FAILURE
    return not incident.woken_at or (signal.at or now) > incident.woken_at + quiet


def _is_relapse(signal: Signal, incident: Incident) -> bool:
    """Whether the signal is the first to show that the fix being verified has not worked."""
    if incident.state is not State.VERIFYING:
        return False
    attempt = incident.attempt
    return attempt.is_disproved_by(signal) and not attempt.is_disproved_by(incident.signal)


def _is_new_episode(signal: Signal, ended: Incident, now: datetime) -> bool:
    if signal.symptom == RESULT:
        return not (ended.end_seen or ended.is_result_doubted)
    if signal.resource.kind.runs and not signal.is_about_slowness:
        # A job ends only once. Open another incident only if the last one did not see the job end.
        unreported = not ended.card or (signal.terminal and not ended.woken_at)
        return signal.urgent and unreported and not ended.end_seen
    if _is_new_alert(signal, ended):
        return True
    if signal.reminder and ended.state in (State.FIXED, State.RECOVERED):
        return now - ended.since > ALERT_CLOSES_WITHIN
    quiet = LOG_QUIET if signal.source is Source.LOG else timedelta()
    return signal.at is not None and signal.at > ended.since + quiet
