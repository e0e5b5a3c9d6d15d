"""Decides what a signal means for an incident that follows its rerun through the log sink.

Vertex AI logs a line when it begins to provision a job. If that line of a rerun arrives, the sink
works and has today's filter, so it will pass the rerun's end too. Until then the bot polls.
"""

from datetime import datetime

from medic.model.incident import Incident
from medic.model.signal import PROVISIONING, RESULT, SUCCEEDED, Signal


def with_news_of_rerun(signal: Signal, incident: Incident, now: datetime) -> Incident | None:
    """Returns the changed incident, or None if the signal changes nothing."""
    if not incident.is_verifying(signal.resource):
        return None
    at, announced_at = signal.at or now, incident.attempt.announced_at
    is_latest = incident.woken_at is None or at > incident.woken_at
    if signal.symptom == SUCCEEDED:
        return incident.woken(at, now) if is_latest else None
    if announced_at is None:
        is_start = signal.symptom == PROVISIONING and is_latest
        return incident.with_attempt(announced_at=at) if is_start else None
    if signal.symptom == RESULT or (signal.symptom == PROVISIONING and at == announced_at):
        return None
    # After an error or a restart, the rerun may be back in the queue, which sends no signal.
    return incident.with_attempt(announced_at=None).but(due_at=now)
