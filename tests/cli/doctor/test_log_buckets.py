import pytest

from tests.cli.doctor.deployment import HOME, account
from tests.cli.doctor.test_alone import EVERYTHING

BUCKET = f"{HOME}/locations/eu/buckets/ml-logs"
TO_BUCKET = {"destination": f"logging.googleapis.com/{BUCKET}"}
CHECK = "log buckets acme-ml"


def excluding(text):
    return {"exclusions": [{"name": "noise", "filter": text}]}


def route(box, default, own=None):
    box.admin.resources[f"{HOME}/sinks/_Default"] = default
    box.admin.resources[f"{BUCKET}/views/_AllLogs"] = {}
    if own is not None:
        box.admin.resources[f"{HOME}/sinks/ml"] = TO_BUCKET | own


@pytest.mark.parametrize(
    ("default", "own", "status"),
    [
        ({"disabled": True}, {}, "fault"),
        (TO_BUCKET, None, "fault"),
        (excluding('resource.type="ml_job"'), {"filter": 'resource.type="ml_job"'}, "fault"),
        ({"filter": 'resource.type="gce_instance"'}, {}, "fault"),
        (excluding("severity<WARNING"), {}, "warning"),
        ({"filter": 'resource.type="ml_job" AND severity>=ERROR'}, {}, "warning"),
    ],
)
def test_a_bucket_that_the_bot_may_not_read_is_found_and_granted(deployed, default, own, status):
    route(deployed.box, default, own)
    row = deployed.only(status, CHECK)
    assert f"{BUCKET}/views/_AllLogs" in row["message"]
    deployed.mend(row)


@pytest.mark.parametrize(
    "default",
    [
        {},
        excluding('resource.type="k8s_container" AND severity<ERROR'),
        excluding('log_id("requests") OR resource.type="gcs_bucket"'),
    ],
)
def test_another_bucket_does_not_matter_while_default_keeps_job_logs(deployed, default):
    route(deployed.box, default, {})
    assert deployed.troubles() == []


@pytest.mark.parametrize("on", [HOME, f"{BUCKET}/views/jobs"])
def test_a_grant_on_the_project_or_on_another_view_counts(deployed, on):
    route(deployed.box, TO_BUCKET)
    deployed.box.admin.resources[f"{BUCKET}/views/jobs"] = {}
    deployed.box.admin.iam.bind(on, account("on_work"), "roles/logging.viewAccessor")
    assert deployed.troubles() == []


def test_job_logs_that_no_bucket_keeps_are_a_fault(deployed):
    route(deployed.box, {"disabled": True})
    deployed.mend(deployed.only("fault", CHECK))


def test_a_sink_above_the_project_that_takes_its_logs_is_a_warning(deployed):
    above = {"destination": "logging.googleapis.com/projects/central", "interceptChildren": True}
    route(deployed.box, {}, above)
    assert "projects/central" in deployed.only("warning", CHECK)["message"]


def test_on_one_machine_it_is_the_caller_who_must_read_the_bucket(alone):
    route(alone.box, TO_BUCKET)
    alone.box.permissions = EVERYTHING | {"logging.views.list"}
    alone.mend(alone.only("fault", CHECK))


def test_an_auditor_who_may_not_read_the_audit_bucket_is_told_how_to(deployed):
    class AllBut(frozenset):
        def __contains__(self, permission):
            return permission != "logging.views.access"

    deployed.box.permissions = AllBut()
    deployed.mend(deployed.only("warning", "audit bucket medic-audit"))
