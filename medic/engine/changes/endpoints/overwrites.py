"""Restores replica counts that somebody else had set and that the bot's call overwrote.

`mutateDeployedModel` takes no etag, so the bot cannot prevent this. But each such call leaves an
operation on the endpoint, and its result has the counts that the call set.
"""

from functools import partial
from typing import NamedTuple

from medic.engine.approve.active_changes import record_late
from medic.engine.approve.offers import offer
from medic.engine.approve.reversals import reverse
from medic.engine.changes.endpoints.base import replica_history
from medic.engine.changes.endpoints.raises import rescaled, with_replica_targets
from medic.engine.context import Context
from medic.model.attempt import Attempt, Outcome
from medic.model.changes.endpoints import Replicas, SetReplicas
from medic.model.incident import Incident
from medic.model.plan import Reversal


class Overwrite(NamedTuple):
    theirs: Replicas
    repeats: int
    """How often the attempt's counts have been set since theirs, by the bot or by anybody else."""


def overwritten(
    ctx: Context, incident: Incident, attempt: Attempt, change: SetReplicas
) -> Overwrite | None:
    """Returns what the attempt overwrote, or None if it replaced the planned counts.

    Call this only for a model that now has the attempt's counts.
    """
    counts = replica_history(ctx, change.endpoint, change.deployed_model, attempt.approved_at)
    # An earlier attempt's call may have been delayed, and may have taken effect since.
    earlier = (each for each in incident.attempts[: attempt.number - 1] if each.move)
    unclear = (each.plan.change for each in earlier if each.move and each.move.is_unclear)
    own = [change.after, *(each.after for each in unclear if isinstance(each, SetReplicas))]
    # Counts that the bot only restored are a person's, who may have set them again.
    restored = {each.overwrote for each in incident.attempts} - {change.after}
    repeats = 0
    while counts and counts[-1] in own and counts[-1] not in restored:
        repeats += counts.pop() == change.after
    # Even the planned `before` counts are somebody's change, if they came after the bot's call.
    is_planned = not counts or (counts[-1] == change.before and change.after not in counts)
    if is_planned and len(set(counts)) > 1:
        # Somebody changed the counts and changed them back, perhaps after the call was sent.
        since = attempt.sent_at or attempt.approved_at
        later = replica_history(ctx, change.endpoint, change.deployed_model, since)
        is_planned = set(later) <= {change.before, change.after}
    return None if is_planned else Overwrite(counts[-1], repeats)


def restore_or_report(
    ctx: Context, incident: Incident, attempt: Attempt, overwrite: Overwrite, *, has_operation: bool
) -> Incident:
    """Restores the overwritten counts, unless a person may have replaced them and not the bot.

    An operation does not say who began it. An undo, a rollback and an expiry all set counts that a
    person once chose, so that person may have set them again. `has_operation` says whether the bot
    knows that a call of its own began an operation.
    """
    theirs, change = overwrite.theirs, attempt.plan.change
    assert isinstance(change, SetReplicas)
    if not attempt.plan.reversal or (has_operation and overwrite.repeats <= 1):
        return _offer_to_restore(ctx, incident, attempt, theirs)
    note = (
        f"The replicas were set to {theirs}, and then to {change.after}. If nobody meant the "
        f"second change, a call from the bot made it: set them to {theirs} again."
    )
    reported = incident.with_attempt_replaced(attempt.but(overwrote=theirs))
    return ctx.ledger.record(reported, "overwrote", summary=note, notify=True)


def _offer_to_restore(
    ctx: Context, incident: Incident, attempt: Attempt, theirs: Replicas
) -> Incident:
    """Offers a rollback to the overwritten counts, which policy makes automatic.

    If the rollback cannot be sent, Undo and the expiry lead to the same counts.
    """
    change, last = attempt.plan.change, incident.attempt
    assert isinstance(change, SetReplicas)
    made, as_active = change.but(before=theirs), partial(with_replica_targets, ctx)
    incident, records = record_late(ctx, incident, attempt, made, as_active)
    result = (
        f"The replicas had just been set to {theirs}, and the bot's call overwrote that with "
        f"{change.after}."
    )
    incident = incident.with_attempt(
        outcome=last.outcome or Outcome.UNKNOWN, result=result, overwrote=theirs
    )
    rollback = rescaled(reverse(attempt.plan, Reversal.ROLLBACK), theirs, Reversal.ROLLBACK)
    case = ctx.case(incident)
    return offer(ctx, incident.but(resting=None), [rollback], case, *records, event="overwrote")
