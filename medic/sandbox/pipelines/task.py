"""One entry of a run's taskDetails."""

from dataclasses import dataclass, field

from google.cloud.aiplatform_v1beta1 import PipelineTaskDetail
from google.rpc import code_pb2

from medic.sandbox.world import SECOND, Json, Process, Proto, World

State = PipelineTaskDetail.State
POLL = 10 * SECOND


@dataclass
class TaskDetail:
    world: World
    details: Proto
    detail: Proto
    path: str = ""
    outputs: Json = field(default_factory=dict)

    @classmethod
    def begin(
        cls, world: World, details: Proto, name: str, path: str = "", parent: int = 0
    ) -> "TaskDetail":
        detail = details.add(
            task_id=int(world.new_id()), parent_task_id=parent, task_name=name, state=State.RUNNING
        )
        detail.create_time.FromDatetime(world.now)
        detail.start_time.FromDatetime(world.now)
        return cls(world, details, detail, path)

    def child(self, name: str, path: str) -> "TaskDetail":
        return TaskDetail.begin(self.world, self.details, name, path, self.detail.task_id)

    @property
    def ended(self) -> bool:
        return bool(self.detail.state != State.RUNNING)

    @property
    def passed(self) -> bool:
        return self.detail.state in (State.SUCCEEDED, State.SKIPPED)

    def end(self, state: int) -> None:
        self.detail.state = state
        self.detail.end_time.FromDatetime(self.world.now)

    def fail(self, code: int, message: str) -> None:
        self.detail.error.code, self.detail.error.message = code, message
        self.end(State.FAILED)

    def end_after(self, children: list["TaskDetail"]) -> Process:
        """Ends a DAG after its children. Its error names the failed tasks, but never says why."""
        while not all(child.ended for child in children):
            yield POLL
        details = [child.detail for child in children]
        if any(each.state == State.CANCELLED for each in details):
            self.end(State.CANCELLED)
        elif failed := ", ".join(each.task_name for each in details if each.state == State.FAILED):
            message = f"The DAG failed because some tasks failed. The failed tasks are: [{failed}]."
            self.fail(code_pb2.FAILED_PRECONDITION, message)
        else:
            self.end(State.SUCCEEDED)
