"""Signs of trouble. They need few metrics, and the rules find nothing where no sign shows."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from medic.model.evidence import Evidence, MetricQuery, Series
from medic.model.thresholds import Thresholds


class Bound(NamedTuple):
    """A few series for a whole region, which are at least as high as those of any resource."""

    reducer: str
    shows: Callable[[Sequence[Series], Thresholds], bool]
    aligner: str | None = None
    """None keeps the aligner of the rules' query."""
    keep: tuple[str, ...] = ()

    def of(self, query: MetricQuery) -> MetricQuery:
        aligner = self.aligner or query.aligner
        return query._replace(aligner=aligner, reducer=self.reducer, keep=self.keep, is_total=True)


class Sign(NamedTuple):
    metrics: Collection[str]
    shows: Callable[[Evidence], object]
    """Whether a resource may be in trouble. The evidence has only `metrics`."""
    bound: Bound | None = None
    """If this does not show the sign, no resource of the region does."""
    only: tuple[tuple[str, str], ...] = ()
    """The one value that is needed of a label, where the rules' query keeps that label."""

    def queries(self, of_rules: Iterable[MetricQuery]) -> list[MetricQuery]:
        return [
            query._replace(
                only=(*query.only, *(each for each in self.only if each[0] in query.keep))
            )
            for query in of_rules
            if query.metric in self.metrics
        ]
