"""Reads the state of a run's tasks, and matches each task's details to a task in the spec."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from medic.model import Json, NoFixError
from medic.model.base import dig, instant
from medic.model.limits import HOUR
from medic.model.masking import mask
from medic.workloads.pipelines.graph import Node, graph
from medic.workloads.pipelines.runs import section

STEP_JOB = "caip_pipelines_"
"""The prefix that Vertex AI gives to the display name of a job that runs a task."""

_NEVER = datetime.max.replace(tzinfo=UTC)


@dataclass(frozen=True, eq=False)
class Task:
    """One execution of a task that is not a DAG."""

    detail: Json = field(repr=False)
    nodes: Sequence[Node]
    """The spec's tasks that it may be. There can be several, as display names can repeat."""

    @property
    def node(self) -> Node | None:
        return self.nodes[0] if len(self.nodes) == 1 else None

    @property
    def name(self) -> str:
        return str(self.node or mask(self.detail.get("taskName") or "unnamed", 80))

    @property
    def error(self) -> str:
        """The error message from Vertex AI. Like a log, it is not masked."""
        return str(dig(self.detail, "error.message") or "")

    @property
    def job(self) -> str | None:
        """The full name of the CustomJob that ran its last attempt."""
        ran = section(self.detail, "executorDetail")
        name = dig(ran, "customJobDetail.job") or dig(ran, "containerDetail.mainJob")
        return str(name) if name else None

    @property
    def job_key(self) -> str:
        """A job is matched by name or, if the task names none, by the task id in its own name."""
        if job := self.job:  # A name may give the project by its id or by its number.
            return f"job {job.rpartition('/')[2]}"
        return f"task {self.detail.get('taskId')}"

    def was_run_by(self, job: Json) -> bool:
        return self.job_key in _keys(job)

    def job_among(self, jobs: Iterable[Json]) -> Json | None:
        return newest_by_key(filter(self.was_run_by, jobs)).get(self.job_key)

    @property
    def launches_job(self) -> bool:
        """Whether `job` only started the work, and waited for it."""
        if dig(self.detail, "executorDetail.customJobDetail.job"):
            return False
        return any(node.launches for node in self.nodes)

    @property
    def failed(self) -> bool:
        return self.detail.get("state") == "FAILED"

    @property
    def succeeded(self) -> bool:
        # SKIPPED is a cache hit.
        return self.detail.get("state") in ("SUCCEEDED", "SKIPPED")

    @property
    def metadata(self) -> Json:
        """The values of its parameters, as `input:NAME` and `output:NAME`."""
        return section(self.detail, "execution.metadata")

    def time(self, key: str) -> datetime | None:
        return instant(self.detail[key]) if self.detail.get(key) else None

    def hours(self, now: datetime | None = None) -> float:
        start, end = self.time("startTime"), self.time("endTime") or now
        return max((end - start) / HOUR, 0) if start and end else 0


def newest_by_key(jobs: Iterable[Json]) -> dict[str, Json]:
    """Returns the newest job for each `Task.job_key`."""
    found: dict[str, Json] = {}
    for job in jobs:
        for key in _keys(job):
            if key not in found or instant(job["createTime"]) > instant(found[key]["createTime"]):
                found[key] = job
    return found


def _keys(job: Json) -> Iterator[str]:
    yield f"job {str(job.get('name')).rpartition('/')[2]}"
    if (name := str(job.get("displayName"))).startswith(STEP_JOB):
        yield f"task {name.rpartition('_')[2]}"


def failed_tasks(pipeline: Json) -> list[Task]:
    return failures(all_tasks(pipeline))


def all_tasks(pipeline: Json) -> list[Task]:
    try:
        root = graph(pipeline)
    except NoFixError:
        root = None
    return tasks(pipeline, root)


def failures(among: Sequence[Task]) -> list[Task]:
    failed = [task for task in among if task.failed]
    return sorted(failed, key=lambda task: task.time("endTime") or _NEVER)


def tasks(pipeline: Json, root: Node | None) -> list[Task]:
    details: list[Json] = section(pipeline, "jobDetail").get("taskDetails") or []
    ids = {str(detail.get("taskId")) for detail in details}
    inside: dict[str | None, list[Json]] = {}
    for detail in details:
        parent = str(detail.get("parentTaskId") or "")
        inside.setdefault(parent if parent in ids else None, []).append(detail)

    found = []
    run_id = str(pipeline.get("name")).rpartition("/")[2]
    queue = [(detail, [root] if root else []) for detail in inside.pop(None, ())]
    for detail, scopes in queue:
        is_run = detail.get("taskName") == run_id and not detail.get("executorDetail")
        nodes = [] if is_run else _matches(detail, scopes)
        if held := inside.pop(str(detail.get("taskId")), None):
            # The run itself and each iteration of a loop are reported, but are not in the spec.
            queue += [(each, [node for node in nodes if node.is_dag] or scopes) for each in held]
        elif leaves := [node for node in nodes if not node.is_dag]:
            found.append(Task(detail, leaves))
        elif detail.get("executorDetail") or not (root or is_run):
            found.append(Task(detail, ()))
    return found


def _matches(detail: Json, scopes: Sequence[Node]) -> list[Node]:
    key, name = (detail.get("taskUniqueName") or "").rpartition(".")[2], detail.get("taskName")

    def with_key(key: str | None) -> list[Node]:
        return [scope.children[key] for scope in scopes if key and key in scope.children]

    return (
        [node for node in with_key(key) if name in (key, node.name)]
        or [node for scope in scopes for node in scope.children_by_name.get(name, ())]
        or with_key(name)
    )
