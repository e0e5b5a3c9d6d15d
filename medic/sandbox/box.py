"""Puts the simulated services together, and controls their clock."""

from collections.abc import Set
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from typing import Any, Self

from medic.sandbox import grpc_server, http_server
from medic.sandbox.admin import Admin
from medic.sandbox.batches import Batches
from medic.sandbox.billing import Billing
from medic.sandbox.deployment import Platform
from medic.sandbox.endpoints import FakeEndpoints
from medic.sandbox.faults import Faults
from medic.sandbox.jobs import FakeJobs
from medic.sandbox.journal import Change, Journal
from medic.sandbox.logs import Logs
from medic.sandbox.metrics import Metrics
from medic.sandbox.pipelines import Pipelines
from medic.sandbox.pubsub import PubSub
from medic.sandbox.quotas import FakeQuotas
from medic.sandbox.site import Site
from medic.sandbox.slack import FakeSlack
from medic.sandbox.storage import FakeStorage
from medic.sandbox.training_pipelines import TrainingPipelines
from medic.sandbox.tuning import TuningJobs
from medic.sandbox.workbench import FakeNotebooks, NotebookApi
from medic.sandbox.world import MINUTE, World


class Sandbox:
    """One Google Cloud project and one Slack workspace, served for the length of a `with`."""

    grpc_address: str
    http_address: str

    def __init__(
        self,
        project: str = "acme-ml",
        project_number: str = "123456789012",
        start: datetime = datetime(2026, 12, 1, 9, tzinfo=UTC),
        permissions: Set[str] | None = None,
    ) -> None:
        self._world = world = World(project, project_number, start, permissions)
        self.project = project
        self.project_number = project_number
        self.calls: list[tuple[str, Any]] = []
        self._journal = Journal(world)
        self.pubsub = PubSub(world)
        self.logs = Logs(world, self.pubsub)
        self.storage = FakeStorage(world)
        self.metrics = metrics = Metrics(world)
        self.billing = Billing(world)
        site = Site(world, self.logs, metrics, self.storage, self.pubsub, self.billing)
        self.quotas = FakeQuotas(world, metrics)
        self.jobs = FakeJobs(site, self.quotas)
        self.endpoints = FakeEndpoints(
            Platform(world, metrics, self.logs, self.pubsub, self.quotas)
        )
        self.slack = FakeSlack(world)
        self.batches = Batches(world, self.logs, self.quotas, self.billing)
        self.pipelines = Pipelines(world, self.logs, self.jobs, self.billing)
        self.tuning = TuningJobs(world, self.logs, self.jobs)
        self.training_pipelines = TrainingPipelines(world, self.logs, self.jobs)
        self.notebooks = FakeNotebooks(site)
        self.admin = Admin(world, self.notebooks.guest_attributes)
        kinds = [self.jobs, self.batches, self.pipelines, self.tuning, self.training_pipelines]
        notebooks = NotebookApi(world, self.notebooks)
        self._methods = grpc_server.methods(
            kinds, self.batches, self.endpoints, self.logs, metrics, notebooks, self.pubsub
        )
        self.faults = Faults(world, [*(each.name for each in self._methods), *http_server.METHODS])

    def __enter__(self) -> Self:
        routes = http_server.Routes(
            self._world, self.storage, self.slack, self.faults, self.calls, self.admin, self.quotas
        )
        with ExitStack() as servers:
            self.grpc_address = servers.enter_context(
                grpc_server.serve(self._methods, self.faults, self.calls, self._journal)
            )
            self.http_address = servers.enter_context(http_server.serve(routes))
            self._servers = servers.pop_all()
        self.slack.origin = f"http://{self.http_address}"
        return self

    def __exit__(self, *_: object) -> None:
        self._servers.close()

    @property
    def slack_url(self) -> str:
        return f"http://{self.http_address}/api/"

    @property
    def storage_url(self) -> str:
        return f"http://{self.http_address}"

    @property
    def admin_url(self) -> str:
        return f"http://{self.http_address}/admin"

    @property
    def clock_url(self) -> str:
        return f"http://{self.http_address}/clock"

    @property
    def identity_url(self) -> str:
        return f"http://{self.http_address}/tokeninfo"

    @property
    def now(self) -> datetime:
        with self._world.lock:
            return self._world.now

    @property
    def changes(self) -> list[Change]:
        """Each create and mutation that the API accepted, even if its response was then lost."""
        with self._world.lock:
            return list(self._journal.changes)

    @property
    def permissions(self) -> Set[str] | None:
        """The IAM permissions of whoever calls Google's APIs. None grants all."""
        return self._world.permissions

    @permissions.setter
    def permissions(self, granted: Set[str] | None) -> None:
        self._world.permissions = granted

    @property
    def caller(self) -> str:
        """The account that the audit log names for a call to Google's APIs."""
        return self._world.caller

    @caller.setter
    def caller(self, email: str) -> None:
        self._world.caller = email

    @property
    def user(self) -> str | None:
        """The account that `identity_url` returns. None means a token that Google does not know."""
        return self._world.user

    @user.setter
    def user(self, email: str | None) -> None:
        self._world.user = email

    def settle(self) -> None:
        """Delivers messages, in this thread, until none is pending."""
        self.pubsub.settle()

    def skip(self, span: timedelta) -> None:
        """Lets time pass with no tick. Messages published meanwhile wait for `settle`."""
        if span < timedelta(0):
            raise ValueError("The clock cannot go back")
        with self._world.lock:
            if span:
                self.pubsub.requeue_nacked()
            self._world.advance(span)

    def tick(self, minutes: int = 1) -> None:
        """Advances minute by minute. Each time, it publishes Cloud Scheduler's tick and settles."""
        for _ in range(minutes):
            self.skip(MINUTE)
            self.pubsub.publish(self.pubsub.work_topic, b"tick")
            self.settle()
