"""One suite for both stores. Firestore's runs on Google's emulator."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone

import pytest

from medic.cloud.clients import Clients
from medic.model.audit import AuditRecord
from medic.model.config import FirestoreSettings
from medic.model.incident import Incident, State
from medic.model.record import Card, Pointer
from medic.model.signal import Resource, Signal
from medic.store import queries
from medic.store.base import ConflictError, remembering_records, retry_conflicts
from medic.store.firestore import FirestoreStore
from medic.store.rows import MAX_BYTES, RecordError, encode
from medic.store.sqlite import SqliteStore

NOW = datetime(2026, 12, 1, 9, tzinfo=UTC)
MINUTE = timedelta(minutes=1)


@pytest.fixture(params=["sqlite", "firestore"])
def store(request, tmp_path, monkeypatch):
    if request.param == "sqlite":
        store = SqliteStore(tmp_path / "medic.db")
    else:
        monkeypatch.setenv("FIRESTORE_EMULATOR_HOST", request.getfixturevalue("firestore_emulator"))
        settings = FirestoreSettings(project=f"p{uuid.uuid4().hex[:12]}", database="medic")
        store = FirestoreStore(Clients().firestore(settings))
    store.page_size = 3
    return store


def card(id="a", **fields):
    return Card(id=id, members=(id,), **fields)


def incident(id, minute=0, state=State.WATCHING, due_at=None):
    resource = Resource(kind="job", project="acme-ml", id="1")
    signal = Signal(resource=resource, source="log", at=NOW, summary="Job failed.")
    at = NOW + minute * MINUTE
    return Incident(
        id=id, resource=resource, signal=signal, state=state, since=at, opened_at=at, due_at=due_at
    )


def audit(chain, sequence):
    words = dict.fromkeys(("event", "actor", "resource", "state", "summary", "previous"), "x")
    id = f"{chain}:{sequence:06}"
    return AuditRecord(id=id, chain=chain, sequence=sequence, at=NOW, detail={}, **words)


def test_a_record_comes_back_as_it_was_written(store):
    written = store.commit(card(notices=('naïve 💥 "quoted" \\ \x00',), due_at=NOW))
    assert store.get(Card, "a") == written


@pytest.mark.parametrize("id", ["missing", "a/b", "", ".."])
def test_an_unknown_id_finds_nothing(store, id):
    store.commit(card())
    assert store.get(Card, id) is None


def test_many_records_come_back_in_the_order_asked_for_without_the_missing_ones(store):
    store.commit(*map(card, "abcde"))
    found = store.get_many(Card, ["e", "missing", "a", "a/b", "d", "e", "b"])
    assert list(found.items()) == [(id, store.get(Card, id)) for id in "eadb"]
    assert store.get_many(Card, []) == store.get_many(Card, ["a/b"]) == {}


def test_the_scheduled_records_of_a_kind_need_no_read_each(store, monkeypatch):
    due = [incident(f"i{n}", due_at=NOW - n * MINUTE) for n in range(5)]
    store.commit(*due, incident("over"), card(due_at=NOW))
    expected = [store.get(Incident, each.id) for each in reversed(due)]
    monkeypatch.setattr(store, "_read", pytest.fail)
    assert list(store.scheduled(Incident)) == expected


@pytest.mark.parametrize("count", [4, 15, 17])
def test_a_query_in_bulk_finds_the_same_records(store, count):
    store.commit(*(incident(f"i{n}", minute=n // 2) for n in range(count)))
    found = list(store.query(Incident, queries.INCIDENTS.in_bulk))
    assert (len(found), found) == (count, list(store.query(Incident, queries.INCIDENTS)))


def test_kinds_do_not_share_ids(store):
    store.commit(card("a"), Pointer(id="a", incident="x", episode=1))
    assert store.get(Card, "a").members == ("a",)
    assert store.get(Pointer, "a").incident == "x"


def test_what_a_request_has_written_can_be_written_again_without_a_read(store, monkeypatch):
    with remembering_records():
        store.commit(card("a"), card("b"))
        with monkeypatch.context() as patch:
            patch.setattr(store, "_read", pytest.fail)
            for wanted in 1, 2:
                store.commit(*(store.recall(Card, id).but(wanted=wanted) for id in "ab"))
    assert [store.get(Card, id).wanted for id in "ab"] == [2, 2]


def test_a_recalled_record_never_overwrites_what_somebody_else_wrote(store):
    def bump():
        latest = store.recall(Card, "a")
        store.commit(latest.but(wanted=latest.wanted + 1))

    with remembering_records():
        store.commit(card())
        with ThreadPoolExecutor() as other_worker:
            other_worker.submit(bump).result()
        with pytest.raises(ConflictError):
            bump()
        bump()
    assert store.get(Card, "a").wanted == 2


def test_a_record_that_was_recalled_as_missing_is_read_again_after_a_conflict(store):
    with remembering_records():
        assert store.recall(Card, "a") is None
        with ThreadPoolExecutor() as other_worker:
            other_worker.submit(store.commit, card()).result()
        assert store.recall(Card, "a") is None
        with pytest.raises(ConflictError):
            store.commit(card())
        assert store.recall(Card, "a")


def test_a_request_never_recalls_an_older_record_than_it_has_got(store):
    with remembering_records():
        first = store.commit(card())
        with ThreadPoolExecutor() as other_worker:
            other_worker.submit(store.commit, first.but(wanted=1)).result()
        assert store.get(Card, "a").wanted == store.recall(Card, "a").wanted == 1


def test_nothing_is_recalled_after_the_request(store):
    with remembering_records():
        first = store.commit(card())
    store.commit(first.but(wanted=1))
    assert store.recall(Card, "a").wanted == 1


def test_a_record_cannot_be_created_twice(store):
    store.commit(card(wanted=1))
    with pytest.raises(ConflictError):
        store.commit(card(wanted=2))
    assert store.get(Card, "a").wanted == 1


def test_a_write_from_a_stale_read_is_refused(store):
    read = store.commit(card())
    store.commit(store.commit(read.but(wanted=1)).but(wanted=0))
    with pytest.raises(ConflictError):
        store.commit(read.but(wanted=9))


def test_an_update_does_not_create(store):
    elsewhere = store.commit(card("a")).but(id="b")
    with pytest.raises(ConflictError):
        store.commit(elsewhere)


def test_a_commit_is_all_or_nothing(store):
    first = store.commit(card("a"), card("taken"))
    with pytest.raises(ConflictError):
        store.commit(first.but(wanted=1), card("new"), card("taken"))
    assert store.get(Card, "a") == first
    assert store.get(Card, "new") is None


@pytest.mark.parametrize("exists", [False, True])
def test_of_many_racing_writers_one_wins(store, exists):
    read = store.commit(card()) if exists else card()

    def write(number):
        try:
            return store.commit(read.but(wanted=number)).wanted
        except ConflictError:
            return None

    with ThreadPoolExecutor(8) as threads:
        winners = [number for number in threads.map(write, range(1, 9)) if number]
    assert winners == [store.get(Card, "a").wanted]


def test_retried_writers_lose_no_update(store):
    store.commit(card())

    def increment():
        read = store.get(Card, "a")
        store.commit(read.but(wanted=read.wanted + 1))

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: retry_conflicts(increment), range(6)))
    assert store.get(Card, "a").wanted == 6


def test_due_finds_records_of_every_kind_longest_overdue_first(store):
    elsewhere = (NOW - 2 * MINUTE).astimezone(timezone(timedelta(hours=9)))
    store.commit(
        card("now", due_at=NOW),
        card("later", due_at=NOW + timedelta(microseconds=1)),
        card("never"),
        card("oldest", due_at=elsewhere),
        incident("old", due_at=NOW - MINUTE),
    )
    assert list(store.due(NOW)) == [("card", "oldest"), ("incident", "old"), ("card", "now")]


def test_a_record_that_is_no_longer_due_leaves_the_query(store):
    store.commit(store.commit(card(due_at=NOW)).but(due_at=None))
    assert list(store.due(NOW)) == []


def test_paging_neither_skips_nor_repeats_records_that_tie(store):
    store.commit(*(card(id, due_at=NOW) for id in "gfedcba"))
    assert [id for _, id in store.due(NOW)] == list("abcdefg")


def test_incidents_come_newest_first_and_the_open_ones_can_be_picked(store):
    states = [State.WATCHING, State.FIXED] * 4
    store.commit(*(incident(str(n), n, state) for n, state in enumerate(states)), card())
    assert [i.id for i in store.query(Incident, queries.INCIDENTS)] == list("76543210")
    assert [i.id for i in store.query(Incident, queries.OPEN_INCIDENTS, True)] == list("6420")


def test_a_chain_is_in_sequence_and_holds_no_other_incident(store):
    store.commit(*(audit("a", n) for n in range(11, 0, -1)), audit("b", 1))
    assert [r.sequence for r in store.query(AuditRecord, queries.CHAIN, "a")] == [*range(1, 12)]
    newest_first = [(r.chain, r.sequence) for r in store.query(AuditRecord, queries.AUDIT)]
    assert newest_first == [("b", 1), *(("a", n) for n in range(11, 0, -1))]


def test_a_query_keeps_within_its_bounds_in_either_direction(store):
    store.commit(*(audit("a", n).but(at=NOW + n * MINUTE) for n in range(1, 10)))
    within = NOW + 2 * MINUTE, NOW + 8 * MINUTE
    oldest_first = list(store.query(AuditRecord, queries.AUDIT_OLDEST_FIRST, within=within))
    assert [record.sequence for record in oldest_first] == [*range(2, 9)]
    assert list(store.query(AuditRecord, queries.AUDIT, within=within)) == oldest_first[::-1]


def test_a_scan_finds_one_kind_by_the_start_of_its_ids(store):
    store.commit(*(audit("a-1", n) for n in range(1, 8)), audit("a-10", 1), card("a-1"))
    found = list(store.scan(AuditRecord, "a-1:"))
    assert [each.record.sequence for each in found] == [*range(1, 8)]
    assert all(each.is_indexed and each.id == each.record.id for each in found)
    assert len(list(store.scan(AuditRecord))) == 8
    assert [each.id for each in store.scan(Card, "a-1")] == ["a-1"]
    assert list(store.scan(Card, "a/b")) == []


@pytest.mark.parametrize("body", ["", "[]", "[" * 100_000, "9" * 5000], ids=len)
def test_a_scan_reports_what_is_damaged_or_hidden_and_goes_on(store, body):
    rows = [encode(audit("a", n)) for n in (1, 2, 3)]
    store._write([replace(rows[0], body=body), replace(rows[1], fields={}), rows[2]])
    damaged, hidden, sound = store.scan(AuditRecord)
    assert (damaged.id, damaged.record) == ("a:000001", None)
    assert "damaged" in damaged.fault
    assert (hidden.record.sequence, hidden.is_indexed, sound.is_indexed) == (2, False, True)


def test_a_record_may_be_large_but_not_over_the_limit(store):
    store.commit(card("fits", notices=("x" * (MAX_BYTES - 1000),)))
    with pytest.raises(RecordError, match="at most 262144"):
        store.commit(card("small"), card("large", notices=("é" * (MAX_BYTES // 2),)))
    assert store.get(Card, "small") is None


@pytest.mark.parametrize(
    ("body", "complaint"),
    [('{"version": 99, "record": {}}', "upgrade"), ('{"version": 1', "damaged")],
)
def test_an_unreadable_record_is_refused_and_does_not_stop_the_tick(store, body, complaint):
    store._write([replace(encode(card(due_at=NOW)), body=body)])
    with pytest.raises(RecordError, match=complaint):
        store.get(Card, "a")
    assert list(store.due(NOW)) == [("card", "a")]


def expire(store, now):
    """Sweeps, and does what Firestore's TTL policy would, which the emulator lacks."""
    store.sweep(now)
    for document in store._records.get() if isinstance(store, FirestoreStore) else ():
        if "expires_at" in (fields := document.to_dict()) and fields["expires_at"] <= now:
            document.reference.delete()


