"""The store of a bot that runs on one machine, in an SQLite file."""

import json
import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from medic.errors import TemporaryError
from medic.model.record import EXPIRES_AT
from medic.store.base import Bounds, ConflictError, Store
from medic.store.queries import QUERIES, Query
from medic.store.rows import RecordError, Row, Value

BUSY_SECONDS = 10
SWEPT_AT_ONCE = 5000
"""A sweep holds the only write lock, so it must be short."""
_SELECT = "SELECT key, body, fields, revision FROM records"


class SqliteStore(Store):
    def __init__(self, path: Path) -> None:
        self._path = path
        self._local = threading.local()

    def sweep(self, now: datetime) -> None:
        expired = f"SELECT key FROM records WHERE {_field(EXPIRES_AT)} <= ? LIMIT {SWEPT_AT_ONCE}"
        with self._connection() as db:
            db.execute(f"DELETE FROM records WHERE key IN ({expired})", (_plain(now),))

    def _read(self, key: str) -> Row | None:
        with self._connection() as db:
            found = db.execute(f"{_SELECT} WHERE key = ?", (key,)).fetchone()
        return _row(*found) if found else None

    def _read_many(self, keys: Sequence[str]) -> list[Row]:
        statement = f"{_SELECT} WHERE key IN ({', '.join('?' * len(keys))})"
        with self._connection() as db:
            return [_row(*found) for found in db.execute(statement, keys)]

    def _page(
        self, query: Query, equal: Value | None, within: Bounds, after: Row | None
    ) -> list[Row]:
        order = _field(query.order)
        direction, beyond = ("DESC", "<") if query.descending else ("ASC", ">")
        where = [f"{order} IS NOT NULL"]
        values: list[Value | None] = []
        if query.equal:
            where.append(f"{_field(query.equal)} = ?")
            values.append(equal)
        least, most = within
        if after:
            # SQLite cannot seek by a pair, and would go through all the earlier pages again.
            last = after.fields[query.order]
            least, most = (least, last) if query.descending else (last, most)
            where.append(f"({order}, key) {beyond} (?, ?)")
            values += [last, after.key]
        for sign, bound in (">=", least), ("<=", most):
            if bound is not None:
                where.append(f"{order} {sign} ?")
                values.append(bound)
        statement = (
            f"{_SELECT} WHERE {' AND '.join(where)}"
            f" ORDER BY {order} {direction}, key {direction} LIMIT {self.page_size * query.pages}"
        )
        with self._connection() as db:
            return [_row(*found) for found in db.execute(statement, [*map(_plain, values)])]

    def _key_page(self, start: str, end: str, after: Row | None) -> list[Row]:
        sign, first = (">", after.key) if after else (">=", start)
        statement = f"{_SELECT} WHERE key {sign} ? AND key < ? ORDER BY key LIMIT {self.page_size}"
        with self._connection() as db:
            return [_row(*found) for found in db.execute(statement, (first, end))]

    def _as_stored(self, fields: Mapping[str, Value]) -> Mapping[str, object]:
        return {name: _plain(value) for name, value in fields.items()}

    def _write(self, rows: Sequence[Row]) -> list[str]:
        with self._connection() as db, db:
            db.execute("BEGIN IMMEDIATE")
            for row in rows:
                fields = json.dumps(self._as_stored(row.fields))
                if row.revision is None:
                    written = db.execute(
                        "INSERT OR IGNORE INTO records VALUES (?, ?, ?, 1)",
                        (row.key, row.body, fields),
                    )
                else:
                    written = db.execute(
                        "UPDATE records SET body = ?, fields = ?, revision = revision + 1"
                        " WHERE key = ? AND revision = ?",
                        (row.body, fields, row.key, int(row.revision)),
                    )
                if not written.rowcount:
                    raise ConflictError(f"{row.key} changed since it was read")
        return [str(int(row.revision or 0) + 1) for row in rows]

    def _set_expiry(self, keys: Sequence[str], at: datetime | None) -> None:
        patch = json.dumps({EXPIRES_AT: _plain(at)})  # A null removes the field.
        with self._connection() as db:
            db.execute(
                "UPDATE records SET fields = json_patch(fields, ?)"
                f" WHERE key IN ({', '.join('?' * len(keys))})",
                (patch, *keys),
            )

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            # A connection must cross neither threads nor the fork of a function's server.
            if getattr(self._local, "pid", None) != os.getpid():
                self._local.db, self._local.pid = _open(self._path), os.getpid()
            yield self._local.db
        except sqlite3.OperationalError as error:
            raise TemporaryError(f"the store at {self._path}: {error}") from error
        except sqlite3.DatabaseError as error:
            raise RecordError(f"the store at {self._path}: {error}") from error


def _open(path: Path) -> sqlite3.Connection:
    if path.exists() and not all(map(_may_write, (path, path.parent))):
        return _open_read_only(path.resolve())
    db = sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)
    _use_wal(db)
    db.execute(
        "CREATE TABLE IF NOT EXISTS records"
        " (key TEXT PRIMARY KEY, body TEXT NOT NULL, fields TEXT NOT NULL, revision INT NOT NULL)"
    )
    for query in (*QUERIES, Query("expired", order=EXPIRES_AT)):
        columns = [_field(name) for name in (query.equal, query.order) if name]
        db.execute(
            f"CREATE INDEX IF NOT EXISTS {query.name} ON records ({', '.join(columns)}, key)"
            f" WHERE {columns[-1]} IS NOT NULL"
        )
    return db


def _may_write(path: Path) -> bool:
    return os.access(path, os.W_OK, effective_ids=True)


def _open_read_only(path: Path) -> sqlite3.Connection:
    """Opens the file without creating a write-ahead log. One exists while a bot is running."""
    how = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    address = f"{path.as_uri()}?{how}"
    return sqlite3.connect(address, uri=True, timeout=BUSY_SECONDS, isolation_level=None)


def _use_wal(db: sqlite3.Connection) -> None:
    """SQLite does not wait for its lock here, and several functions may open a new file at once."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _field(name: str) -> str:
    return f"json_extract(fields, '$.{name}')"


def _plain(value: Value | None) -> str | int | None:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(timespec="microseconds")
    return value


def _row(key: str, body: str, fields: str, revision: int) -> Row:
    return Row(key, body, json.loads(fields), str(revision))
