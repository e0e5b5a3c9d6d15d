"""The failed step of a run, which playbooks see as a CustomJob."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import Self

from medic.model import CreateJob, Evidence, Json, NoFixError, Plan
from medic.model.limits import HOUR
from medic.model.masking import mask
from medic.model.run import Phase, Run
from medic.model.start import lacked_machines
from medic.workloads.checkpoints import names_checkpoint
from medic.workloads.machines import Catalogue, catalogue
from medic.workloads.pipelines import periods
from medic.workloads.pipelines.cache_forecast import forecast, listed
from medic.workloads.pipelines.durations import Durations
from medic.workloads.pipelines.edits import TranslatedEdits, translate_edits
from medic.workloads.pipelines.graph import Node, graph
from medic.workloads.pipelines.limits import StepLimits
from medic.workloads.pipelines.other_tasks import with_others
from medic.workloads.pipelines.placeholders import Resolver
from medic.workloads.pipelines.runs import (
    IN_PIPELINE_SOURCE,
    only,
    own_labels,
    pipeline_digest,
    pipeline_name,
)
from medic.workloads.pipelines.step_as_job import StepAsJob
from medic.workloads.pipelines.task_reads import TaskReads, readers, task_reads
from medic.workloads.pipelines.tasks import Task, failures, tasks


@dataclass(frozen=True)
class FailedStep:
    task: Task
    job: Json
    """The step as a CustomJob. Playbooks read it, and it is never stored or submitted."""
    _tasks: Sequence[Task]
    _step_job: StepAsJob
    _limits: StepLimits | None
    _catalogue: Catalogue
    _durations: Callable[[], Durations]

    @classmethod
    def of(cls, evidence: Evidence) -> Self:
        """Builds the step that `evidence.child` ran, or else the first step that failed."""
        pipeline, child = evidence.resource or {}, evidence.child or {}
        if Run.of(pipeline).is_under_way:
            raise NoFixError("The pipeline has not ended, so a second run could conflict with it.")
        all_tasks = tasks(pipeline, graph(pipeline))
        task, node = _failed(all_tasks, child)
        if task.launches_job and task.was_run_by(child):
            child = {}

        resolver, known = Resolver(node, task.metadata), catalogue(evidence.catalogue)
        step_job = StepAsJob(node, resolver, child)
        limits = None if node.launches else StepLimits(node, resolver, known)
        if limits:
            step_job.spec["workerPoolSpecs"][0].setdefault("machineSpec", limits.machine_spec())
        cancelled = Phase.CANCELLED in (Run.of(pipeline).phase, Run.of(child).phase)
        job = {
            "name": pipeline.get("name") or "",
            "displayName": f"{pipeline_name(pipeline)}/{task.name}",
            "labels": own_labels(pipeline),
            "state": "JOB_STATE_CANCELLED" if cancelled else "JOB_STATE_FAILED",
            "error": child.get("error") or {"message": task.error},
            "jobSpec": step_job.spec,
            **_times(task, child),
        }
        durations = cache(lambda: Durations(pipeline, evidence.list_succeeded()))
        return cls(task, job, all_tasks, step_job, limits, known, durations)

    def successes(self) -> list[Json]:
        """Returns the step as a successful job of its last known length, or an empty list."""
        hours = self._durations().expected(self._step_job.node)
        if hours is None:
            return []
        start = datetime.fromtimestamp(0, UTC)
        times = {"startTime": start.isoformat(), "endTime": (start + hours * HOUR).isoformat()}
        spec = only(self.job, "name", "displayName", "jobSpec")
        return [spec | times | {"state": "JOB_STATE_SUCCEEDED"}]

    def carry(self, plan: Plan) -> Plan:
        """Translates a plan for the step's CustomJob into a plan for a new run of the pipeline."""
        if not isinstance(plan.change, CreateJob):
            raise NoFixError(f"The fix of {plan.playbook} does not apply to a pipeline.")
        node = self._step_job.node
        reads_by_node = {each: task_reads(each) for each in node.lineage[0].walk()}
        others = {each: read for each, read in reads_by_node.items() if each is not node}
        edits = plan.change.patch
        translated = translate_edits(self.job, edits, self._step_job, self._limits, others)
        patch = tuple(each.edit for each in translated.rewrites)
        runs = forecast(reads_by_node, self._tasks, [edit.path for edit in patch])
        change = CreateJob(
            source=self.job["name"], source_digest=pipeline_digest(node.pipeline), patch=patch
        )
        summary = f"{plan.summary} (task {self.task.name}, in a new run of the pipeline)"
        diff = [*translated.limits, *(d for d in plan.diff if d not in translated.machine_diff)]
        if self._step_job.is_python:  # Its flags are really the component's inputs.
            diff = [line.but(field=line.field.replace("--", "", 1)) for line in diff]
        if translated.limits:
            settings = " and ".join(f"{line.field} to {line.after}" for line in diff)
            summary = f"Rerun the pipeline, and for task {self.task.name} set {settings}"
        executed = dict.fromkeys([*runs.again, *runs.repeated, *runs.new])
        plan = with_others(plan, node, executed, self._catalogue, self._durations())
        lasting = (
            r for r in translated.rewrites if not (plan.resuming and names_checkpoint(r.edit))
        )
        advice = "; ".join(dict.fromkeys(each.in_source for each in lasting if each.in_source))
        return plan.but(
            summary=summary,
            changes=(change,),
            commands=change.commands(self.job),
            diff=tuple(line.but(field=f"{self.task.name} {line.field}") for line in diff),
            needs_approval=(*plan.needs_approval, *runs.risks(), *self._risks(translated, others)),
            details=(
                *periods.details(node.pipeline),
                *plan.details,
                *runs.details(),
                self._price_basis(translated),
            ),
            how_to_keep=advice and f"{IN_PIPELINE_SOURCE}{advice}.",
        ).with_text(mask)

    def _risks(
        self, translated: TranslatedEdits, others: Mapping[Node, TaskReads]
    ) -> Iterator[str]:
        yield from periods.risks(self._step_job.node.pipeline)
        if self._step_job.node.pipeline.get("pipelineTaskRerunConfigs"):
            yield (
                "The failed run was itself a rerun, which skipped tasks or changed their inputs "
                "(pipelineTaskRerunConfigs). The new run does not do that."
            )
        paths = [each.edit.path for each in translated.rewrites]
        if sharers := readers(others, *paths):
            yield f"Other tasks use the changed value too: {listed(sharers)}."
        if any(each.has_side_effects for each in translated.rewrites):
            yield f"Task {self.task.name} also uses the changed value for something else."
        also = [task for task in failures(self._tasks) if task is not self.task]
        if any(task.node is self.task.node for task in also):
            yield f"Task {self.task.name} failed in other iterations too, and may fail again."
        if names := dict.fromkeys(task.name for task in also if task.node is not self.task.node):
            yield f"Other tasks failed too, and may fail again: {listed(names)}."

    def _price_basis(self, translated: TranslatedEdits) -> str:
        each = "one iteration of " if self._step_job.node.in_loop else ""
        price = f"The hourly price is for {each}task {self.task.name} alone"
        if translated.limits:
            price += f", on {translated.machine}. Vertex AI may pick another machine for its limits"
        return f"{price}."


