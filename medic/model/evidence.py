"""What is known about a resource at one moment. Evidence is never stored."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from medic.model.base import Json
from medic.model.baseline import Baseline, GoodLog
from medic.model.cost import RunCost
from medic.model.diagnosis import Cause
from medic.model.image import Image
from medic.model.kinds import Workload
from medic.model.launcher import BatchUsed, LauncherResult
from medic.model.machines import CatalogueSettings
from medic.model.plan import Plan
from medic.model.thresholds import Thresholds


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
    """The points, oldest first."""
    period: timedelta = timedelta(minutes=1)
    """The length of time that each point covers."""


class MetricQuery(NamedTuple):
    """A rule's query for one metric. It is the same for one resource and for a whole project."""

    metric: str
    window: timedelta
    """How far back from now to read."""
    period: timedelta | None = None
    """The alignment period. None leaves the points as they were sampled."""
    aligner: str = "ALIGN_MEAN"
    reducer: str | None = None
    """The reducer that combines the series of each resource."""
    keep: tuple[str, ...] = ()
    """The metric labels that the reducer groups by."""
    only: tuple[tuple[str, str], ...] = ()
    """The metric labels to filter by, each with the value that it must have."""
    is_total: bool = False
    """Whether the reducer also combines all the resources of a region."""


class Bucket(NamedTuple):
    location: str
    """A region, or a location like `us` or `nam4`, in lower case."""
    location_type: str
    """`region`, `dual-region`, `multi-region` or `zone`."""
    storage_class: str


class Tried(NamedTuple):
    """A fix that was applied earlier in this incident."""

    cause: Cause
    plan: Plan
    stopped_at: str = ""
    """Where the training stopped in the failure that this plan answered."""
    task: str = ""
    """The task that had failed, if the job is a pipeline run."""
    batch_used: BatchUsed | None = None


@dataclass(frozen=True, kw_only=True)
class Evidence:
    workload: Workload
    resource: Json | None = None
    """The job, endpoint or notebook as the API describes it."""
    child: Json | None = None
    """The CustomJob that ran the failed task of a pipeline, or a TrainingPipeline's training."""
    log: Iterable[LogLine] = ()
    """The log, oldest line first.

    It may be a stream that diagnosis consumes, so playbooks cannot read it. If it is a list, its
    end is read again to find the job's progress.
    """
    log_start: Sequence[LogLine] = ()
    """The first lines, if `log` is only the end. They are read for package versions alone."""
    baseline: Baseline | None = None
    """The last run that succeeded."""
    logged_at: datetime | None = None
    """When a running job last wrote to its log. None where that is not known."""
    used_at: datetime | None = None
    """When a notebook's JupyterLab was last used. It is read only if the metrics show no use."""
    why_no_used_at: str = ""
    """Why `used_at` could not be read, if the bot tried to read it."""
    metrics: Sequence[Series] = ()
    asked: Sequence[MetricQuery] = ()
    """The queries that Monitoring answered in full.

    For these, a missing point means that there was none. Saved files do not record their queries.
    """
    unread: Mapping[str, str] = field(default_factory=dict)
    """Each metric of this resource that could not be read, and why."""
    has_empty_reply: bool = False
    """Whether a saved Monitoring response held no series, and so does not show its metric."""
    deployed_model: str | None = None
    """The deployed model whose container wrote the log, if the entries name it."""
    parent: str | None = None
    """What a running job is part of, like `pipeline nightly-42`."""
    buckets: Mapping[str, Bucket] = field(default_factory=dict)
    """The buckets that the job names and that could be read, by name."""
    folders: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The object names in each `gs://` folder that may hold checkpoints, if it could be listed."""
    images: Mapping[str, Image] = field(default_factory=dict)
    """The config of each of the job's images that could be read, by its name in the spec."""
    unread_images: Mapping[str, str] = field(default_factory=dict)
    """For each image that the registry would not give, a sentence that says why."""
    cost: RunCost | None = None
    """What the whole run cost, if the bot has read that."""
    tried: Sequence[Tried] = ()
    """The fixes already tried in this incident, oldest first."""
    launcher_result: LauncherResult | None = None
    """What the launcher reported, if the failed job had it and it recognised the program."""
    hours_needed: float | None = None
    """For a job that timed out, how long a whole run takes, if the progress in its log shows it."""
    list_succeeded: Callable[[], Sequence[Json]] = tuple
    """Returns the region's recent successful jobs. Calling it costs an API request."""
    catalogue: CatalogueSettings = field(default_factory=CatalogueSettings)
    """The team's corrections to the built-in machines and prices."""
    thresholds: Thresholds = field(default_factory=Thresholds)
    max_replicas: int | None = None
    """The most replicas that the team allows. The policy refuses a plan that asks for more."""
    may_add_launcher: bool = True
    """Whether the team lets a plan add the launcher to a rerun."""
    withholds_arguments: bool = False
    """Whether the project has `evidence: cause_only`, so that no edit may name the job's flags."""
    regions: Sequence[str] = ()
    """The regions that the config lists for the project. A rerun may move only among these."""
    ruled_out: frozenset[str] = frozenset()
    """The machine shapes that no plan may move to, because there is no quota for them."""
    now: datetime | None = None
    gaps: Sequence[str] = ()
    """What else could not be read, one sentence each. Any metric or log line may be missing."""
    doubts: Sequence[str] = ()
    """Why this evidence is not good enough for any fix to be automatic."""

    @property
    def good_log(self) -> GoodLog | None:
        return self.baseline.log if self.baseline else None

    def gaps_in(self, metrics: Iterable[str]) -> list[str]:
        """Returns one sentence for each reason why some of these metrics may be missing."""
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
        """Returns why a rule or check that needs these metrics cannot run, or an empty string."""
        return " ".join(self.gaps_in(metrics))
