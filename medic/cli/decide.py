"""A card's buttons as commands: `medic approve`, `dismiss`, `undo`, `wrong` and the rest."""

from typing import Annotated

import typer

from medic.cli.decider import Decider, Digest, WholeCard, Yes
from medic.cli.options import DEFAULT_CONFIG, ConfigFile, IncidentId
from medic.cli.output import print_labelled, refuse, say
from medic.cli.plans import (
    active_change_lines,
    cause_line,
    expiry_text,
    offer_lines,
    scripts,
    terraform_lines,
)
from medic.errors import InputError
from medic.model.active_change import ActiveChange
from medic.model.attempt import Offer
from medic.model.changes.endpoints import SetReplicas
from medic.model.incident import Incident, State
from medic.slack.card import DISPUTE_IS_FINAL, state_clause
from medic.slack.clicks import ButtonAction
from medic.workloads.ceilings import extension, why_not_extended

AboveLimit = Annotated[
    bool,
    typer.Option(
        "--above-limit", help="Exceed the spending limits. Only for limits.approvers_above_limit."
    ),
]
WhichOffer = Annotated[
    int | None,
    typer.Option("--offer", min=1, metavar="N", help="As in `medic show`. By default, 1."),
]
WhichChange = Annotated[
    int | None,
    typer.Option("--change", min=1, metavar="N", help="As in `medic show`, if there are several."),
]


