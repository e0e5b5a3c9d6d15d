"""The limit of each quota for machines that the bot may ask about, and how one's use is read."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import get_args

from medic.cli.drill.queries.query import DrillQuery, Target
from medic.errors import NotFoundError, PermanentError
from medic.workloads.machines import Service, catalogue
from medic.workloads.quotas import Machines

_LOSS = "The bot offers such a machine with its quota not checked, and Vertex may refuse it."


def queries(target: Target) -> Iterator[DrillQuery]:
    sources, project, region = target.sources, target.place.project, str(target.place.location)
    known = catalogue(sources.config.catalogue)
    metrics = {
        metric
        for service, is_preemptible in product(get_args(Service), (False, True))
        for shape in known.shapes(service)
        for metric in Machines(shape, 1, service, is_preemptible).each_takes()
    }

    def limit(metric: str) -> None:
        try:
            sources.quotas.limit(project, region, metric)
        except PermanentError as error:
            if isinstance(error.__cause__, NotFoundError):  # In words that all such quotas share.
                raise PermanentError("There is no quota of that name.") from error
            raise

    for metric in sorted(metrics):
        yield DrillQuery(metric, partial(limit, metric), _LOSS, is_optional=True)
    if metrics:
        use = partial(sources.quotas.use, project, region, min(metrics), sources.clock())
        yield DrillQuery(
            "the use of a quota", use, "The bot counts a quota as unused.", is_optional=True
        )
