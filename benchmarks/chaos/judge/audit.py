"""Checks that every change is audited in the store and in Cloud Logging, on unbroken chains."""

import hashlib
import json
from itertools import groupby

from benchmarks.chaos.judge.actions import Action
from benchmarks.chaos.judge.facts import Facts, Ruling
from medic.model.audit import AuditRecord
from medic.model.base import Json
from medic.store import queries


def check(facts: Facts, ruling: Ruling) -> None:
    stored = [
        each.model_dump(mode="json") for each in facts.store.query(AuditRecord, queries.AUDIT)
    ]
    stored.sort(key=lambda record: record["id"])
    ruling.counts["audit records"] = len(stored)
    if stored != sorted(facts.logged, key=lambda record: record["id"]):
        ruling.violate("audit", f"the store has {len(stored)}, and Logging {len(facts.logged)}")
    for chain, records in groupby(stored, key=lambda record: record["chain"]):
        previous = ""
        for sequence, record in enumerate(records, 1):
            expected = sequence, previous, _hash(record)
            if (record["sequence"], record["previous"], record["hash"]) != expected:
                ruling.violate("audit", f"chain {chain} breaks at {sequence}")
                break
            previous = record["hash"]

    used: list[Json] = []
    for action in facts.actions:
        intent = facts.intent_of(action)
        if intent is None or intent in used:
            ruling.violate("audit", f"{action} was not recorded before it was made")
            continue
        used.append(intent)
        if not any(action in approved.actions for approved in facts.approved_changes):
            ruling.violate("audit", f"{action} has no record of its approval")
        # The answer to a step is not audited, because the resource itself shows the result.
        if intent["event"] == "sending" and not _has_receipt(facts, action, intent):
            ruling.violate("audit", f"{action} has no record of Vertex's answer")


def _has_receipt(facts: Facts, action: Action, intent: Json) -> bool:
    receipts = [
        record["detail"]["receipt"]
        for record in facts.logged
        if (record["chain"], record["event"]) == (intent["chain"], "sent")
        and record["detail"]["attempt"] == intent["detail"]["attempt"]
    ]
    if not receipts:
        later = (r for r in facts.records("unconfirmed") if r["sequence"] > intent["sequence"])
        return any(record["chain"] == intent["chain"] for record in later)
    id = action.change.name.rpartition("/")[2]
    return len(receipts) == 1 and (action.case.kind == "endpoint" or receipts[0].endswith(id))


def _hash(record: Json) -> str:
    content = {key: value for key, value in record.items() if key not in ("id", "hash")}
    canonical = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()
