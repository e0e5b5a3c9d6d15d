import pytest

from medic.engine.approve import controls
from medic.engine.audit.outbox import AT_ONCE
from medic.model.audit import AuditRecord, Outbox
from medic.store import queries

WRITE = "WriteLogEntries"


def stored(team):
    trail = team.bot.store.query(AuditRecord, queries.AUDIT)
    return sorted(record.model_dump_json() for record in trail)


def copied(team):
    return sorted(entry["jsonPayload"]["record"] for entry in team.box.logs.written)


def fix(team):
    team.submit()
    team.until("proposed")
    team.click()
    return team.until("fixed")


def test_every_record_reaches_cloud_logging_whole(team):
    fix(team)
    for _ in range(AT_ONCE):
        controls.pause(team.bot.store_ctx, "local:ana")
        controls.resume(team.bot.store_ctx, "local:ana")
    team.box.tick(3)
    assert copied(team) == stored(team)
    writes = len(team.calls(WRITE))
    team.box.tick(3)
    assert len(team.calls(WRITE)) == writes


@pytest.mark.parametrize("error", ["UNAVAILABLE", "RESOURCE_EXHAUSTED", "PERMISSION_DENIED"])
def test_a_fault_in_logging_stops_no_fix_and_loses_no_record(team, error):
    times = 4 if error == "PERMISSION_DENIED" else 40
    team.box.faults.inject(WRITE, error, times=times)
    id = fix(team).id
    assert copied(team) == []
    assert team.bot.store.get(Outbox, id).fault
    team.box.tick(70)
    assert copied(team) == stored(team)
    assert not team.bot.store.get(Outbox, id).fault


def test_a_copy_whose_answer_was_lost_is_there_once(team):
    team.box.faults.inject(WRITE, times=3, after=True)
    fix(team)
    team.box.tick(5)
    assert copied(team) == stored(team)


def test_the_copy_opens_no_incident_though_a_sink_passes_everything(team):
    team.box.logs.sink = "all"
    fix(team)
    controls.pause(team.bot.store_ctx, "local:ana", "Job failed. CUDA out of memory")
    team.box.tick(5)
    assert copied(team) == stored(team)
    assert [each.state for each in team.incidents] == ["fixed"]
