"""Goes through one stage's list, and puts each resource and its metrics to the rules."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from medic import savings
from medic.cloud.inventory import Page
from medic.diagnosis.metrics import diagnose_metrics, readings
from medic.engine.decide.policy import OPT_OUT_LABEL
from medic.engine.gather.metrics import with_activity
from medic.engine.patrol.bulk_metrics import BulkMetrics
from medic.engine.patrol.run import PatrolRun
from medic.errors import TemporaryError
from medic.model.base import Json
from medic.model.evidence import Evidence, MetricQuery
from medic.model.patrol import CheckType, PatrolTask
from medic.model.playbook import Mode
from medic.model.signal import WORKLOADS, Kind, Resource
from medic.savings import Observation

logger = logging.getLogger(__name__)


def is_live(kind: Kind, described: Json) -> bool:
    """Whether it has machines that are paid for."""
    if kind is Kind.ENDPOINT:
        return bool(described.get("deployedModels"))
    return described.get("state") in ("ACTIVE", "JOB_STATE_RUNNING")


def has_opted_out(described: Json) -> bool:
    return bool(described.get("labels", {}).get(OPT_OUT_LABEL) == Mode.OFF)


class Evaluator:
    """It reads no metric until it has come upon something to judge."""

    def __init__(self, shift: PatrolRun, stage: PatrolTask) -> None:
        self._shift, self._stage = shift, stage
        self._bulks: tuple[BulkMetrics, BulkMetrics] | None = None
        self._gaps = dict.fromkeys(stage.gaps)
        self._look, self._hourly = self._readings()

    @property
    def gaps(self) -> tuple[str, ...]:
        """Only those that concern a resource in the list."""
        return tuple(self._gaps)

    def resource(self, described: Json) -> Resource:
        return self._shift.place(self._stage).sibling(described["name"])

    def sight(self, page: Page) -> list[Observation]:
        """Each that is live, with a diagnosis if the rules find anything."""
        config, kind = self._shift.ctx.config, self._stage.kind
        if page.unreachable:
            zones = ", ".join(page.unreachable)
            self._note(f"The {self._stage.subject} in {zones} could not be reached.")
        live = [each for each in page.items if is_live(kind, each)]
        judged = [each for each in live if self._look and not has_opted_out(each)]
        if judged and self._bulks is None:
            self._read([] if page.token else judged)
        bare = Evidence(
            workload=WORKLOADS[kind],
            catalogue=config.catalogue,
            thresholds=config.thresholds,
            now=self._shift.began_at,
        )
        return [self._judge(replace(bare, resource=each), each) for each in live]

    def _readings(self) -> tuple[Sequence[MetricQuery], Sequence[MetricQuery]]:
        config, kind = self._shift.ctx.config, self._stage.kind
        if kind is Kind.BATCH or not config.patrol.metrics:
            return (), ()
        # What a job wastes shows in its last hour.
        is_long = self._stage.look is CheckType.LONG and kind is not Kind.JOB
        hourly = savings.READINGS if is_long and kind is Kind.ENDPOINT else ()
        return readings(WORKLOADS[kind], config.thresholds, long=is_long), hourly

    def _read(self, all_that_are_left: list[Json]) -> None:
        shift, stage = self._shift, self._stage
        shift.save()  # If anything uses up a function's memory, it is this.
        only = [self.resource(each) for each in all_that_are_left]
        self._bulks = (
            BulkMetrics(shift, stage, self._look, only),
            BulkMetrics(shift, stage, self._hourly, only),
        )

    def _judge(self, evidence: Evidence, described: Json) -> Observation:
        if self._bulks is None or has_opted_out(described):
            return Observation(evidence)
        (bulk, hourly), resource = self._bulks, self.resource(described)
        try:
            by_hour, evidence = (
                hourly.measured(resource, evidence),
                bulk.measured(resource, evidence),
            )
            for gap in (*evidence.gaps_in(evidence.unread), *by_hour.gaps_in(by_hour.unread)):
                self._note(f"Some {self._stage.subject} were not fully measured. {gap}")
            if not self._shift.is_over():
                with suppress(TemporaryError):  # An incident asks again before it offers a stop.
                    evidence = with_activity(self._shift.ctx, resource, evidence)
            diagnosis = diagnose_metrics(evidence)
        except Exception:
            # It would recur in every round, and must not cost the rest of the list.
            logger.exception("cannot judge %s", resource)
            self._note(f"A bug kept some {self._stage.subject} from being judged.")
            return Observation(replace(evidence, asked=()))
        return Observation(evidence, diagnosis, hourly=() if by_hour.unread else by_hour.metrics)

    def _note(self, gap: str) -> None:
        self._gaps[gap] = None
