"""Submits the drill's job, and reads what Vertex AI and the bot know about it."""

from datetime import datetime
from functools import partial

from medic.cli.doctor.install import Install
from medic.cli.drill.job import LABEL, DrillJob
from medic.cli.drill.waiting import wait_for
from medic.cloud.filters import with_labels
from medic.cloud.inventory import LIST_LAG
from medic.cloud.jobs import Job
from medic.engine.context import CloudContext
from medic.errors import PermanentError
from medic.model.audit import AuditRecord
from medic.model.incident import Incident
from medic.model.record import Pointer
from medic.model.run import Run
from medic.model.signal import Kind, Resource
from medic.store import queries


class DrillRun:
    def __init__(self, install: Install, sources: CloudContext, job: DrillJob, actor: str) -> None:
        self.install, self.job, self.actor = install, job, actor
        self.store_ctx = install.bot.store_ctx
        self.sources = sources
        self.sent_at: datetime | None = None
        """When the job was sent. It is set while the job may exist, even if unconfirmed."""
        self.submitted: Resource | None = None

    def submit(self) -> Resource:
        """Submits the job once. The API has no idempotency key, so a retry could duplicate it."""
        from google.cloud.aiplatform_v1beta1 import CustomJob

        place, blank = self.job.place, Job({}, CustomJob())
        self.sent_at = self.store_ctx.clock()
        try:
            made = self.sources.jobs.create(self.job.spec, source=blank, beside=place, id=None)
        except PermanentError:
            self.sent_at = None
            raise
        self.submitted = place.sibling(made["name"])
        return self.submitted

    def find_submitted(self) -> Resource | None:
        if self.sent_at and not self.submitted:
            labels = {LABEL: self.job.spec["labels"][LABEL]}
            self.submitted = self.first_labelled(labels, self.sent_at)
        return self.submitted

    def first_labelled(self, labels: dict[str, str], sent_at: datetime) -> Resource | None:
        """Finds the oldest job with these labels. A later one would be somebody's copy."""
        clock, place = self.store_ctx.clock, self.job.place
        limit = sent_at + LIST_LAG - clock()
        search = partial(self.sources.inventory.search, Kind.JOB, place, *with_labels(labels))
        jobs = wait_for(clock, limit, search)
        return place.sibling(min(jobs, key=lambda job: job["createTime"])["name"]) if jobs else None

    def run_of(self, job: Resource) -> Run:
        return Run.of(self.sources.jobs.get(job).json)

    def incident_of(self, job: Resource) -> Incident | None:
        pointer = self.store_ctx.store.get(Pointer, job.key())
        return self.store_ctx.store.get(Incident, pointer.incident) if pointer else None

    def trail(self, incident: Incident) -> list[AuditRecord]:
        return list(self.store_ctx.store.query(AuditRecord, queries.CHAIN, incident.id))
