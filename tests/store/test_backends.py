import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest

from medic.cli.demo.functions import free_ports
from medic.cloud.clients import Clients
from medic.errors import TemporaryError
from medic.model.config import FirestoreSettings
from medic.model.incident import Incident
from medic.model.record import Card
from medic.store.firestore import FirestoreStore
from medic.store.queries import DUE, INCIDENTS, firestore_indexes
from medic.store.rows import RecordError
from medic.store.sqlite import SqliteStore
from tests.support import history

NOW = datetime(2026, 12, 1, tzinfo=UTC)


def test_the_shipped_indexes_are_those_of_the_queries():
    shipped = Path(__file__).parents[2] / "deploy/firestore.indexes.json"
    assert json.loads(shipped.read_text()) == firestore_indexes()


@pytest.mark.parametrize(
    "use",
    [
        lambda store: store.get(Card, "a"),
        lambda store: list(store.due(NOW)),
        lambda store: store.commit(Card(id="a", members=())),
    ],
)
def test_an_unreachable_firestore_is_a_temporary_fault(monkeypatch, use):
    monkeypatch.setenv("FIRESTORE_EMULATOR_HOST", f"127.0.0.1:{free_ports(1)[0]}")
    with pytest.raises(TemporaryError, match="Firestore"):
        use(FirestoreStore(Clients().firestore(FirestoreSettings())))


def test_many_functions_can_open_a_new_sqlite_file_at_once(tmp_path):
    def write(number):
        SqliteStore(tmp_path / "new.db").commit(Card(id=str(number), members=(), due_at=NOW))

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(write, range(8)))
    assert len(list(SqliteStore(tmp_path / "new.db").due(NOW))) == 8


def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "notes.db").write_text("not a database, but somebody's notes\n" * 10)
    with pytest.raises(RecordError, match=r"notes\.db"):
        SqliteStore(tmp_path / "notes.db").get(Card, "a")


@pytest.mark.parametrize("query", [INCIDENTS, DUE], ids=lambda query: query.name)
def test_a_late_page_of_sqlite_takes_no_more_steps_than_an_early_one(tmp_path, query):
    store, steps = SqliteStore(tmp_path / "long.db"), []
    store.page_size = 10
    store.commit(*(history.incident(hour=n, due_at=history.at(n)) for n in range(300)))
    with store._connection() as db:
        db.set_progress_handler(lambda: steps.append(1), 1)
    so_far = [len(steps) for _ in store.query(Incident, query, within=(history.at(0), NOW))]
    assert so_far[290] - so_far[280] <= so_far[20] - so_far[10]
