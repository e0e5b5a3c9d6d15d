"""Records as releases have stored them. These files never change: a new format adds another."""

import json
from pathlib import Path

import pytest

from medic.model.audit import AuditRecord, Outbox
from medic.model.base import digest
from medic.model.ceiling import CeilingCheck
from medic.model.chart import ChartRequest
from medic.model.controls import Controls
from medic.model.delivery import Delivery, DestinationFault
from medic.model.digest import Digest
from medic.model.incident import Incident
from medic.model.job_history import JobHistory, JobsSoFar
from medic.model.limits import LimitUsage
from medic.model.opinion import ModelCalls, OpinionRequest
from medic.model.patrol import Patrol
from medic.model.quota import Refusals
from medic.model.received_request import ReceivedRequest
from medic.model.record import Backoff, Card, KnownFix, LogQuota, OfferBatch, Pointer, VertexUsage
from medic.model.slash_command import SlashCommand
from medic.model.survey import Survey
from medic.slack.card import CardContext, render_card
from medic.store.rows import Row, decode, encode

KINDS = {
    kind.kind: kind
    for kind in (
        *(
            LogQuota,
            AuditRecord,
            Backoff,
            Card,
            CeilingCheck,
            ChartRequest,
            Controls,
            Digest,
            SlashCommand,
        ),
        *(Incident, Outbox, Patrol, KnownFix, Refusals, OfferBatch, Pointer, Survey, LimitUsage),
        *(ModelCalls, OpinionRequest, Delivery, DestinationFault, ReceivedRequest),
        *(JobsSoFar, VertexUsage),
    )
}
STORED = [
    json.loads(line)
    for file in sorted(Path(__file__).with_name("formats").glob("*.jsonl"))
    for line in file.read_text("utf-8").splitlines()
]


def opened(stored):
    kind = KINDS[stored["key"].partition(":")[0]]
    return decode(kind, Row(stored["key"], json.dumps(stored["body"]), {}, "1"))


@pytest.mark.parametrize("kind", KINDS.values())
def test_records_open_whole_and_the_format_has_not_changed_under_its_version(kind):
    current = [
        each
        for each in STORED
        if isinstance(opened(each), kind) and each["body"]["version"] == kind.version
    ]
    assert current, "add records of this version to formats/"
    for stored in current:
        row = encode(opened(stored))
        assert {"key": row.key, "body": json.loads(row.body)} == stored


def holds(new, old):
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return all(holds(*pair) for pair in zip(new, old, strict=True))
    return new == old


def test_a_record_of_any_format_loses_nothing_when_it_is_written_again():
    for stored in STORED:
        assert holds(json.loads(encode(opened(stored)).body)["record"], stored["body"]["record"])


def test_stored_audit_records_keep_their_hashes():
    trail = [record for record in map(opened, STORED) if isinstance(record, AuditRecord)]
    assert [record.sealed().hash for record in trail] == [record.hash for record in trail]


def test_stored_signals_keep_their_keys_and_their_incidents_can_be_drawn():
    for incident in (record for record in map(opened, STORED) if isinstance(record, Incident)):
        # A Schedule has one incident for each fix that is offered to it.
        key = incident.resource.key(incident.follows) if incident.follows else incident.signal.key
        assert incident.id == f"{key}-1"
        assert incident.display_name in render_card(incident, CardContext(incident.since)).text


def test_an_undo_button_on_an_old_card_still_stands_for_its_plan():
    digests = [
        (active_change.undo.digest, digest(stored["undo"]))
        for each in STORED
        if each["key"].startswith("incident:") and each["body"]["version"] >= 4
        for active_change, stored in zip(
            opened(each).standings, each["body"]["record"]["standings"], strict=True
        )
    ]
    assert digests
    assert all(now == then for now, then in digests)


def test_the_stored_totals_of_a_list_of_jobs_can_be_unpacked():
    parts = [each for each in map(opened, STORED) if isinstance(each, JobsSoFar)]
    assert parts
    assert all(JobHistory.unpacked(each.history).families for each in parts)
