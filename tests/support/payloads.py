"""Payloads in the shapes that Google sends."""

import base64
import json

ENDPOINT = "aiplatform.googleapis.com/Endpoint"
RESPONSE_COUNT = "aiplatform.googleapis.com/prediction/online/response_count"
ENDPOINT_LABELS = {"resource_container": "acme-ml", "location": "us-central1", "endpoint_id": "77"}


def alert(type=ENDPOINT, labels=ENDPOINT_LABELS, metric_type=RESPONSE_COUNT, **fields):
    incident = {
        "incident_id": "0.abc",
        "state": "open",
        "started_at": 1796115600,
        "ended_at": None,
        "scoping_project_id": "acme-ml",
        "scoping_project_number": 123456789012,
        "policy_name": "Watchdog",
        "summary": "Something is above its threshold.",
        "resource": {"type": type, "labels": labels},
        "metric": {"type": metric_type, "labels": {}},
    }
    return {"version": "1.2", "incident": incident | fields}


def job_alert(name, metric="memory/utilization", **fields):
    labels = {"project_id": "acme-ml", "region": "us-central1", "job_id": name.split("/")[-1]}
    return alert("cloudml_job", labels, f"ml.googleapis.com/training/{metric}", **fields)


def entry(type, labels, text=None, **fields):
    return {
        "insertId": "a1",
        "logName": "projects/acme-ml/logs/some-log",
        "timestamp": "2026-12-01T09:00:00.123456789Z",
        "resource": {"type": type, "labels": labels},
        **({"textPayload": text} if text else {}),
    } | fields


def job_entry(text, job="123", task="service", **fields):
    labels = {"project_id": "acme-ml", "job_id": job.split("/")[-1], "task_name": task}
    return entry("ml_job", labels, text, **fields)


def budget(**fields):
    return {
        "budgetDisplayName": "ML research",
        "costAmount": 930.5,
        "budgetAmount": 1000.0,
        "currencyCode": "EUR",
        "costIntervalStart": "2026-12-01T08:00:00Z",
    } | fields


def message(payload, **fields):
    data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    return {"data": base64.b64encode(data).decode(), "messageId": "1"} | fields
