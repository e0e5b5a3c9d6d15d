"""Histograms as Monitoring keeps them. Google does not publish Vertex AI's bucket bounds."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from statistics import NormalDist
from typing import NamedTuple, Self

from medic.sandbox.world import Json

_GROWTH = 1.4
_FINITE_BUCKETS = 40
# The first bucket holds the values under 1, and the last those over every bound.
_BOUNDS = [0.0, *(_GROWTH**power for power in range(_FINITE_BUCKETS + 1))]


class Distribution(NamedTuple):
    counts: tuple[int, ...]
    total: float

    @classmethod
    def merged(cls, parts: Sequence[tuple[Self, int]]) -> Self:
        """Returns the sum of the distributions, each counted the given number of times."""
        rows = ([count * times for count in part.counts] for part, times in parts)
        counts = tuple(map(sum, zip(*rows, strict=True)))
        return cls(counts, sum(part.total * times for part, times in parts))

    @property
    def mean(self) -> float:
        return self.total / sum(self.counts)

    def percentile(self, percent: int) -> float:
        """Interpolates within a bucket, so the result can exceed every measured value."""
        rank = sum(self.counts) * percent / 100
        for count, (low, high) in zip(self.counts, pairwise(_BOUNDS), strict=False):
            if count >= rank:
                return low + (high - low) * rank / count
            rank -= count
        return _BOUNDS[-1]

    def message(self) -> Json:
        used = max(index for index, count in enumerate(self.counts) if count) + 1
        buckets = {"num_finite_buckets": _FINITE_BUCKETS, "growth_factor": _GROWTH, "scale": 1}
        return {
            "count": sum(self.counts),
            "mean": self.mean,
            "bucket_options": {"exponential_buckets": buckets},
            "bucket_counts": self.counts[:used],
        }


@lru_cache(maxsize=4096)
def log_normal(count: int, median: float, sigma: float) -> Distribution:
    """Returns `count` values around `median`, with the long tail that latencies have."""
    curve = NormalDist(math.log(median), sigma)
    below = [0, *(round(count * curve.cdf(math.log(bound))) for bound in _BOUNDS[1:]), count]
    counts = tuple(more - fewer for fewer, more in pairwise(below))
    return Distribution(counts, count * median * math.exp(sigma**2 / 2))
