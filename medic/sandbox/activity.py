"""The Admin Activity audit log of Vertex AI.

The log's name and the method names are Google's. It is unconfirmed that `resourceName` is the
parent and that `response` names the job, so an entry holds little else that code could rely on.
"""

from medic.sandbox.logs import Logs
from medic.sandbox.world import Json, Proto, World

_SERVICE = "aiplatform.googleapis.com"
_PACKAGE = "google.cloud.aiplatform.v1"


def service_of(kind: str) -> str:
    return f"{_PACKAGE}.{'Pipeline' if 'Pipeline' in kind else 'Job'}Service"


def log_creation(world: World, logs: Logs, job: Proto, by: str) -> None:
    kind = job.DESCRIPTOR.name
    method = f"{service_of(kind)}.Create{kind}"
    _, _, _, region, collection, _ = job.name.split("/")
    parent = f"projects/{world.project}/locations/{region}"
    permission = f"aiplatform.{collection}.create"
    payload: Json = {
        "@type": "type.googleapis.com/google.cloud.audit.AuditLog",
        "status": {},
        "authenticationInfo": {"principalEmail": by},
        "serviceName": _SERVICE,
        "methodName": method,
        "authorizationInfo": [{"resource": parent, "permission": permission, "granted": True}],
        "resourceName": parent,
        "request": {
            "@type": f"type.googleapis.com/{_PACKAGE}.Create{kind}Request",
            "parent": parent,
        },
        "response": {"@type": f"type.googleapis.com/{_PACKAGE}.{kind}", "name": job.name},
    }
    labels = {"project_id": world.project, "service": _SERVICE, "method": method}
    entry = {
        "resource": {"type": "audited_resource", "labels": labels},
        "severity": "NOTICE",
        "protoPayload": payload,
    }
    logs.add("cloudaudit.googleapis.com%2Factivity", entry, trouble=False)
