"""The Wrong diagnosis button, and what a card says once it has been pressed."""

from collections.abc import Iterator, Sequence

from medic.diagnosis.advice import title
from medic.model.base import Json
from medic.model.incident import Incident
from medic.slack import blocks
from medic.slack.clicks import ButtonAction, button

_NAMED = 3
_CONSEQUENCE = "This is recorded under your name. No further fix for it will be automatic."


def dispute_button(value: Json) -> Json:
    """For the foot of the card, in a row of its own, away from a thumb that means to approve."""
    return blocks.actions(
        button(ButtonAction.DISPUTE, "Wrong diagnosis", value, hazard=_CONSEQUENCE)
    )


def disputes(members: Sequence[Incident]) -> Iterator[Json]:
    """For under the evidence, where whoever is about to approve will see it."""
    if marks := [each.dispute for each in members if each.dispute]:
        names = ", ".join(map(blocks.person, sorted({each.by for each in marks})[:_NAMED]))
        share = f", for {len(marks)} of the {len(members)}" * (len(members) > 1)
        cause = blocks.escape(title(marks[0].cause))
        yield blocks.context([f"👎 Marked as a wrong diagnosis by {names}{share}: {cause}"])
