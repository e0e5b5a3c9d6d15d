"""The part of a card that shows a rerun's spending ceiling, and the button that extends it."""

from collections.abc import Iterator, Sequence

from medic.model.base import Json, digest
from medic.model.incident import Incident
from medic.model.limits import Limits
from medic.model.record import OfferBatch
from medic.slack import blocks
from medic.slack.clicks import ButtonAction, button
from medic.workloads.ceilings import Extension, extension

IDS_SHOWN = 4


def ceiling(incident: Incident, card: str, limits: Limits) -> Iterator[Json]:
    attempt = incident.watched
    if attempt is None or attempt.watch is None:
        return
    watch = attempt.watch
    if watch.notice:
        yield blocks.text(f"⚠️ {watch.notice}", 600)
    if watch.extended_by:
        people = ", ".join(map(blocks.person, watch.extended_by[:5]))
        yield blocks.context([f"Ceiling extended to {watch.ceiling} by {people}"])
    if extended := extension(attempt, limits):
        offer = incident.digest_of_extension(attempt, extended.ceiling)
        for first in (each for each in incident.approvals if each.offer == offer):
            yield blocks.context(
                [f"Extension asked by {blocks.person(first.actor)}; needs one more"]
            )
        value: Json = {"card": card, "incident": incident.id, "offer": offer}
        label = f"Extend the ceiling to {extended.ceiling}"
        if extended.is_above_limit:
            value, label = value | {"above_limit": True}, f"{label}, above the limit"
        yield blocks.actions(button(ButtonAction.EXTEND, label, value, primary=bool(watch.notice)))


def ceilings(
    members: Sequence[Incident], card: str, limits: Limits
) -> tuple[list[Json], list[OfferBatch]]:
    """Renders the ceilings on a shared card. Its button leaves out extensions above a limit."""
    near = [each for each in members if each.is_near_ceiling]
    if not near:
        return [], []
    offers: dict[str, tuple[str, Extension]] = {}
    for each in near:
        assert each.watched
        if (extended := extension(each.watched, limits)) and not extended.is_above_limit:
            offers[each.id] = each.digest_of_extension(each.watched, extended.ceiling), extended
    first = near[0].watched
    assert first
    assert first.watch
    words = f"⚠️ {near[0].profile.name[:40]} ({near[0].id}): {first.watch.notice}"
    if others := [each.id for each in near[1:]]:
        ids = ", ".join(others[:IDS_SHOWN]) + ", …" * (len(others) > IDS_SHOWN)
        words += f"\n{len(others)} more, for which medic show ID gives the time: {ids}"
    parts = [blocks.text(words, 600)]
    if not offers:
        return parts, []
    digests = {id: offer for id, (offer, _) in offers.items()}
    usd = round(sum(extended.usd for _, extended in offers.values()), 4)
    offer_batch = OfferBatch(id=digest(digests)[:32], offers=digests, usd=usd)
    label = f"Extend {len(offers)} to ${usd:,.2f} in all"
    value = {"card": card, "offer": offer_batch.id, "shared": True}
    return [*parts, blocks.actions(button(ButtonAction.EXTEND, label, value, primary=True))], [
        offer_batch
    ]
