"""Compares a job with the recent jobs of its family, to find settings that have just failed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import islice
from typing import Any

from medic.cli.check.recent_steps import recent_steps
from medic.cloud.filters import created
from medic.diagnosis.advice.titles import title
from medic.diagnosis.changes.ranking import Weight, ranked
from medic.engine.commands.inspection import inspect_job
from medic.engine.context import CloudContext
from medic.engine.decide.planning import plan
from medic.engine.decide.redaction import Redactor
from medic.engine.gather.successes import SUCCESSES_WITHIN
from medic.model import Cause, Diagnosis, Difference, Evidence, Json, Workload
from medic.model.base import instant
from medic.model.baseline import Baseline
from medic.model.config import Config
from medic.model.kinds import Kind
from medic.model.playbook import Mode, Playbook
from medic.model.run import Phase, Run
from medic.model.signal import Resource
from medic.workloads.checks.findings import Finding, Spec, listed, warning
from medic.workloads.differences import spec_differences
from medic.workloads.families import family_of
from medic.workloads.jobs import hours_run

FAILURES_READ = 3
"""How many of a family's newest failures have their logs read."""
_CAUSED_BY_SETTINGS = {
    Cause.GPU_OOM,
    Cause.HOST_OOM,
    Cause.SHM_EXHAUSTED,
    Cause.DISK_FULL,
    Cause.TIMEOUT,
    Cause.NUMERICAL,
}


@dataclass
class Family:
    """The job that is checked, and what is known of the jobs like it."""

    spec: Spec
    config: Config
    places: Sequence[Resource]
    runs: list[tuple[Resource, Json]] = field(default_factory=list)
    """Its recent jobs, the newest first."""
    explained: set[Cause] = field(default_factory=set)
    """The causes that already have a finding."""
    _by_name: dict[str, str | None] = field(default_factory=dict)

    @cached_property
    def job(self) -> Json:
        return self.spec.job | ({"displayName": self.spec.step} if self.spec.step else {})

    @property
    def noun(self) -> str:
        return "Run" if self.spec.step else "Job"

    @property
    def last_hours(self) -> float:
        return hours_run(next(iter(self.successes()), {})) or 0

    def has(self, name: str | None, family: str | None) -> bool:
        """A `--config` file has no name, so its image and its program must do."""
        name = self.job.get("displayName", name) or ""
        if name not in self._by_name:
            self._by_name[name] = family_of(self.job | {"displayName": name})
        return self._by_name[name] == family

    def successes(self, since: datetime | None = None) -> list[Json]:
        good = (run for _, run in self.runs if Run.of(run).phase is Phase.SUCCEEDED)
        return [run for run in good if not since or instant(run["createTime"]) > since]

    def is_open_to(self, failure: Diagnosis, at: datetime) -> bool:
        """If the job's settings have succeeded since, something else cured that failure."""
        has_worked = any(not self.changes(run, self.job, failure) for run in self.successes(at))
        return not (has_worked or failure.cause in self.explained)

    def changes(self, before: Json, after: Json, failure: Diagnosis) -> list[Difference]:
        """Returns the differences that could bring on this failure, or end it."""
        moves, _ = spec_differences(self.evidence(after), Baseline(name="", resource=before))
        return [
            Difference(field=move.field, before=move.before or "unset", after=move.after or "unset")
            for weight, move in ranked(moves, failure)
            if weight <= Weight.LIKELY
        ]

    def evidence(self, job: Json) -> Evidence:
        return Evidence(
            workload=Workload.TRAINING if "jobSpec" in job else Workload.BATCH,
            resource=job,
            catalogue=self.config.catalogue,
            may_add_launcher=False,
        )

    def fix(self, lines: Sequence[Difference], project: str, *runs: Json) -> str:
        """`runs` are the jobs whose arguments the lines may quote."""
        settings = dict.fromkeys(f"{each.field} to {each.after}" for each in lines)
        words = f"Set {listed(settings, 'and')}."
        for run in runs if self.config.withholds(project) else ():
            (words,) = Redactor(run).sentences([words])
        return words


class RecentJobs:
    def __init__(self, cloud: CloudContext, playbooks: Sequence[Playbook[Any]]) -> None:
        self._cloud, self._playbooks = cloud, playbooks
        self._listed: dict[tuple[Resource, str], list[tuple[Json, str | None]]] = {}
        self._inspected: dict[Resource, tuple[Diagnosis, Evidence]] = {}

    def add_runs(self, family: Family, place: Resource) -> None:
        if "jobSpec" not in family.job:
            return
        pipeline = family.spec.step.partition("/")[0]
        if (source := (place, pipeline)) not in self._listed:
            self._listed[source] = []  # After an error, the list is not asked for again.
            recent = created(">=", self._cloud.clock() - SUCCESSES_WITHIN)
            jobs = (
                recent_steps(self._cloud, place, pipeline, recent, FAILURES_READ)
                if pipeline
                else self._cloud.inventory.search(Kind.JOB, place, recent)
            )
            self._listed[source] = [(job, family_of(job)) for job in jobs]
        own = (job for job, key in self._listed[source] if family.has(job.get("displayName"), key))
        family.runs += [(place.sibling(job["name"]), job) for job in own]
        family.runs.sort(key=lambda each: instant(each[1]["createTime"]), reverse=True)

    def findings(self, family: Family) -> Iterator[Finding]:
        failed = (each for each in family.runs if Run.of(each[1]).phase is Phase.FAILED)
        for resource, run in islice(failed, FAILURES_READ):
            if resource not in self._inspected:
                self._inspected[resource] = inspect_job(self._cloud, resource)[1:]
            failure, at = self._inspected[resource][0], instant(run["createTime"])
            is_same = failure.cause in _CAUSED_BY_SETTINGS and family.is_open_to(failure, at)
            if is_same and not family.changes(run, family.job, failure):
                family.explained.add(failure.cause)
                message = (
                    f"{family.noun} {resource.id} failed with the same settings on "
                    f"{at:%Y-%m-%d} ({title(failure.cause)})."
                )
                yield warning(message, self._fix(family, resource, run))

    def _fix(self, family: Family, resource: Resource, run: Json) -> str:
        failure, evidence = self._inspected[resource]
        # A step's machine is only a guess from its limits, and the playbooks name those limits.
        for later in () if family.spec.has_limits else family.successes(instant(run["createTime"])):
            if cure := family.changes(run, later, failure):
                words = family.fix(cure, resource.project, run, later)
                good = resource.sibling(later["name"]).id
                return f"{words} {family.noun} {good} then succeeded with that."
        config = family.config.model_copy(update={"launcher": Mode.OFF})
        _, plans = plan(self._playbooks, failure, evidence, config)
        best = [family.fix(each.diff, resource.project, run) for each in plans if each.diff][:1]
        return " ".join(
            [*best, f"`medic diagnose --job {resource}` shows the cause and all fixes."]
        )
