"""Every query that the bot makes. Both stores build their indexes from this table."""

from dataclasses import dataclass, replace
from typing import Any

from medic.model.record import EXPIRES_AT


@dataclass(frozen=True)
class Query:
    """Selects the records that have the field `order`, sorted by that field and then by key."""

    name: str
    """The name of its index in SQLite. One index serves both directions."""
    order: str
    descending: bool = False
    equal: str | None = None
    """A field that must equal a value given with the query."""
    pages: int = 1
    """How many pages' worth of records each call reads."""

    @property
    def in_bulk(self) -> "Query":
        """The same query for a caller that reads to its end, and so gains from fewer calls."""
        return replace(self, pages=5)


DUE = Query("due", order="due_at")
INCIDENTS = Query("incidents", order="opened_at", descending=True)
OPEN_INCIDENTS = Query("open_incidents", order="opened_at", descending=True, equal="open")
AUDIT = Query("audit", order="audited_at", descending=True)
AUDIT_OLDEST_FIRST = Query("audit", order="audited_at")
CHAIN = Query("chain", order="sequence", equal="chain")

QUERIES = (DUE, INCIDENTS, OPEN_INCIDENTS, AUDIT, AUDIT_OLDEST_FIRST, CHAIN)
INDEXED = {EXPIRES_AT, *(field for each in QUERIES for field in (each.order, each.equal) if field)}

COLLECTION = "medic"
"""Records of every kind share this collection, so that one query finds all that are due."""


def firestore_indexes() -> dict[str, Any]:
    """The composite indexes that the queries need, in the format of `firestore.indexes.json`."""
    return {
        "indexes": [
            {
                "collectionGroup": COLLECTION,
                "queryScope": "COLLECTION",
                "fields": [
                    {"fieldPath": query.equal, "order": "ASCENDING"},
                    {
                        "fieldPath": query.order,
                        "order": "DESCENDING" if query.descending else "ASCENDING",
                    },
                ],
            }
            for query in QUERIES
            if query.equal
        ],
        "fieldOverrides": [
            {"collectionGroup": COLLECTION, "fieldPath": "body", "indexes": []},
            {"collectionGroup": COLLECTION, "fieldPath": EXPIRES_AT, "ttl": True, "indexes": []},
        ],
    }