def left(store, kind):
    return [each.id for each in store.scan(kind)]


def test_only_what_is_at_rest_and_past_its_date_expires(store):
    ended = incident("ended", state=State.FIXED).but(kept_until=NOW)
    store.commit(
        ended,
        ended.but(id="due", due_at=NOW),
        ended.but(id="later", kept_until=NOW + MINUTE),
        ended.but(id="open", state=State.PROPOSED),
        ended.but(id="undated", kept_until=None),
        card("behind", kept_until=NOW, due_at=NOW),
        card("drawn", kept_until=NOW),
    )
    expire(store, NOW)
    assert left(store, Incident) == ["due", "later", "open", "undated"]
    assert left(store, Card) == ["behind"]


def test_a_record_that_has_work_again_loses_its_date(store):
    store.commit(store.commit(card(kept_until=NOW)).due(NOW))
    expire(store, NOW)
    assert left(store, Card) == ["a"]


def test_a_date_can_be_set_and_lifted_without_touching_or_reviving_a_record(store):
    store.commit(*(audit("a", sequence) for sequence in (1, 3, 4, 5)))
    store.set_expiry(AuditRecord, [f"a:{n:06}" for n in range(1, 6)], NOW)
    store.set_expiry(AuditRecord, ["a:000004"], None)
    assert [
        (each.record.but(revision=None), each.is_indexed) for each in store.scan(AuditRecord)
    ] == [(audit("a", sequence), True) for sequence in (1, 3, 4, 5)]
    expire(store, NOW)
    assert left(store, AuditRecord) == ["a:000004"]


def test_a_record_that_expired_after_it_was_read_is_not_written_back(store):
    read = store.commit(card(kept_until=NOW))
    expire(store, NOW)
    with pytest.raises(ConflictError):
        store.commit(read.but(wanted=1))
