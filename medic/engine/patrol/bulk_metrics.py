"""Reads the metrics of all resources of one kind in a region, with a fixed number of queries."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from medic.cloud.monitoring import MONITORED
from medic.cloud.packing import rejoined
from medic.diagnosis.metrics import with_query_results
from medic.engine.gather.metrics import read_each, read_vms
from medic.engine.patrol.run import OutOfTimeError, PatrolRun
from medic.errors import PermanentError
from medic.model.evidence import Evidence, MetricQuery, Series
from medic.model.patrol import PatrolTask
from medic.model.signal import Kind, Resource


def all_vms_query(metric: str) -> MetricQuery:
    return MetricQuery(metric, timedelta(minutes=20), timedelta(minutes=5))


class BulkMetrics:
    def __init__(
        self,
        patrol_run: PatrolRun,
        task: PatrolTask,
        queries: Sequence[MetricQuery],
        only: Sequence[Resource],
    ) -> None:
        """Runs all the queries.

        `only` lists the resources that will be needed, if that is known.
        """
        self._patrol_run, self._task = patrol_run, task
        self._now = patrol_run.ctx.clock()
        self._queries: Sequence[MetricQuery] = ()
        self._refused: dict[str, str] = {}
        self._series: dict[str, list[Series]] = defaultdict(list)
        self._vms: dict[tuple[str | None, str | None], str | None] = {}
        if queries and task.kind is Kind.NOTEBOOK:
            try:
                self._vms = self._read_vms()
            except PermanentError as error:
                self._refused = {each.metric: str(error) for each in queries}
        ids = [id for each in only if (id := self._id(each))]
        if task.kind is Kind.NOTEBOOK and not (ids if only else self._vms):
            return
        found, self._queries, self._refused = read_each(queries, lambda each: self._read(each, ids))
        for series in found:
            self._series[series.labels.get(MONITORED[task.kind].id_label, "")].append(series)

    def measured(self, resource: Resource, evidence: Evidence) -> Evidence:
        id = self._id(resource)
        evidence = replace(evidence, metrics=self._series.get(id, ()) if id else (), now=self._now)
        return with_query_results(evidence, self._queries, self._refused)

    def _id(self, resource: Resource) -> str | None:
        if resource.kind is Kind.NOTEBOOK:
            return self._vms.get((resource.location, resource.id))
        return resource.id

    def _read_vms(self) -> dict[tuple[str | None, str | None], str | None]:
        found = read_vms(lambda metric: self._read(all_vms_query(metric), ()))
        # The newest VM comes last and wins, because a new VM can reuse a name.
        labels = (each.labels for each in sorted(found, key=lambda each: each.points[-1].at))
        return {(vm.get("zone"), vm.get("instance_name")): vm.get("instance_id") for vm in labels}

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
