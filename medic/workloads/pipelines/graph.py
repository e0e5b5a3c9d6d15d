"""Parses a KFP v2 spec into a tree of tasks, each with its path in the run's JSON."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from medic.model import Json, NoFixError
from medic.model.base import dig
from medic.model.changes.jobs import Path
from medic.model.masking import mask
from medic.workloads.pipelines.runs import section

_MAX_DEPTH = 32
_MAX_NODES = 10_000
_BY_HAND = "change the step in the pipeline's source, and run it again"


@dataclass(eq=False)
class Node:
    """A task of the spec, or the pipeline itself. In a loop, it stands for every iteration."""

    pipeline: Json = field(repr=False)
    parent: "Node | None" = field(repr=False)
    key: str
    task: Json = field(repr=False)
    component: Json = field(repr=False)
    component_path: Path
    children: dict[str, "Node"] = field(default_factory=dict, repr=False)

    def __str__(self) -> str:
        """Returns the task's name, after the names of the inner pipelines that contain it."""
        # The groups that KFP makes for loops, conditions and exit handlers mean little to people.
        names = [each.name for each in self.lineage[1:] if each is self or not each._is_group]
        return mask("/".join(names), 80)

    @property
    def name(self) -> str:
        return str(dig(self.task, "taskInfo.name") or self.key)

    @cached_property
    def children_by_name(self) -> dict[str | None, list["Node"]]:
        found: dict[str | None, list[Node]] = {}
        for child in self.children.values():
            found.setdefault(child.name, []).append(child)
        return found

    @property
    def lineage(self) -> list["Node"]:
        return [*self.parent.lineage, self] if self.parent else [self]

    @property
    def path(self) -> Path:
        return (*self.parent.component_path, "dag", "tasks", self.key) if self.parent else ()

    @property
    def is_dag(self) -> bool:
        return self.component.get("dag") is not None

    @property
    def iterator(self) -> Json:
        return section(self.task, "parameterIterator") or section(self.task, "artifactIterator")

    @property
    def in_loop(self) -> bool:
        return any(each.iterator for each in self.lineage)

    @property
    def bindings(self) -> Json:
        return section(self.task, "inputs.parameters")

    @property
    def parameters(self) -> Json:
        return section(self.component, "inputDefinitions.parameters")

    @property
    def container_path(self) -> Path:
        label = self.component.get("executorLabel") or ""
        return ("pipelineSpec", "deploymentSpec", "executors", label, "container")

    @property
    def container(self) -> Json:
        executors = section(self.pipeline, "pipelineSpec.deploymentSpec.executors")
        return section(executors.get(self.component.get("executorLabel") or ""), "container")

    @property
    def argv(self) -> list[str]:
        return [*(self.container.get("command") or ()), *(self.container.get("args") or ())]

    @property
    def launches(self) -> str | None:
        """The type of job that the task starts, if it is one of Google's launcher components."""
        argv = self.argv
        googles = any(word.startswith("google_cloud_pipeline_components.") for word in argv)
        if googles and {"--type", "--payload"} <= set(argv[:-1]):
            return argv[argv.index("--type") + 1]
        return None

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children.values():
            yield from child.walk()

    @property
    def _is_group(self) -> bool:
        return self.is_dag and self.key.startswith(("for-loop-", "condition-", "exit-handler-"))


def graph(pipeline: Json) -> Node:
    spec = section(pipeline, "pipelineSpec")
    if not spec:
        raise NoFixError(
            "The run does not show its pipelineSpec, so the bot cannot change it: "
            "change the step in the pipeline's source, and publish its template again."
        )
    if not section(spec, "root.dag") or spec.get("schemaVersion") in ("1.0.0", "2.0.0"):
        raise NoFixError(f"The bot can change only a run that KFP v2 compiled: {_BY_HAND}.")
    nodes = [Node(pipeline, None, "", {}, spec["root"], ("pipelineSpec", "root"))]
    for node in nodes:
        # The API gives a mapping in no fixed order.
        for key, task in sorted(section(node.component, "dag.tasks").items()):
            name = str(dig(task, "componentRef.name"))
            component = section(spec, "components").get(name) or {}
            path = ("pipelineSpec", "components", name)
            node.children[key] = Node(pipeline, node, key, task, component, path)
        nodes += node.children.values()
        if len(nodes) > _MAX_NODES or len(node.lineage) > _MAX_DEPTH:
            raise NoFixError(f"The run has too many tasks, or nests them too deeply: {_BY_HAND}.")
    return nodes[0]
