from types import SimpleNamespace

from google.cloud.logging_v2.types import ListLogEntriesResponse, LogEntry

from medic.cloud.calls import rest_json
from medic.cloud.log_reader import LogReader
from medic.diagnosis.logs import line_of
from medic.model.signal import Resource
from tests.support.serving import NOW


def page_of(entries):
    pager = SimpleNamespace(pages=[ListLogEntriesResponse(entries=entries)])
    logging = SimpleNamespace(list_log_entries=lambda *_, **__: pager)
    log_reader = LogReader(SimpleNamespace(logging=lambda: logging))
    return log_reader.job_log(Resource(kind="job", project="p", id="1"), NOW, NOW).entries


def test_a_jobs_entries_give_the_same_lines_as_whole_entries_do():
    resource = {"labels": {"task_name": "workerpool1-0", "job_id": "1"}}
    entries = [
        LogEntry(text_payload="a\n", resource=resource, timestamp=NOW),
        LogEntry(text_payload=r"a\tb", labels={"is_text_escaped": "true"}, timestamp=NOW),
        LogEntry(json_payload={"msg": "a", "error": {"code": 4}}, timestamp=NOW),
        LogEntry(labels={"replica_id": "r"}, timestamp=NOW),
        LogEntry(text_payload="a", receive_timestamp=NOW),
    ]
    assert [*map(line_of, page_of(entries))] == [line_of(rest_json(each)) for each in entries]


def test_an_entry_that_json_cannot_hold_keeps_its_text_and_its_neighbours():
    entries = [
        LogEntry(json_payload={"message": "loss is NaN", "loss": float("nan")}, timestamp=NOW),
        LogEntry(
            proto_payload={"type_url": "type.googleapis.com/unheard.Of", "value": b"\x08\x01"}
        ),
        LogEntry(text_payload="Job failed."),
    ]
    assert [line_of(entry).text for entry in page_of(entries)] == ["loss is NaN", "", "Job failed."]
