"""Writes the audit trail as CSV that is safe to open in a spreadsheet."""

import csv
import json
import sys
import unicodedata
from collections.abc import Iterable

from medic.cli.audit.search import deciders
from medic.model.audit import AuditRecord
from medic.model.masking import printable

COLUMNS = (
    *("at", "chain", "sequence", "event", "actor", "decided_by", "resource", "state", "summary"),
    *("plan_digest", "before", "after", "previous", "hash"),
)
_FROM_DETAIL = ("plan_digest", "before", "after")
_FORMULA = ("=", "+", "-", "@", "\N{MINUS SIGN}")


def write_csv(trail: Iterable[AuditRecord]) -> None:
    # Every cell is quoted, because some spreadsheets start a new cell at a semicolon.
    writer = csv.writer(sys.stdout, quoting=csv.QUOTE_ALL)
    writer.writerow(COLUMNS)
    for record in trail:
        row = record.model_dump(mode="json") | {"decided_by": " ".join(deciders(record))}
        row |= {name: record.detail.get(name) for name in _FROM_DETAIL}
        writer.writerow(cell(row[name]) for name in COLUMNS)


def cell(value: object) -> str:
    if value is None:
        return ""
    # This drops leading spaces, tabs and anything else that could hide a formula's first sign.
    text = printable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
    # Full-width signs count as the plain ones in East Asian versions of Excel.
    return f"'{text}" if unicodedata.normalize("NFKC", text[:1]).startswith(_FORMULA) else text