def _times(task: Task, child: Json) -> Json:
    """Returns the job's own times if it was read, as a task's include the wait for machines."""
    if child.get("endTime"):
        return only(child, "createTime", "startTime", "endTime")
    keys = ("endTime",) if lacked_machines(task.error) else ("startTime", "endTime")
    return {key: task.detail[key] for key in keys if task.detail.get(key)}


def _failed(all_tasks: Sequence[Task], child: Json) -> tuple[Task, Node]:
    failed = failures(all_tasks)
    if not failed:
        raise NoFixError(
            "No task of the run failed, so there is no step to change: see the run's own error."
            if all_tasks
            else "The run shows no task. Either none started, or it was saved from a list, which "
            "leaves out jobDetail: get the run by its name."
        )
    task = next((each for each in failed if each.was_run_by(child)), failed[0])
    if (node := task.node) is None:
        raise NoFixError(
            f"More than one task is called {task.name}: give each its own display name."
            if task.nodes
            else f"Task {task.name} is not in the run's spec: change it in the pipeline's source."
        )
    if not node.container:
        raise NoFixError(
            f"Task {node} runs no container of its own, so it has nothing to resize or rerun: "
            "check its inputs."
        )
    if node.launches not in (None, "CustomJob"):
        raise NoFixError(
            f"Task {node} only launches a {mask(str(node.launches), 60)}: "
            "change that task's inputs in the pipeline's source, and run it again."
        )
    return task, node
