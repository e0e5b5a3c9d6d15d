"""The step of an incident whose fixes all lack quota: wait for quota to be freed or raised."""

from medic.engine.approve.offers import NO_QUOTA, QUOTA_RECHECK
from medic.engine.context import Context
from medic.engine.follow_up.follow_up import follow_up
from medic.engine.gather.quota import with_quota_found
from medic.model.incident import Incident


def await_quota(ctx: Context, incident: Incident) -> Incident:
    if incident.answered_by or ctx.is_due(incident.awaits_quota_until):
        note = f"{NO_QUOTA} The bot has stopped checking it."
        return ctx.ledger.record(incident.but(awaits_quota_until=None, note=note), "no_quota")
    if watching := with_quota_found(ctx, incident):
        return watching
    if incident.standings:  # An earlier raise of the minimum replica count must still expire.
        incident = follow_up(ctx, incident)
    if incident.awaits_quota_until is None:
        return incident
    return ctx.ledger.postpone(incident, QUOTA_RECHECK)
