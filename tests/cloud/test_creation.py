import json
import subprocess
import sys
import threading
from datetime import timedelta

import pytest
from google.cloud import aiplatform_v1beta1 as vertex

from medic.cloud.clients import Clients
from medic.cloud.log_reader import LogReader
from medic.errors import TemporaryError
from medic.model.signal import Resource
from medic.sandbox import Sandbox
from tests.sandbox.test_batches import batch
from tests.sandbox.test_pipelines import pipeline

REGION = "us-central1"
PARENT = f"projects/acme-ml/locations/{REGION}"
NAME = f"{PARENT}/pipelineJobs/nightly"
NIGHTLY = Resource(kind="pipeline", project="acme-ml", location=REGION, id="nightly")
ACTIVITY = "cloudaudit.googleapis.com%2Factivity"
CREATE = "google.cloud.aiplatform.v1.PipelineService.CreatePipelineJob"
ADA = "ada@acme.example"
POOL = {"machineSpec": {"machineType": "n1-standard-4"}, "containerSpec": {"imageUri": "train:1"}}
JOB = {"displayName": "train", "jobSpec": {"workerPoolSpecs": [POOL]}}


@pytest.fixture
def box():
    with Sandbox() as box:
        yield box


@pytest.fixture
def creator(box):
    log_reader, start = LogReader(Clients(box.grpc_address)), box.now

    def find(job, at=start):
        box.tick(2)
        nobody, token = log_reader.creation(job, at)
        assert nobody is None, "the first page is empty"
        email, token = log_reader.creation(job, at, token)
        assert not token
        return email

    return find


def log_call(box, log=ACTIVITY, by=ADA, **fields):
    payload = {
        "@type": "type.googleapis.com/google.cloud.audit.AuditLog",
        "serviceName": "aiplatform.googleapis.com",
        "methodName": CREATE,
        "authenticationInfo": {"principalEmail": by},
        "resourceName": PARENT,
        "response": {"name": NAME},
    }
    entry = {"resource": {"type": "audited_resource"}, "protoPayload": payload | fields}
    box.logs.add(log, entry, is_problem=False)


@pytest.mark.parametrize(
    ("service", "kind", "job"),
    [
        ("jobs", "CustomJob", JOB),
        ("batches", "BatchPredictionJob", batch()),
        ("pipelines", "PipelineJob", pipeline("plain")),
    ],
)
def test_each_job_is_traced_to_its_own_creator(box, creator, service, kind, job):
    submit = getattr(box, service).submit
    names = [submit(REGION, job), submit(REGION, job, by=ADA)]
    clients = Clients(box.grpc_address)
    api = clients.vertex("Pipeline" if service == "pipelines" else "Job", REGION)
    field = {"jobs": "custom_job", "batches": "batch_prediction_job"}.get(service, "pipeline_job")
    request = {"parent": PARENT, field: getattr(vertex, kind).from_json(json.dumps(job))}
    names.append(getattr(api, f"create_{field}")(request).name)
    found = [creator(NIGHTLY.sibling(name)) for name in names]
    assert found == ["dev@acme.example", ADA, "medic@acme-ml.iam.gserviceaccount.com"]


@pytest.mark.parametrize(
    "fields",
    [
        {"response": {"name": NAME.replace("acme-ml", "123456789012")}},
        {"response": {}, "resourceName": NAME},
        {"response": {}, "request": {"parent": PARENT, "pipelineJobId": "nightly"}},
        {"methodName": CREATE.replace("v1", "v1beta1")},
        {"methodName": CREATE.replace("v1", "ui")},
    ],
)
def test_each_shape_of_entry_is_read(box, creator, fields):
    log_call(box, **fields)
    assert creator(NIGHTLY) == ADA


@pytest.mark.parametrize(
    "fields",
    [
        {"log": "workerpool0-0"},
        {"log": "cloudaudit.googleapis.com%2Fdata_access"},
        {"by": ""},
        {"status": {"code": 6}},
        {"serviceName": "other.googleapis.com"},
        {"methodName": CREATE.replace("Create", "Cancel")},
        {"methodName": CREATE + "Draft"},
        {"response": {"name": NAME + "-2"}},
        {"response": {"name": NAME.replace(REGION, "us-east1")}},
        {"response": {"name": NAME.replace("acme-ml", "other")}},
        {
            "response": {"name": NAME + "-2"},
            "request": {"parent": PARENT, "pipelineJobId": "nightly"},
        },
    ],
)
def test_nothing_else_names_a_creator(box, creator, fields):
    log_call(box, **fields)
    assert creator(NIGHTLY) is None


def test_only_the_call_nearest_to_the_creation_counts(box, creator):
    log_call(box, by="earlier@acme.example")
    box.tick()
    created = box.now
    log_call(box)
    assert creator(NIGHTLY, created) == ADA
    assert creator(NIGHTLY, created + timedelta(minutes=10)) is None


@pytest.mark.parametrize("job_id", ['x" OR logName:"', "x\\", ".*", "*"])
def test_an_id_cannot_alter_the_search(box, creator, job_id):
    log_call(box)
    assert creator(NIGHTLY.but(id=job_id)) is None


def test_no_read_is_spent_on_what_cannot_be_traced(box):
    log_reader = LogReader(Clients(box.grpc_address))
    for resource in (NIGHTLY.but(location=None), NIGHTLY.sibling(f"{PARENT}/endpoints/1")):
        assert log_reader.creation(resource, box.now) == (None, "")
    assert box.calls == []


def test_an_entry_decodes_where_the_sandbox_has_not_loaded_its_type(box):
    box.logs.empty_pages = 0
    log_call(box)
    box.tick(2)
    program = f"""
from datetime import datetime
from medic.cloud.clients import Clients
from medic.cloud.log_reader import LogReader
from medic.errors import TemporaryError
from medic.model.signal import Resource
job = Resource.model_validate_json({NIGHTLY.model_dump_json()!r})
telemetry = LogReader(Clients("{box.grpc_address}"))
print(telemetry.creation(job, datetime.fromisoformat("{box.now}"))[0])
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ADA


def test_a_search_is_given_up_after_the_seconds_that_the_caller_allows(box):
    given_up = threading.Event()
    box.faults.hold("ListLogEntries", lambda: given_up.wait(20))
    with pytest.raises(TemporaryError, match="Deadline"):
        LogReader(Clients(box.grpc_address)).creation(NIGHTLY, box.now, seconds=0.2)
    given_up.set()
