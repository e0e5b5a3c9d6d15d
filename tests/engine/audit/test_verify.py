from datetime import UTC, datetime, timedelta
from itertools import combinations, permutations

import pytest

from medic.engine.audit.verify import Chain, Head, VerifiedPeriod, compare, findings, position
from medic.model.audit import AuditRecord, audit_id
from medic.store.base import Scanned

NOW = datetime(2026, 12, 1, tzinfo=UTC)


def written(count=4):
    words, trail = dict.fromkeys(("event", "actor", "resource", "state", "summary"), "x"), []
    for n in range(1, count + 1):
        place = {"id": audit_id("a", n), "chain": "a", "sequence": n}
        previous = trail[-1].hash if trail else ""
        trail.append(AuditRecord(**place, **words, at=NOW, detail={}, previous=previous).sealed())
    return trail


def chain_of(records):
    chain = Chain("a", head=Head(4, written()[-1].hash))
    for n, record in enumerate(records, 1):
        if record:
            chain.add(Scanned(audit_id("a", n), record, is_indexed=True))
    return chain


def test_only_the_order_of_writing_passes():
    passing = [order for order in permutations(written()) if not findings(chain_of(order))]
    assert passing == [tuple(written())]


def test_any_removal_is_found():
    for count in range(1, 5):
        for gone in combinations(written(), count):
            assert findings(chain_of(None if each in gone else each for each in written()))


@pytest.mark.parametrize("field", sorted(AuditRecord.model_fields.keys() - {"revision"}))
def test_an_edit_to_any_field_is_found(field):
    value = {"sequence": 9, "at": NOW + timedelta.resolution, "detail": {"a": 1}}.get(field, "y")
    trail = written()
    trail[1] = trail[1].but(**{field: value})
    assert findings(chain_of(trail))


def test_neighbours_make_one_finding_however_far_they_reach():
    chain = chain_of(written())
    chain.copies = {1: {"x"}, 2: {"x"}, 4: {"x"}, 10**15: {"x"}}
    assert [(each.problem, each.first, each.last) for each in findings(chain)] == [
        ("cut", 5, 10**15),
        ("rewritten", 1, 2),
        ("rewritten", 4, 4),
    ]


def test_a_record_that_expires_during_the_search_is_not_missed():
    later = NOW + timedelta(days=30)
    period = VerifiedPeriod(NOW - timedelta(seconds=5), later, later + timedelta(seconds=10))
    assert compare(chain_of(written()), period) == (0, {"expired": 4})


@pytest.mark.parametrize("id", ["a", "a:", "a:1", "a:000000", "a:-00001", "a:" + "9" * 5000])
def test_a_key_has_one_spelling(id):
    assert position(id)[1] is None
