"""A store that counts what Firestore would bill."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from medic.store.rows import Row
from medic.store.sqlite import SqliteStore


class CountedStore(SqliteStore):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.counts: Counter[str] = Counter()

    def _read(self, key: str) -> Row | None:
        self.counts.update(("store calls", "store reads"))
        return super()._read(key)

    def _read_many(self, keys: Sequence[str]) -> list[Row]:
        self.counts.update({"store calls": 1, "store reads": len(keys)})
        return super()._read_many(keys)

    def _page(self, *args: Any) -> list[Row]:
        return self._found(super()._page(*args))

    def _key_page(self, *args: Any) -> list[Row]:
        return self._found(super()._key_page(*args))

    def _found(self, rows: list[Row]) -> list[Row]:
        """A query that finds nothing is billed as one read."""
        self.counts.update({"store calls": 1, "store reads": max(len(rows), 1)})
        return rows

    def _write(self, rows: Sequence[Row]) -> list[str]:
        self.counts.update({"store calls": 1, "store writes": len(rows)})
        self.counts.update(f"{row.key.partition(':')[0]} writes" for row in rows)
        self.counts["records made"] += sum(row.revision is None for row in rows)
        return super()._write(rows)

    def _set_expiry(self, keys: Sequence[str], at: datetime | None) -> None:
        self.counts.update({"store calls": 1, "store writes": len(keys)})
        super()._set_expiry(keys, at)
