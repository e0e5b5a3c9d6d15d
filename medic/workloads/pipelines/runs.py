"""Identifies and compares pipeline runs, and builds the copy of a run that can be submitted."""

from typing import Any

from medic.model.base import Json, dig, digest
from medic.model.kinds import Kind
from medic.workloads.jobs import SET_BY_VERTEX
from medic.workloads.kinds import kind_of
from medic.workloads.launcher_spec import without_launcher

BILLING_LABEL = "vertex-ai-pipelines-run-billing-id"
"""Vertex AI puts this label on a run and on every job that the run starts."""
IN_PIPELINE_SOURCE = "To keep this fix, in the pipeline's source: "

_OUTPUT_ONLY = SET_BY_VERTEX | {"jobDetail", "scheduleName", "templateMetadata"}
# These fields would make the new run a Vertex AI rerun of some earlier run.
_RERUN_FIELDS = frozenset({"originalPipelineJobId", "pipelineTaskRerunConfigs"})


def section(value: object, path: str) -> Json:
    found = dig(value, path)
    return found if isinstance(found, dict) else {}


def only(fields: Json, *keys: str) -> Json:
    return {key: fields[key] for key in keys if key in fields}


def is_pipeline(job: Json) -> bool:
    return kind_of(job) is Kind.PIPELINE


def pipeline_name(pipeline: Json) -> str:
    """The name that all runs of a pipeline share, and within which their tasks are cached."""
    return str(
        dig(pipeline, "pipelineSpec.pipelineInfo.name")
        or dig(pipeline, "jobDetail.pipelineContext.displayName")
        or pipeline.get("displayName")
        or ""
    )


def own_labels(pipeline: Json) -> dict[str, str]:
    return {
        key: value
        for key, value in section(pipeline, "labels").items()
        if key not in (BILLING_LABEL, "vertex_pipelines") and not key.startswith("goog-")
    }


def submittable(pipeline: Json) -> Json:
    run = {key: value for key, value in pipeline.items() if key not in _OUTPUT_ONLY | _RERUN_FIELDS}
    if spec := run.get("pipelineSpec"):
        # Vertex AI derives deploymentConfig from deploymentSpec, so it would hold old resources.
        run["pipelineSpec"] = {key: item for key, item in spec.items() if key != "deploymentConfig"}
        # The spec may no longer be the template's, whose tag may also have moved.
        run.pop("templateUri", None)
    return run | {"labels": own_labels(pipeline)}


def pipeline_digest(pipeline: Json) -> str:
    run = submittable(pipeline)
    return digest({key: run[key] for key in run.keys() - {"displayName", "labels"}})


def differing_inputs(a: Json, b: Json) -> set[str] | None:
    """Returns the names of the inputs that differ, or None if the pipelines are not the same."""
    if not pipeline_name(a) or pipeline_name(a) != pipeline_name(b):
        return None
    pairs = zip(_inputs(a, b), _inputs(b, a), strict=True)
    return {name for x, y in pairs for name in x.keys() | y.keys() if x.get(name) != y.get(name)}


def parameters(run: Json, other: Json) -> Json:
    """Returns a run's parameters, with their defaults. `other` is a run of the same pipeline."""
    # A run that was started from a template may come without its spec.
    spec = run.get("pipelineSpec") or other.get("pipelineSpec")
    declared = section(spec, "root.inputDefinitions.parameters")
    values = {name: dig(each, "defaultValue") for name, each in declared.items()}
    values |= section(run, "runtimeConfig.parameterValues")
    return {name: _own(value) for name, value in values.items() if value is not None}


def _inputs(run: Json, other: Json) -> list[Json]:
    return [
        parameters(run, other),
        section(run, "runtimeConfig.parameters"),  # KFP 1.8 put the parameters here.
        section(run, "runtimeConfig.inputArtifacts"),
    ]


def _own(value: Any) -> Any:
    """Returns an input without the launcher, which it has if it holds worker pools."""
    if isinstance(value, list):
        return list(map(_own, value))
    if not isinstance(value, dict):
        return value
    is_program = all(isinstance(value.get(key, []), list) for key in ("command", "args", "env"))
    own = without_launcher(value) if is_program else value
    return {key: _own(item) for key, item in own.items()}
