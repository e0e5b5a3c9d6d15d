"""The conditions of the alert policies as queries, built as the Terraform module builds them."""

from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from importlib.resources import files

import yaml

from medic.cli.doctor import module
from medic.cli.drill.queries.query import DrillQuery, Target
from medic.cloud.calls import ONCE, reads
from medic.model.base import Json

_PERIOD = timedelta(minutes=1)


def queries(target: Target) -> Iterator[DrillQuery]:
    alerts = yaml.safe_load(files(module).joinpath("alerts.yaml").read_text("utf-8"))
    for policy in alerts["policies"].values():
        labels = alerts["resources"][policy["resource"]]
        aggregation = {
            "alignment_period": _PERIOD,
            "per_series_aligner": policy["aligner"],
            "cross_series_reducer": policy["reducer"],
            "group_by_fields": [f"resource.label.{each}" for each in labels],
        }
        loss = f"The alert {policy['title']!r} cannot fire, so that trouble waits for the patrol."
        for series in policy["series"]:
            types = f'resource.type = "{policy["resource"]}"', f'metric.type = "{series["metric"]}"'
            whole = (*types, series.get("where"))
            # A share is a ratio of two queries.
            for parts in dict.fromkeys([(*whole, series.get("share")), (*whole, None)]):
                wanted = " AND ".join(filter(None, parts))
                yield DrillQuery(policy["title"], partial(_send, target, wanted, aggregation), loss)


@reads("monitoring.timeSeries.list")
def _send(target: Target, wanted: str, aggregation: Json) -> None:
    now = target.sources.clock()
    request = {
        "name": f"projects/{target.place.project}",
        "filter": wanted,
        "interval": {"start_time": now - 10 * _PERIOD, "end_time": now},
        "aggregation": aggregation,
    }
    target.bot.clients.monitoring().list_time_series(request, **ONCE)
