"""The filters and read masks of Vertex AI's and Workbench's lists."""

from collections.abc import Iterator
from functools import partial

from medic.cli.drill.queries.query import DrillQuery, Target
from medic.cloud.filters import forms
from medic.engine.commands.queries import list_queries
from medic.model.signal import Kind


def queries(target: Target) -> Iterator[DrillQuery]:
    page, project, region = (
        target.sources.inventory.page,
        target.place.project,
        target.place.location,
    )
    assert region
    for purpose, kind, conditions, fields in list_queries(target.sources.clock()):
        first, *plainer = (
            partial(page, kind, project, region, "", [text] if text else [], mask, fall_back=False)
            for text, mask in forms(conditions, fields)
        )
        yield DrillQuery(
            f"{kind.noun}s: {purpose}",
            first,
            f"Among {kind.noun}s, the bot cannot find {purpose}.",
            next(iter(plainer), None),
            is_optional=kind is Kind.NOTEBOOK,
        )
