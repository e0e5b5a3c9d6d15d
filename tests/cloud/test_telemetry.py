from types import SimpleNamespace

from google.cloud.logging_v2.types import ListLogEntriesResponse, LogEntry

from medic.cloud.log_reader import LogReader
from medic.diagnosis.logs import line_of
from medic.model.signal import Resource
from tests.support.serving import NOW


def test_an_entry_that_json_cannot_hold_keeps_its_text_and_its_neighbours():
    entries = [
        LogEntry(json_payload={"message": "loss is NaN", "loss": float("nan")}),
        LogEntry(
            proto_payload={"type_url": "type.googleapis.com/unheard.Of", "value": b"\x08\x01"}
        ),
        LogEntry(text_payload="Job failed."),
    ]
    pager = SimpleNamespace(pages=[ListLogEntriesResponse(entries=entries)])
    logging = SimpleNamespace(list_log_entries=lambda *_, **__: pager)
    log_reader = LogReader(SimpleNamespace(logging=lambda: logging))

    page = log_reader.job_log(Resource(kind="job", project="p", id="1"), NOW, NOW)
    assert [line_of(entry).text for entry in page.entries] == ["loss is NaN", "", "Job failed."]
