"""The queries for Cloud Monitoring, in each of the ways in which the bot names resources."""

from collections.abc import Iterator, Sequence
from functools import partial

from medic.cli.drill.queries.query import ABSENT_IDS, DrillQuery, Target
from medic.engine.commands.queries import metric_queries
from medic.errors import TemporaryError
from medic.model.evidence import MetricQuery
from medic.model.signal import Kind


def queries(target: Target, codes: set[str]) -> Iterator[DrillQuery]:
    """Sending them adds the response codes that they meet to `codes`."""
    monitoring, now = target.sources.monitoring, target.sources.clock()

    def of_region(kind: Kind, reading: MetricQuery, ids: Sequence[str]) -> None:
        series, _, fault = monitoring.page(target.absent(kind), reading, now, ids, "")
        if fault:
            raise TemporaryError(f"Monitoring answered only in part. {fault}")
        codes.update(filter(None, (each.labels.get("response_code") for each in series)))

    for kind, reading in dict.fromkeys(metric_queries(target.sources.config.thresholds)):
        name = reading.metric.partition("/")[2]
        loss = f"The bot judges {kind.noun}s without {name}, and may miss what only that shows."
        for send in (
            partial(monitoring.series, target.absent(kind), reading, now),
            partial(of_region, kind, reading, ABSENT_IDS),
            partial(of_region, kind, reading, ()),
        ):
            yield DrillQuery(name, send, loss)
        if kind is Kind.NOTEBOOK and reading.only:  # The bot also looks for a VM by its name alone.
            project = target.place.project
            yield DrillQuery(
                name, partial(monitoring.matching, project, kind, reading, now, ()), loss
            )
