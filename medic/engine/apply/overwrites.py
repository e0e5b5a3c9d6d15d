"""Somebody's change of replicas that the bot has written over is put back.

`mutateDeployedModel` takes no etag, so the bot cannot rule that out. But each such call leaves an
operation on the endpoint, whose result has the counts that it set.
"""

from medic.engine.approve.active_changes import record_active
from medic.engine.approve.offers import offer
from medic.engine.approve.reversals import rescaled, reverse
from medic.engine.changes.on_endpoint import counts_set
from medic.engine.context import Context
from medic.model.changes import Change, Replicas, SetReplicas
from medic.model.incident import Attempt, Incident, Outcome
from medic.model.plan import Reversal
from medic.model.record import Pointer


def overwritten(
    ctx: Context, incident: Incident, attempt: Attempt, change: SetReplicas
) -> Replicas | None:
    """For a model that has the attempt's counts: those that they replaced, unless as planned."""
    counts = counts_set(ctx, change.endpoint, change.deployed_model, attempt.approved_at)
    # An earlier attempt's call may have been held up, and have landed since.
    earlier = (each for each in incident.attempts[: attempt.number - 1] if each.move)
    unclear = (each.plan.change for each in earlier if each.move and each.move.is_unclear)
    own = [change.after, *(each.after for each in unclear if isinstance(each, SetReplicas))]
    # Counts that it only put back are somebody's, who may well have set them again.
    put_back = {each.overwrote for each in incident.attempts} - {change.after}
    while counts and counts[-1] in own and counts[-1] not in put_back:
        counts.pop()
    # The counts from before are somebody's change too, if they followed an earlier call of ours.
    is_planned = not counts or (counts[-1] == change.before and change.after not in counts)
    if is_planned and len(set(counts)) > 1:  # Changed and changed back, perhaps after the call.
        since = attempt.sent_at or attempt.approved_at
        later = counts_set(ctx, change.endpoint, change.deployed_model, since)
        is_planned = set(later) <= {change.before, change.after}
    return None if is_planned else counts[-1]


def put_back(ctx: Context, incident: Incident, attempt: Attempt, theirs: Replicas) -> Incident:
    """Policy makes this automatic. If it cannot be sent, Undo and the expiry lead there too."""
    change, last = attempt.plan.change, incident.attempt
    assert isinstance(change, SetReplicas)
    incident, subject = as_active_change(ctx, incident, attempt, change.but(before=theirs))
    result = (
        f"The replicas had just been set to {theirs}, and the bot's call overwrote that with "
        f"{change.after}."
    )
    incident = incident.with_attempt(
        outcome=last.outcome or Outcome.UNKNOWN, result=result, overwrote=theirs
    )
    back = rescaled(reverse(attempt.plan, Reversal.ROLLBACK), theirs, Reversal.ROLLBACK)
    case = ctx.case(incident)
    return offer(ctx, incident.but(resting=None), [back], case, subject, event="overwrote")


def as_active_change(
    ctx: Context, incident: Incident, attempt: Attempt, made: Change
) -> tuple[Incident, Pointer]:
    """The incident with an Undo, and an expiry, for what one of its attempts really changed."""
    plan = attempt.plan.but(changes=(made,), undo=(made.inverse,))
    earlier, later = incident.attempts[: attempt.number - 1], incident.attempts[attempt.number :]
    as_made = attempt.but(offer=attempt.offer.but(plan=plan))
    stood, subject = record_active(ctx, incident.but(attempts=(*earlier, as_made)))
    attempt = attempt.but(ready_at=attempt.ready_at or ctx.clock())
    return stood.but(attempts=(*earlier, attempt, *later)), subject
