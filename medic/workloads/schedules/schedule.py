"""What the bot reads of a Schedule."""

from datetime import datetime, timedelta
from typing import NamedTuple, Self

from medic.model.base import Json, dig, digest, instant
from medic.workloads.patch import copied
from medic.workloads.pipelines.runs import section, submittable

_JOB = "createPipelineJobRequest.pipelineJob"
_ENOUGH_RUNS = 5
_DAY = timedelta(days=1)
_BEFORE_A_RUN = timedelta(minutes=3)
"""This is longer than a worker may take to send its calls."""
_AFTER_A_RUN = timedelta(minutes=1)


class Schedule(NamedTuple):
    name: str
    state: str
    job: Json
    """The PipelineJob that each run is created from."""
    next_run_at: datetime | None
    last_run_at: datetime | None
    started_at: datetime | None
    updated_at: datetime | None
    runs_started: int
    may_queue: bool

    @classmethod
    def of(cls, described: Json) -> Self:
        def time(path: str) -> datetime | None:
            return instant(value) if (value := dig(described, path)) else None

        return cls(
            name=described["name"],
            state=described.get("state", ""),
            job=section(described, _JOB),
            next_run_at=time("nextRunTime"),
            last_run_at=time("lastScheduledRunResponse.scheduledRunTime"),
            started_at=max(filter(None, map(time, ("startTime", "createTime"))), default=None),
            updated_at=time("updateTime"),
            runs_started=int(described.get("startedRunCount", 0)),
            may_queue=bool(described.get("allowQueueing") or described.get("catchUp")),
        )

    @property
    def digest(self) -> str:
        return spec_and_parameters_digest(self.job)

    @property
    def runs_a_day(self) -> float:
        """An estimate. Runs may be unevenly spaced, so an average is better once there is one."""
        since, runs, coming = self.last_run_at, 1, self.next_run_at
        if self.started_at and self.runs_started >= _ENOUGH_RUNS:
            since, runs = self.started_at, self.runs_started
        if not (since and coming and since < coming):
            return 1
        return round(runs * _DAY / (coming - since), 3)

    @property
    def is_always_near_a_run(self) -> bool:
        last, coming = self.last_run_at, self.next_run_at
        return bool(last and coming and last < coming <= last + _AFTER_A_RUN + _BEFORE_A_RUN)

    def is_near_a_run(self, now: datetime) -> bool:
        last, coming = self.last_run_at, self.next_run_at
        is_coming = coming and coming - now <= _BEFORE_A_RUN
        return bool(is_coming or (last and now - last < _AFTER_A_RUN))


def without_derived(job: Json) -> Json:
    """Vertex AI derives deploymentConfig from deploymentSpec, so it would hold old resources."""
    if "deploymentSpec" not in section(job, "pipelineSpec"):
        return job
    return job | {"pipelineSpec": submittable(job)["pipelineSpec"]}


def spec_and_parameters_digest(job: Json) -> str:
    """Identifies a PipelineJob's spec and parameters, however Vertex AI writes their numbers."""
    spec = submittable(job).get("pipelineSpec") or job.get("templateUri")
    given = [section(job, f"runtimeConfig.{key}") for key in ("parameterValues", "parameters")]
    return digest(copied([spec, *given], lambda v: float(v) if type(v) is int else v))[:32]
