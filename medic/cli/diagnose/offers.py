"""Says what the bot would do with each plan of `medic diagnose`."""

from datetime import UTC, datetime

from medic.cli.plans import plan_json, plan_lines, scripts
from medic.engine.decide.order import as_offered
from medic.model.attempt import Verdict
from medic.model.base import Json
from medic.model.changes.endpoints import SetReplicas
from medic.model.changes.jobs import CreateJob
from medic.model.config import Config
from medic.model.diagnosis import Diagnosis
from medic.model.incident import incident_id
from medic.model.kinds import Kind
from medic.model.plan import Plan
from medic.model.signal import Resource
from medic.workloads.copies import resubmission, resubmission_id
from medic.workloads.jobs import ATTEMPT_LABEL, INCIDENT_LABEL
from medic.workloads.kinds import kind_of

_REQUEST_KEYS = {Kind.JOB: "job", Kind.PIPELINE: "pipeline", Kind.BATCH: "batch_job"}


def offers_json(diagnosis: Diagnosis, plans: list[Plan], job: Json, config: Config) -> list[Json]:
    return [
        plan_json(plan)
        | {"mode": verdict.mode, "refusal": verdict.refusal or None}
        | _request(plan, job, config)
        for plan, verdict in _judged(diagnosis, plans, job, config)
    ]


def offer_rows(
    diagnosis: Diagnosis, plans: list[Plan], job: Json, config: Config
) -> list[tuple[str, object]]:
    rows: list[tuple[str, object]] = []
    for rank, (plan, verdict) in enumerate(_judged(diagnosis, plans, job, config), 1):
        refusal = [f"The bot would not apply it. {verdict.refusal}"] if verdict.refusal else []
        rows += [(f"Plan {rank}", line) for line in (*plan_lines(plan), *refusal, *scripts(plan))]
    return rows


def _judged(
    diagnosis: Diagnosis, plans: list[Plan], job: Json, config: Config
) -> list[tuple[Plan, Verdict]]:
    ordered = as_offered(config, diagnosis, plans, _source(job, config), job, datetime.now(UTC))
    return [(e.plan.but(needs_approval=e.verdict.reasons), e.verdict) for e in ordered]


def _request(plan: Plan, resource: Json, config: Config) -> Json:
    match change := plan.change:
        case CreateJob():
            incident, attempt = _next_attempt(resource, config)
            copy = resubmission(resource, plan.edits, incident=incident, attempt=attempt)
            id = resubmission_id(resource, attempt)
            return {_REQUEST_KEYS[kind_of(resource)]: copy, **({"pipeline_id": id} if id else {})}
        case SetReplicas():
            return {"replicas": change.model_dump(mode="json", exclude={"kind"})}
    return {"change": change.model_dump(mode="json")}


def _next_attempt(job: Json, config: Config) -> tuple[str, int]:
    """Returns the incident id and attempt number that the bot would put on this job's rerun."""
    labels = job.get("labels") or {}
    if INCIDENT_LABEL in labels and str(labels.get(ATTEMPT_LABEL)).isdecimal():
        return str(labels[INCIDENT_LABEL]), int(labels[ATTEMPT_LABEL]) + 1
    return incident_id(_source(job, config).key()), 1


def _source(job: Json, config: Config) -> Resource:
    parts = (job.get("name") or "").split("/")
    project, region = (parts[1], parts[3]) if len(parts) > 3 else ("", None)
    known = config.project(project)
    return Resource(
        kind=kind_of(job), project=known.id if known else project, location=region, id=parts[-1]
    )