def approve(
    incident_id: IncidentId,
    *,
    rank: WhichOffer = None,
    plan: Digest = None,
    whole_card: WholeCard = False,
    above_limit: AboveLimit = False,
    yes: Yes = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Approve a fix. The bot applies it in about a minute."""
    if rank and whole_card:
        raise InputError("--all approves the first fix of each job: drop --offer")
    me = Decider(
        ButtonAction.APPROVE,
        incident_id,
        config,
        yes=yes,
        whole_card=whole_card,
        above_limit=above_limit,
    )
    if me.shared_card:
        me.press(plan)
        return
    incident, offer = me.incident, _chosen_offer(me.incident, rank, plan)
    assert incident.diagnosis, "an offer answers a diagnosis"
    cause = ("Cause", cause_line(incident.diagnosis))
    label = f"Offer {incident.offers.index(offer) + 1} of {len(incident.offers)}"
    lines = (*offer_lines(incident, offer), *terraform_lines(offer.plan))
    me.ask("Approve this", "approved", cause, *((label, line) for line in lines))
    me.press(offer.digest)


def extend(
    incident_id: IncidentId,
    *,
    plan: Digest = None,
    whole_card: WholeCard = False,
    above_limit: AboveLimit = False,
    yes: Yes = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Raise a running rerun's ceiling, which is the most that it may cost."""
    me = Decider(
        ButtonAction.EXTEND,
        incident_id,
        config,
        yes=yes,
        whole_card=whole_card,
        above_limit=above_limit,
    )
    if me.shared_card:
        me.press(plan)
        return
    attempt = me.incident.watched
    if attempt is None or attempt.watch is None:
        refuse(f"This incident has no running rerun with a ceiling. {me.incident.note}")
    more = extension(attempt, me.bot.config.limits)
    if more is None:
        refuse(why_not_extended(attempt))
    change = f"{attempt.watch.ceiling} → {more.ceiling}"
    me.ask("Extend it", "extended", ("Rerun", attempt.job), ("Ceiling", change))
    me.press(plan or me.incident.digest_of_extension(attempt, more.ceiling))


def undo(
    incident_id: IncidentId,
    *,
    rank: WhichChange = None,
    plan: Digest = None,
    yes: Yes = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Undo one of the bot's changes. The bot does that in about a minute."""
    me = Decider(ButtonAction.UNDO, incident_id, config, yes=yes)
    change = _chosen_change(me.incident, rank, plan)
    me.ask("Undo this", "undone", *(("Plan", e) for e in active_change_lines(me.incident, change)))
    me.press(me.incident.digest_of(change.undo))


def keep(
    incident_id: IncidentId,
    *,
    rank: WhichChange = None,
    plan: Digest = None,
    yes: Yes = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Keep the replicas that the bot added, which would otherwise expire."""
    me = Decider(ButtonAction.KEEP, incident_id, config, yes=yes)
    change = _chosen_change(me.incident, rank, plan)
    if change.expiry is None:
        refuse("There is nothing to keep: that change does not expire.")
    assert isinstance(change.undo.change, SetReplicas), "only added replicas expire"
    usd = change.undo.usd_per_hour_before
    price = f", at ${usd:,.2f} an hour" if usd else ""
    keeping = f"Leave the replicas at {change.undo.change.before}{price}"
    me.ask("Keep them", "kept", ("Keep", keeping), ("Otherwise", expiry_text(change.expiry)))
    me.press(me.incident.digest_of(change.undo))


def dismiss(
    incident_id: IncidentId,
    *,
    plan: Digest = None,
    whole_card: WholeCard = False,
    yes: Yes = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Close an incident with no fix, or cancel an approved fix that has not been sent."""
    me = Decider(ButtonAction.DISMISS, incident_id, config, yes=yes, whole_card=whole_card)
    me.press(plan)


def ack(
    incident_id: IncidentId,
    *,
    whole_card: WholeCard = False,
    yes: Yes = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Say "I'm on it" about a problem that is not fixed. That stops its escalation."""
    me = Decider(ButtonAction.ANSWER, incident_id, config, yes=yes, whole_card=whole_card)
    me.press()


def wrong(
    incident_id: IncidentId,
    *,
    whole_card: WholeCard = False,
    yes: Yes = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Mark a diagnosis as wrong. No further fix of that incident is then automatic."""
    me = Decider(ButtonAction.DISPUTE, incident_id, config, yes=yes, whole_card=whole_card)
    incident = me.incident
    if me.shared_card:
        say(DISPUTE_IS_FINAL)
    elif incident.diagnosis and incident.disputable:
        rows = ("Cause", cause_line(incident.diagnosis)), ("Warning", DISPUTE_IS_FINAL)
        me.ask("Mark this diagnosis wrong", "marked wrong", *rows)
    elif not incident.dispute:
        refuse("The bot has named no cause for this incident that could be marked wrong.")
    me.press()


def _chosen_offer(incident: Incident, rank: int | None, digest: str | None) -> Offer:
    incident = incident.as_shown
    offers = incident.offers
    ranked = offers[rank - 1 : rank] if rank else offers
    if incident.state is State.ADVISED and ranked:
        # The bot only advised this fix, in watch mode or over a limit. Show how to apply it.
        lines = (ranked[0].plan.summary, ranked[0].verdict.refusal, *scripts(ranked[0].plan))
        print_labelled([("Fix", line) for line in lines if line])
    if not incident.is_on_offer:
        refuse(f"There is nothing to decide: {state_clause(incident)}. {incident.note}")
    if rank and not ranked:
        raise InputError(f"there is no offer {rank}: `medic show {incident.id}` lists them")
    named = [each for each in ranked if digest in (None, each.digest, each.plan.digest)]
    if not named:
        what = f"offer {rank}" if rank else "on offer"
        refuse(f"That plan is not {what}: look at `medic show {incident.id}` again.")
    return named[0]


def _chosen_change(incident: Incident, rank: int | None, digest: str | None) -> ActiveChange:
    changes, listing = incident.undoable, f"`medic show {incident.id}`"
    if incident.state.is_open:
        refuse(f"Not now, because {state_clause(incident)}: wait until that has ended.")
    if not changes:
        refuse(f"This incident has no change to undo or keep. {incident.note}")
    ranked = changes[rank - 1 : rank] if rank else changes
    if not ranked:
        raise InputError(f"there is no active change {rank}: {listing} lists them")
    named = [each for each in ranked if digest in (None, incident.digest_of(each.undo))]
    if not named:
        refuse(f"That change is not active: look at {listing} again.")
    if len(named) > 1:
        raise InputError(f"{len(named)} changes are active: give --change N, as in {listing}")
    return named[0]
