import json
from datetime import timedelta

import pytest
from google.api_core import exceptions

from medic.sandbox import Needs

READ = {"resource_names": ["projects/acme-ml"]}


@pytest.fixture
def three_lines(box):
    for job, severity, text in [("1", "INFO", "a"), ("1", "ERROR", "b"), ("22", "WARNING", "c")]:
        box.logs.write(job, "service", severity, text)
        box.tick()


@pytest.mark.usefixtures("three_lines")
@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("", "abc"),
        ('resource.type="ml_job" AND resource.labels.job_id=1', "ab"),
        ('resource.labels.job_id != "1"', "c"),
        ('resource.labels.task_name:"SERV"', "abc"),
        ('resource.labels.region="us-central1"', ""),
        ("severity>=WARNING", "bc"),
        ('timestamp>"2026-12-01T09:00:00Z" AND timestamp<="2026-12-01T10:01:00+01:00"', "b"),
        ('timestamp<"2026-12-01T09:01:00Z"', "a"),
    ],
)
def test_a_filter_selects_entries(read_logs, text, found):
    assert "".join(entry.text_payload for entry in read_logs(text)) == found


@pytest.mark.parametrize(
    "request_",
    [
        {"filter": 'resource.type="ml_job'},
        {"filter": 'resource.type=="ml_job"'},
        {"filter": 'resource.type="ml_job" AND'},
        {"filter": 'resource.type="ml_job" and severity=ERROR'},
        {"filter": "job_id=1"},
        {"filter": "severity>=LOUD"},
        {"filter": "timestamp>=2026-12-01T09:00:00Z"},
        {"filter": 'timestamp>="2026-12-01 09:00:00+00:00"'},
        {"order_by": "severity desc"},
        {"page_size": 1001},
        {"page_token": "made-up"},
        {"resource_names": []},
    ],
)
def test_a_malformed_read_is_refused(log_api, request_):
    with pytest.raises(exceptions.InvalidArgument):
        log_api.list_log_entries(READ | request_)


@pytest.mark.usefixtures("three_lines")
def test_a_read_begins_with_empty_pages(box, log_api):
    box.logs.empty_pages = 2
    pager = log_api.list_log_entries(READ | {"order_by": "timestamp desc", "page_size": 2})
    pages = ["".join(entry.text_payload for entry in page.entries) for page in pager.pages]
    assert pages == ["", "", "cb", "a"]


def test_a_page_token_serves_only_its_own_query(log_api):
    token = log_api.list_log_entries(READ).next_page_token
    with pytest.raises(exceptions.InvalidArgument):
        log_api.list_log_entries(READ | {"page_token": token, "filter": "severity=ERROR"})


def test_the_61st_page_in_a_minute_is_refused(box, log_api, read_logs):
    for _ in range(30):
        read_logs()
    with pytest.raises(exceptions.ResourceExhausted):
        log_api.list_log_entries(READ)
    box.tick()
    read_logs()


def test_the_sink_delivers_an_entry_before_it_can_be_read(box, read_logs):
    delivered = []
    box.pubsub.subscribe(box.pubsub.log_topic, delivered.append)
    box.skip(timedelta(seconds=1))
    box.logs.write("1", "service", "INFO", "Job failed.")
    box.tick()
    assert len(delivered) == 1
    assert not read_logs()
    box.tick()
    assert read_logs()


@pytest.mark.parametrize(
    ("sink", "passed"),
    [
        ("medic", ["Waiting for", "Replicas lo", "Job failed."]),
        ("errors", ["harmless", "Replicas lo"]),
    ],
)
def test_each_sink_passes_its_own_lines(box, spec, sink, passed):
    box.logs.sink = sink
    box.jobs.submit("us-central1", spec(), Needs(ram_gb=40, noise=["harmless"]))
    box.skip(timedelta(hours=1))
    entries = [json.loads(message.data) for message in box.pubsub.published]
    assert [(e.get("textPayload") or e["jsonPayload"]["message"])[:11] for e in entries] == passed
    assert set(entries[0]["resource"]["labels"]) == {"project_id", "job_id", "task_name"}


def test_a_lost_jobs_lines_can_be_read_but_never_arrive(box, read_logs):
    box.logs.lose("projects/acme-ml/locations/us-central1/customJobs/1")
    for job_id in "12":
        box.logs.write(job_id, "service", "INFO", "Job failed.")
    box.skip(timedelta(minutes=2))
    (arrived,) = box.pubsub.published
    assert b'"job_id": "2"' in arrived.data
    assert len(read_logs('resource.labels.job_id="1"')) == 1


@pytest.mark.parametrize(
    "text",
    [
        'NOT resource.labels.job_id="1"',
        'resource.labels.job_id="1" OR severity=INFO',
        'severity=INFO OR (severity=ERROR AND resource.labels.job_id="1" AND severity=ERROR)',
    ],
)
def test_a_filter_that_names_one_job_may_still_find_another(box, read_logs, text):
    box.logs.write("2", "service", "INFO", "Job is running.")
    box.tick(2)
    assert len(read_logs(text)) == 1
