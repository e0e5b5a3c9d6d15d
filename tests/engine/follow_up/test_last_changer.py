"""An incident reads no pointers until another incident has changed its resource."""

from contextvars import Context

from medic.engine.approve.active_changes import last_changed_by
from medic.model.record import Pointer
from medic.store.base import remembering_records
from tests.support.steps import run_until


def test_a_later_change_is_noticed_although_pointers_were_not_read_before(
    team, troubles, monkeypatch
):
    troubles.configure({"raise_replicas": "auto"})
    name = team.deploy()
    team.wait(minutes=12)
    team.until("verifying")
    first = run_until(team, lambda incident: incident.state == "fixed", every=8)
    store, kinds = team.bot.store, []
    get = store.get
    monkeypatch.setattr(store, "get", lambda kind, id: kinds.append(kind) or get(kind, id))
    team.set_traffic(name, 900)
    team.wait(hours=2)
    assert kinds
    assert Pointer not in kinds

    team.set_traffic(name, 9000)
    second = team.until("verifying")
    team.until("fixed")
    team.wait(hours=1)
    assert team.bot.store_ctx.incident(first.id).note.startswith(
        f"Incident {second.id} has changed"
    )


def test_a_request_sees_a_change_that_another_worker_has_begun_since_its_last_look(team):
    team.submit()
    other, ctx = team.until("proposed"), team.bot.store_ctx
    with remembering_records():
        assert last_changed_by(ctx, "model") is None
        Context().run(ctx.store.commit, Pointer(id="model", incident=other.id))
        assert last_changed_by(ctx, "model") == other
