"""The values that a run's spec gives each of its tasks."""

from collections.abc import Iterator
from contextlib import suppress

from medic.model import Json, NoFixError
from medic.workloads.cmdline.settings import Launch
from medic.workloads.jobs import pools
from medic.workloads.pipelines.graph import graph
from medic.workloads.pipelines.placeholders import Resolver
from medic.workloads.pipelines.step_as_job import StepAsJob


def task_inputs(pipeline: Json) -> Iterator[list[tuple[str, str]]]:
    """Yields each task's inputs and command line settings, as pairs of a name and a value."""
    with suppress(NoFixError):
        for node in (each for each in graph(pipeline).walk() if each.container):
            resolver = Resolver(node, {})
            given = [(name, resolver.input(node, name).text) for name in node.parameters]
            with suppress(NoFixError):
                for launch in map(Launch, pools({"jobSpec": StepAsJob(node, resolver, {}).spec})):
                    given += [(each.name, launch.expanded(each)) for each in launch.settings]
            yield given
