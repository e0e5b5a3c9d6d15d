"""The config, clock, store and clients that a step may use."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from medic.destinations.client import Destinations
from medic.engine.decide.policy import Case
from medic.engine.ledger import Ledger
from medic.engine.quota_queue import QuotaQueue
from medic.engine.vertex_quota import VertexQuota
from medic.model.baseline import GoodLog
from medic.model.config import Config
from medic.model.controls import Controls
from medic.model.incident import Incident, State
from medic.model.limits import LimitUsage
from medic.model.playbook import Playbook
from medic.model.record import Pointer
from medic.store.base import Store

if TYPE_CHECKING:
    # A command that uses only the store should not load these clients.
    from medic.cloud.audit_log import AuditLog
    from medic.cloud.clock import Clock
    from medic.cloud.gemini import Gemini
    from medic.cloud.inventory import Inventory
    from medic.cloud.jobs import Jobs
    from medic.cloud.log_reader import LogReader
    from medic.cloud.monitoring import Monitoring
    from medic.cloud.notebooks import Notebooks
    from medic.cloud.quotas import Quotas
    from medic.cloud.registry import Registry
    from medic.cloud.schedules import Schedules
    from medic.cloud.storage import Storage
    from medic.cloud.vertex import Vertex
    from medic.slack.client import Slack

SOON = timedelta(seconds=30)
"""A wait that in practice lasts until the next tick."""
LONGEST_POLL = timedelta(minutes=5)
SKEW = timedelta(seconds=5)
"""The clock difference that is allowed for. Another instance's clock may be ahead of this one's."""

logger = logging.getLogger(__name__)


def pointed_to(store: Store, key: str) -> Incident | None:
    pointer = store.get(Pointer, key)
    return store.get(Incident, pointer.incident) if pointer else None


@dataclass(frozen=True)
class CloudContext:
    """What is needed to read from Google Cloud. `medic diagnose --job` has only this."""

    config: Config
    clock: Clock
    jobs: Jobs
    inventory: Inventory
    vertex: Vertex
    notebooks: Notebooks
    schedules: Schedules
    monitoring: Monitoring
    log_reader: LogReader
    storage: Storage
    quotas: Quotas
    registry: Registry
    gemini: Gemini
    note_gap: Callable[[str], None] = field(default=logger.warning, kw_only=True)
    """Is told what could not be read, when the diagnosis does not need it. A scan lists these."""
    good_logs: dict[tuple[str, bool], GoodLog] = field(default_factory=dict, kw_only=True)
    """What was read of the logs of successful jobs. The jobs of a sweep share one."""


@dataclass(frozen=True)
class StoreContext:
    """What is needed to record a decision. `medic approve` has only this."""

    config: Config
    clock: Clock
    store: Store

    @property
    def ledger(self) -> Ledger:
        return Ledger(self.store, self.clock, self.config)

    def incident(self, id: str) -> Incident | None:
        """Returns the incident, or None once it has expired, even if it is not deleted yet.

        Parts of an expired incident's audit chain may be gone, so no step may add to it.
        """
        found = self.store.get(Incident, id)
        return found if found and self._is_kept(found) else None

    def incidents(self, ids: Iterable[str]) -> list[Incident]:
        """Like `incident`, for many at once."""
        return list(filter(self._is_kept, self.store.get_many(Incident, ids).values()))

    def _is_kept(self, incident: Incident) -> bool:
        return not incident.kept_until or incident.kept_until > self.clock()

    def pointer(self, key: str) -> Pointer:
        """Returns a pointer to commit. It may be out of date, so to look only, use `pointed_to`."""
        return self.store.recall(Pointer, key) or Pointer(id=key)

    def holder_of(self, pointer: Pointer) -> Incident | None:
        return self.store.get(Incident, pointer.incident) if pointer.incident else None

    def pointed_to(self, key: str) -> Incident | None:
        return pointed_to(self.store, key)

    def controls(self, *, may_recall: bool = False) -> Controls:
        read = self.store.recall if may_recall else self.store.get
        return read(Controls, Controls().id) or Controls()

    def limit_usage(self) -> LimitUsage:
        return self.store.get(LimitUsage, LimitUsage().id) or LimitUsage()

    def case(self, incident: Incident) -> Case:
        """Returns what policy needs to know to decide on the incident's next change.

        The controls and the limit usage may be out of date. An intent commits both, to check them.
        """
        return Case(
            profile=incident.profile,
            now=self.clock(),
            resource=incident.resource.key(),
            earlier=incident.attempts[:-1] if incident.is_unsent else incident.attempts,
            limit_usage=self.store.recall(LimitUsage, LimitUsage().id) or LimitUsage(),
            controls=self.controls(may_recall=True),
            is_disputed=incident.dispute is not None,
            is_endpoint=incident.resource.kind.facts.serves_requests,
            usd_released=self._usd_released(incident),
        )

    def _usd_released(self, incident: Incident) -> float:
        is_waiting = incident.signal.is_about_queue and incident.target == incident.resource
        maker = self.pointed_to(incident.resource.key()) if is_waiting else None
        rerun = maker.watched if maker else None
        return rerun.usd_reserved if rerun and rerun.job == incident.resource else 0

    def is_due(self, due_at: datetime | None) -> bool:
        return due_at is not None and due_at <= self.clock() + SKEW

    def end(self, incident: Incident, state: State, note: str, *, notify: bool = False) -> Incident:
        return self.ledger.record(incident.enter(state, self.clock(), note), state, notify=notify)

    def poll(self, incident: Incident) -> Incident:
        """Schedules the next check of a job. The longer there is no news, the longer the wait."""
        last_news = max(incident.since, incident.woken_at or incident.since)
        wait = min(max((self.clock() - last_news) / 4, SOON), LONGEST_POLL)
        return self.ledger.postpone(incident, wait)


@dataclass(frozen=True)
class Context(CloudContext, StoreContext):
    playbooks: Sequence[Playbook[Any]]
    slack: Slack
    audit_log: AuditLog
    has_slack: bool = True
    """If this is false, cards are stored but not posted, and `slack` is never called."""
    takes_clicks: Callable[[], bool] = field(default=lambda: True, kw_only=True)
    """`medic watch` does so only while it is connected to Slack."""
    is_early: bool = field(default=False, kw_only=True)
    """Whether the work is for an early card, whose log reads are counted apart."""
    destinations: Destinations = field(default_factory=Destinations)
    log_queue: QuotaQueue = field(default_factory=QuotaQueue)
    vertex_quota: VertexQuota = field(default_factory=VertexQuota)

    @property
    def has_buttons(self) -> bool:
        return self.config.slack.buttons and self.takes_clicks()
