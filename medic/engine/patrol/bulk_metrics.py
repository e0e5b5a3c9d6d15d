"""The metrics of all of one kind in a region. The queries are as many for 5,000 as for one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from medic.cloud.monitoring import MONITORED
from medic.cloud.packing import rejoined
from medic.diagnosis.metrics import answered
from medic.engine.gather.metrics import read_each, read_vms
from medic.engine.patrol.run import OutOfTimeError, PatrolRun
from medic.errors import PermanentError
from medic.model.evidence import Evidence, MetricQuery, Series
from medic.model.patrol import PatrolTask
from medic.model.signal import Kind, Resource


def vms_reading(metric: str) -> MetricQuery:
    return MetricQuery(metric, timedelta(minutes=20), timedelta(minutes=5))


class BulkMetrics:
    def __init__(
        self,
        shift: PatrolRun,
        stage: PatrolTask,
        look: Sequence[MetricQuery],
        only: Sequence[Resource],
    ) -> None:
        """Reads the whole look. `only` are all that it will be asked about, where that is known."""
        self._shift, self._stage = shift, stage
        self._now = shift.ctx.clock()
        self._look: Sequence[MetricQuery] = ()
        self._refused: dict[str, str] = {}
        self._series: dict[str, list[Series]] = defaultdict(list)
        self._vms: dict[tuple[str | None, str | None], str | None] = {}
        if look and stage.kind is Kind.NOTEBOOK:
            try:
                self._vms = self._read_vms()
            except PermanentError as error:
                self._refused = {each.metric: str(error) for each in look}
        ids = [id for each in only if (id := self._id(each))]
        if stage.kind is Kind.NOTEBOOK and not (ids if only else self._vms):
            return
        found, self._look, self._refused = read_each(look, lambda each: self._read(each, ids))
        for series in found:
            self._series[series.labels.get(MONITORED[stage.kind].id_label, "")].append(series)

    def measured(self, resource: Resource, evidence: Evidence) -> Evidence:
        id = self._id(resource)
        evidence = replace(evidence, metrics=self._series.get(id, ()) if id else (), now=self._now)
        return answered(evidence, self._look, self._refused)

    def _id(self, resource: Resource) -> str | None:
        if resource.kind is Kind.NOTEBOOK:
            return self._vms.get((resource.location, resource.id))
        return resource.id

    def _read_vms(self) -> dict[tuple[str | None, str | None], str | None]:
        found = read_vms(lambda metric: self._read(vms_reading(metric), ()))
        # The newest comes last and wins, since a name can pass to a new VM.
        labels = (each.labels for each in sorted(found, key=lambda each: each.points[-1].at))
        return {(vm.get("zone"), vm.get("instance_name")): vm.get("instance_id") for vm in labels}

    def _read(self, reading: MetricQuery, ids: Sequence[str]) -> list[Series]:
        """In full or not at all, as a part could pass for the whole."""
        monitoring, place = self._shift.ctx.monitoring, self._shift.place(self._stage)
        found: list[Series] = []
        token = ""
        while True:
            if self._shift.is_over():
                raise OutOfTimeError(reading.metric)
            series, token, fault = monitoring.page(place, reading, self._now, ids, token)
            if fault:
                raise PermanentError(fault)
            found += series
            if not token:
                return rejoined(found)
