"""Signs of trouble. They need few metrics, and the rules find nothing where no sign shows."""

from collections.abc import Callable, Collection, Sequence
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
