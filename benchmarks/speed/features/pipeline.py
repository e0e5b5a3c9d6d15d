"""A compiled pipeline of any length, each of whose steps has a program of its own."""

from medic.model import Json

_PROGRAM = """
import kfp
from kfp.dsl import Dataset, Input, Output

def step_{n}(rows: Input[Dataset], out: Output[Dataset], batch_size: int):
    import pandas as pd
    frame = pd.read_parquet(rows.path)
"""
_LINE = '    frame["f{n}_{k}"] = frame["x{k}"].rolling(window={k}, min_periods=1).mean()\n'


def compiled(steps: int) -> Json:
    """Returns a chain of steps, from `step-0` on."""
    each = range(steps)
    return {
        "schemaVersion": "2.1.0",
        "sdkVersion": "kfp-2.14.0",
        "pipelineInfo": {"name": f"chain-{steps}"},
        "root": {"dag": {"tasks": {f"step-{n}": _task(n) for n in each}}},
        "components": {f"comp-step-{n}": _component(n) for n in each},
        "deploymentSpec": {"executors": {f"exec-step-{n}": _executor(n) for n in each}},
    }


def _task(n: int) -> Json:
    return {
        "taskInfo": {"name": f"step-{n}"},
        "componentRef": {"name": f"comp-step-{n}"},
        "cachingOptions": {"enableCache": True},
        "dependentTasks": [f"step-{n - 1}"] if n else [],
        "inputs": {"parameters": {"batch_size": {"runtimeValue": {"constant": 32}}}},
    }


def _component(n: int) -> Json:
    parameters = {"batch_size": {"parameterType": "NUMBER_INTEGER"}}
    return {"executorLabel": f"exec-step-{n}", "inputDefinitions": {"parameters": parameters}}


def _executor(n: int) -> Json:
    program = _PROGRAM.format(n=n) + "".join(_LINE.format(n=n, k=k) for k in range(1, 16))
    container = {
        "image": "python:3.11",
        "command": ["sh", "-ec", 'python3 -m kfp.dsl.executor_main "$@"', program],
        "args": ["--executor_input", "{{$}}", "--function_to_execute", f"step_{n}"],
        "resources": {"resourceCpuLimit": "4", "resourceMemoryLimit": "16G"},
    }
    return {"container": container}
