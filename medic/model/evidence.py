"""What is known about a resource at one moment. Evidence is read, judged and never stored."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from medic.model.base import Json
from medic.model.diagnosis import Cause
from medic.model.machines import CatalogueSettings
from medic.model.plan import Plan
from medic.model.thresholds import Thresholds


class Workload(StrEnum):
    TRAINING = "training"
    ENDPOINT = "endpoint"
    BATCH = "batch"
    NOTEBOOK = "notebook"


class LogLine(NamedTuple):
    """The text of one log entry, which may span lines, or one line of a plain log."""

    text: str
    replica: str | None = None
    """The entry's `task_name`: `service` for Vertex's own lines, else like `workerpool0-0`."""
    at: datetime | None = None
    job: str | None = None


class Point(NamedTuple):
    at: datetime
    """The end of the interval that the value covers."""
    value: float


@dataclass(frozen=True)
class Series:
    metric: str
    labels: Mapping[str, str]
    """The metric's labels and its resource's."""
    points: Sequence[Point]
    """Oldest first."""
    period: timedelta = timedelta(minutes=1)
    """How long a time each point stands for."""


class MetricQuery(NamedTuple):
    """What a rule wants of one metric. It is the same for one resource and for all in a project."""

    metric: str
    window: timedelta
    """How far back from now."""
    period: timedelta | None = None
    """Of each point. None leaves the points as they were sampled."""
    aligner: str = "ALIGN_MEAN"
    reducer: str | None = None
    """Joins the series of each resource."""
    keep: tuple[str, ...] = ()
    """The metric's labels that the reducer keeps apart."""
    only: tuple[tuple[str, str], ...] = ()
    """Labels of the metric, and the value that each must have."""


class Bucket(NamedTuple):
    location: str
    """In lower case: a region, or like `us` or `nam4`."""
    location_type: str
    """`region`, `dual-region`, `multi-region` or `zone`."""
    storage_class: str


class Tried(NamedTuple):
    """A fix that was applied earlier in this incident."""

    cause: Cause
    plan: Plan


@dataclass(frozen=True, kw_only=True)
class Evidence:
    workload: Workload
    resource: Json | None = None
    """The job, endpoint or notebook as the API describes it."""
    child: Json | None = None
    """The CustomJob that ran the failed task of a pipeline, or a TrainingPipeline's training."""
    log: Iterable[LogLine] = ()
    """Oldest first. It may be a stream, which diagnosis uses up: playbooks cannot read it.

    If it is a list, its end is read again for the job's progress.
    """
    logged_at: datetime | None = None
    """When a running job last wrote to its log. None where that is not known."""
    used_at: datetime | None = None
    """When a notebook's JupyterLab was last used. It is read only if the metrics show no use."""
    why_no_used_at: str = ""
    """Set if that was asked for, and could not be read."""
    metrics: Sequence[Series] = ()
    asked: Sequence[MetricQuery] = ()
    """What Monitoring answered in full, so that no point means none. Saved files do not say."""
    unread: Mapping[str, str] = field(default_factory=dict)
    """Each metric of this resource that could not be read, and why."""
    has_empty_reply: bool = False
    """Whether a saved reply held no series. Such a one does not say what it was asked for."""
    deployed_model: str | None = None
    """The model whose container wrote the log, where its entries say."""
    parent: str | None = None
    """What a running job is part of, like `pipeline nightly-42`."""
    buckets: Mapping[str, Bucket] = field(default_factory=dict)
    """By name, those that the job names and that could be read."""
    folders: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The names in each `gs://` folder that may hold checkpoints. One not listed is absent."""
    tried: Sequence[Tried] = ()
    """Oldest first."""
    hours_needed: float | None = None
    """How long a whole run of a job that timed out takes, if its log's progress shows that."""
    list_succeeded: Callable[[], Sequence[Json]] = tuple
    """Reads the region's recent jobs that succeeded, at the cost of a request."""
    catalogue: CatalogueSettings = field(default_factory=CatalogueSettings)
    """The team's corrections to what is known of machines and prices."""
    thresholds: Thresholds = field(default_factory=Thresholds)
    max_replicas: int | None = None
    """The most that the team lets the bot ask for. Policy refuses a plan for more."""
    ruled_out: frozenset[str] = frozenset()
    """The shapes that no plan may move to, as there is no quota for them."""
    now: datetime | None = None
    gaps: Sequence[str] = ()
    """What else could not be read, a sentence each. It may have held any metric or log line."""
    doubts: Sequence[str] = ()
    """Why this evidence is not good enough for any fix to be automatic."""

    def gaps_in(self, metrics: Iterable[str]) -> list[str]:
        """Why some of these metrics may be missing, a sentence for each reason."""
        names: dict[str, list[str]] = {}
        for metric in filter(self.unread.__contains__, dict.fromkeys(metrics)):
            short = re.sub(r"^[^/]+/(prediction/online/|training/|instance/)?", "", metric)
            names.setdefault(self.unread[metric], []).append(short)
        unread = (
            f"The metric{'s' * (len(each) > 1)} {', '.join(each)} could not be read. {why}"
            if self.asked
            else f"The metrics could not be read. {why}"
            for why, each in names.items()
        )
        return [*self.gaps, *unread]

    def lacking(self, *metrics: str) -> str:
        """Why a rule or check that needs these metrics cannot go on, or nothing."""
        return " ".join(self.gaps_in(metrics))
