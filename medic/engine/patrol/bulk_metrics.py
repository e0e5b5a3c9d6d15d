"""Reads the metrics of many resources of one kind in a region, with few queries."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from medic.cloud.monitoring import id_groups, monitored_as
from medic.cloud.packing import rejoined
from medic.diagnosis.metrics import with_query_results
from medic.diagnosis.rules import rules_for
from medic.engine.gather.adapter import adapter_for
from medic.engine.gather.metrics import read_each
from medic.engine.patrol.run import OutOfTimeError, PatrolRun
from medic.engine.read_once import read_once
from medic.errors import PermanentError
from medic.model.evidence import Evidence, MetricQuery, Series
from medic.model.patrol import PatrolTask
from medic.model.signal import Resource

ByResource = dict[Resource, Evidence]
_MOST_GROUPS = 8
"""For more ids than fit in this many filters, one query for the whole region is faster."""


class BulkMetrics:
    """Monitoring bills each series that it returns, so none is read twice."""

    def __init__(self, patrol_run: PatrolRun, task: PatrolTask) -> None:
        self._patrol_run, self._task = patrol_run, task
        self._now = patrol_run.ctx.clock()
        self._series: dict[MetricQuery, dict[str, list[Series]]] = defaultdict(dict)
        self._read_in_full: set[MetricQuery] = set()
        self._refusals: dict[MetricQuery, PermanentError] = {}

    def measured(
        self, wanted: ByResource, queries: Sequence[MetricQuery], *, by_id: bool = True
    ) -> ByResource:
        """Adds the results of the queries to each resource's evidence.

        Without `by_id`, it reads the whole region at once, for the calls that follow.
        """
        if not (wanted and queries):
            return wanted
        try:
            ids = {each: id for each in wanted if (id := self._id(each))}
        except PermanentError as error:
            refused = {each.metric: str(error) for each in queries}
            return {key: with_query_results(each, (), refused) for key, each in wanted.items()}
        if not ids:  # None of the resources has metrics.
            return wanted

        def read(query: MetricQuery) -> list[Series]:
            known = self._by_id(query, list(ids.values()) if by_id else ())
            return [series for id in ids.values() for series in known.get(id, ())]

        found, asked, refused = read_each(rules_for(self._task.kind.workload), queries, read)
        own = self._grouped(found)
        return {
            key: with_query_results(
                replace(each, metrics=own.get(ids.get(key, ""), ()), now=self._now), asked, refused
            )
            for key, each in wanted.items()
        }

    def of_region(self, query: MetricQuery) -> list[Series]:
        return [series for some in self._by_id(query, ()).values() for series in some]

    def _id(self, resource: Resource) -> str | None:
        return resource.id if self._ids is None else self._ids.get((resource.location, resource.id))

    @read_once
    def _ids(self) -> dict[tuple[str | None, str], str] | None:
        return adapter_for(self._task.kind).metric_ids(self.of_region)

    def _by_id(self, query: MetricQuery, ids: Sequence[str]) -> dict[str, list[Series]]:
        """Returns the series of at least these resources, or with no ids, of the whole region."""
        if refusal := self._refusals.get(query):
            raise refusal
        known, missing = self._series[query], [id for id in ids if id not in self._series[query]]
        if query in self._read_in_full or (ids and not missing):
            return known
        groups = id_groups(missing)
        is_whole = not 0 < len(groups) <= _MOST_GROUPS
        try:
            for group in [[]] if is_whole else groups:
                known |= {id: [] for id in group} | self._grouped(self._read(query, group))
        except PermanentError as error:
            self._refusals[query] = error
            raise
        if is_whole:
            self._read_in_full.add(query)
        return known

    def _grouped(self, found: Sequence[Series]) -> dict[str, list[Series]]:
        label, grouped = monitored_as(self._task.kind).id_label, defaultdict(list)
        for series in found:
            grouped[series.labels.get(label, "")].append(series)
        return grouped

    def _read(self, query: MetricQuery, ids: Sequence[str]) -> list[Series]:
        """Reads every page or raises, because a partial result could look complete."""
        monitoring, place = self._patrol_run.ctx.monitoring, self._patrol_run.place(self._task)
        found: list[Series] = []
        token = ""
        while True:
            if self._patrol_run.is_over():
                raise OutOfTimeError(query.metric)
            series, token, problem = monitoring.page(place, query, self._now, ids, token)
            if problem:
                raise PermanentError(problem)
            found += series
            if not token:
                return rejoined(found)
