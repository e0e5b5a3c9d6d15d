"""A signal is a hint that the bot should check a resource. It is never trusted by itself."""

from datetime import timedelta
from enum import StrEnum
from typing import Self

from pydantic import AwareDatetime

from medic.model.base import Model, digest
from medic.model.diagnosis import Cause
from medic.model.kinds import NUMBERED_JOBS, Kind

PACE = "pace"
"""The symptom of a slow job. Slowness gets its own incident, apart from the job's failure."""
QUEUE = f"{PACE} queue"
"""The symptom of a job that has waited too long for machines."""
SERVING = "serving"
"""The one symptom of all alerts about serving, as an overload fires alerts on many metrics."""
MEMORY = "memory"
RESULT = "result"
"""The symptom of a job whose log warns that its result may be unusable, even if it succeeds."""
EXITED = "exited"
"""The symptom of a job whose replica has failed. Vertex AI ends the job about 45 seconds later."""
PROVISIONING = "provisioning"
SUCCEEDED = "succeeded"
ROUTINE = {
    PROVISIONING: "Waiting for job to be provisioned",
    SUCCEEDED: "Job completed successfully",
}
"""What Vertex AI logs for every healthy job, by symptom. It matters only for the bot's reruns."""
CAUSE = "cause"
"""The first word of a symptom that names a diagnosed cause. Only the bot creates such symptoms."""
ONE_FAILURE = timedelta(seconds=30)
"""Log lines about one resource within this time, as from many replicas, count as one failure."""


class Resource(Model):
    kind: Kind
    project: str
    """The project's id. It is empty for a budget, whose messages name no project."""
    id: str
    location: str | None = None
    """A region, or a notebook's zone. A job's region is unknown until the job has been found."""

    def __str__(self) -> str:
        """Returns the full resource name, with `-` for a location that is not known."""
        if self.kind is Kind.BUDGET:
            return f"budgets/{self.id}"
        collection = self.kind.facts.collection
        return f"projects/{self.project}/locations/{self.location or '-'}/{collection}/{self.id}"

    def sibling(self, name: str) -> Self:
        """Returns the resource with this full name, in the same project.

        The project in the name is ignored, because the API gives its number and not its id.
        """
        _, _, _, location, collection, id = name.split("/")
        kind = next(kind for kind in Kind if kind.facts.collection == collection)
        return self.but(kind=kind, location=location, id=id)

    def key(self, symptom: str = "") -> str:
        """Returns the key that groups signals into one incident.

        A job fails only once, so the symptom of its failure is left out. Its kind and region are
        left out too, because its log entries name neither.
        """
        if self.kind in NUMBERED_JOBS:
            pace = [symptom] if symptom.startswith(PACE) else []
            return digest([Kind.JOB, self.project, self.id, *pace])[:16]
        symptom = "failed" if self.kind.runs else symptom
        return digest([self.kind, self.project, self.id, self.location, symptom])[:16]


class Source(StrEnum):
    ALERT = "alert"
    LOG = "log"
    BUDGET = "budget"
    PATROL = "patrol"


class Signal(Model):
    resource: Resource
    source: Source
    at: AwareDatetime | None
    """When the problem began, if the payload says. Repeats and reminders carry the same time."""
    summary: str
    """The log line or the alert's text, masked. Only well-known words are kept of a job's line."""
    display_name: str | None = None
    symptom: str = ""
    terminal: bool = False
    """Whether the signal says that a job has ended, or is about to."""
    alert: str | None = None
    """Monitoring's id for the alert, which its reminders share."""
    reminder: bool = False
    url: str | None = None
    cause: Cause | None = None
    """The cause that the patrol found, or that a log line showed if the line may not be stored."""
    deployed_model: str | None = None

    @property
    def key(self) -> str:
        return self.resource.key(self.symptom)

    @property
    def is_about_slowness(self) -> bool:
        return self.resource.kind.runs and self.symptom.startswith(PACE) and not self.is_about_queue

    @property
    def is_about_queue(self) -> bool:
        return self.symptom == QUEUE

    @property
    def has_ended(self) -> bool:
        """Whether this is the last line of a job or a pipeline run that has not succeeded."""
        is_last = self.terminal and self.symptom != EXITED and self.resource.kind is Kind.JOB
        is_of_run = self.resource.kind is Kind.PIPELINE and not self.terminal
        return self.source is Source.LOG and (is_last or is_of_run)

    @property
    def is_routine(self) -> bool:
        return self.source is Source.LOG and self.symptom in ROUTINE

    @property
    def urgent(self) -> bool:
        """Whether the signal is more than an error line, since healthy jobs write many of those."""
        return self.terminal or self.source is not Source.LOG
