"""Applies the metric rules to each resource that a patrol task lists."""

import logging
from contextlib import suppress
from dataclasses import replace

from medic.cloud.inventory import Page
from medic.cloud.monitoring import id_groups
from medic.diagnosis.rules import rules_for
from medic.engine.decide.policy import OPT_OUT_LABEL
from medic.engine.gather.adapter import adapter_for
from medic.engine.patrol.bulk_metrics import BulkMetrics, ByResource
from medic.engine.patrol.run import PatrolRun
from medic.engine.patrol.signs import suspects
from medic.engine.read_once import read_once
from medic.errors import TemporaryError
from medic.model.base import Json
from medic.model.evidence import Evidence
from medic.model.patrol import CheckType, PatrolTask
from medic.model.playbook import Mode
from medic.model.signal import Resource
from medic.savings import Observation

logger = logging.getLogger(__name__)


def has_opted_out(described: Json) -> bool:
    return bool(described.get("labels", {}).get(OPT_OUT_LABEL) == Mode.OFF)


class Evaluator:
    """Diagnoses the resources of one task. It reads no metrics until it finds one to diagnose."""

    def __init__(self, patrol_run: PatrolRun, task: PatrolTask) -> None:
        self._patrol_run, self._task = patrol_run, task
        self._adapter, self._rules = adapter_for(task.kind), rules_for(task.kind.workload)
        self._gaps = list(task.gaps)
        self.unmeasured: set[Resource] = set()
        """The resources for which a finding could have been missed."""

    @property
    def gaps(self) -> tuple[str, ...]:
        """What could not be read about the listed resources."""
        return tuple(dict.fromkeys(self._gaps))

    def resource(self, described: Json) -> Resource:
        return self._patrol_run.place(self._task).sibling(described["name"])

    def observe(self, page: Page) -> list[Observation]:
        config, kind = self._patrol_run.ctx.config, self._task.kind
        if page.unreachable:
            zones = ", ".join(page.unreachable)
            self._gaps.append(f"The {self._task.subject} in {zones} could not be reached.")
        bare = Evidence(
            workload=kind.workload,
            catalogue=config.catalogue,
            thresholds=config.thresholds,
            now=self._patrol_run.began_at,
        )
        live = {
            self.resource(each): replace(bare, resource=each)
            for each in page.items
            if self._adapter.is_live(each)
        }
        judged = {key: each for key, each in live.items() if not has_opted_out(each.resource or {})}
        found = self._diagnose(judged, is_last=not page.token) if config.patrol.metrics else {}
        return [found.get(key) or Observation(each) for key, each in live.items()]

    @read_once
    def _bulk(self) -> BulkMetrics:
        # Reading metrics is the likeliest step to use up the function's memory.
        self._patrol_run.save_if_resumed()
        return BulkMetrics(self._patrol_run, self._task)

    def _diagnose(self, listed: ByResource, *, is_last: bool) -> dict[Resource, Observation]:
        thresholds = self._patrol_run.ctx.config.thresholds
        # A job's waste shows in its last hour, so jobs need no long queries.
        is_long = self._task.look is CheckType.LONG and not self._task.kind.runs
        if not (listed and (queries := self._rules.queries(thresholds, long=is_long))):
            return {}
        if self._rules.signs and not is_long:
            some = suspects(self._bulk, self._rules, thresholds, listed)
            listed = {key: each for key, each in listed.items() if key in some}
        # A long check has many queries, and should see as much of its list in one run as it can.
        by_id = not is_long or (is_last and len(id_groups(each.id for each in listed)) == 1)
        measured = self._bulk.measured(listed, queries, by_id=by_id)
        hourly_queries = self._adapter.hourly_queries if is_long else ()
        hourly = self._bulk.measured(listed, hourly_queries, by_id=by_id)
        return {key: self._judge(key, each, hourly[key]) for key, each in measured.items()}

    def _judge(self, resource: Resource, evidence: Evidence, by_hour: Evidence) -> Observation:
        for gap in (*evidence.gaps_in(evidence.unread), *by_hour.gaps_in(by_hour.unread)):
            self._gaps.append(f"Some {self._task.subject} were not fully measured. {gap}")
        if evidence.unread or not evidence.asked:
            self.unmeasured.add(resource)
        try:
            if not self._patrol_run.is_over():
                # An incident reads these details again before it offers a fix.
                with suppress(TemporaryError):
                    evidence = self._adapter.with_details(self._patrol_run.ctx, resource, evidence)
            diagnosis = self._rules.diagnose_metrics(evidence)
        except Exception:
            # A bug would recur in every round, and must not block the rest of the list.
            logger.exception("cannot check %s", resource)
            self._gaps.append(f"Some {self._task.subject} were not checked, because of a bug.")
            self.unmeasured.add(resource)
            return Observation(replace(evidence, asked=()))
        return Observation(evidence, diagnosis, hourly=() if by_hour.unread else by_hour.metrics)
