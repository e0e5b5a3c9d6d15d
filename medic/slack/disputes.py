"""The Wrong diagnosis button, and what a card says once it has been pressed."""

from collections.abc import Iterator, Sequence

from medic.diagnosis.advice import title
from medic.model.base import Json
from medic.model.incident import Incident
from medic.slack import blocks
from medic.slack.clicks import ButtonAction, button

_NAMES_SHOWN = 3
_CONSEQUENCE = "This is recorded under your name. No further fix for it will be automatic."


def dispute_button(value: Json) -> Json:
    """Returns the button in a row of its own, so that nobody presses it instead of Approve."""
    return blocks.actions(
        button(ButtonAction.DISPUTE, "Wrong diagnosis", value, hazard=_CONSEQUENCE)
    )


def disputes(members: Sequence[Incident]) -> Iterator[Json]:
    """Yields a note of who disputed the diagnosis.

    It goes under the evidence, for approvers to see.
    """
    if marks := [each.dispute for each in members if each.dispute]:
        names = ", ".join(map(blocks.person, sorted({each.by for each in marks})[:_NAMES_SHOWN]))
        share = f", for {len(marks)} of the {len(members)}" * (len(members) > 1)
        cause = blocks.escape(title(marks[0].cause))
        yield blocks.context([f"👎 Marked as a wrong diagnosis by {names}{share}: {cause}"])
