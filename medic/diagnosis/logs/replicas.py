"""How Vertex names replicas and worker pools."""

import re
from functools import lru_cache

POOL_ROLES = {"master": 0, "chief": 0, "worker": 1, "ps": 2, "evaluator": 3}
"""The older names of the pools."""

_POOL = re.compile(r"\bworkerpool(\d{1,2})\b")
_REPLICA = re.compile(
    rf"\b[Rr]eplica (?:(workerpool\d{{1,2}}-\d{{1,5}})|({'|'.join(POOL_ROLES)}) (\d{{1,5}}))\b"
)
_POOL_LIST = re.compile(r"\bReplicas low on \w+: ([^.]*)")


def replica_named(message: str) -> str | None:
    """Returns the replica that a message from Vertex is about."""
    if "eplica " in message and (found := _REPLICA.search(message)):
        return found[1] or f"{found[2]}-replica-{found[3]}"
    return None


def pools_of(replica: str | None, message: str) -> set[int]:
    """Returns the pools that a message lists, or else the pool of the replica that it is about."""
    listed = "Replicas low" in message and _POOL_LIST.search(message)
    return set(_pools_in(listed[1] if listed else replica or ""))


@lru_cache(maxsize=256)
def _pools_in(names: str) -> list[int]:
    role, numbered, _ = names.partition("-replica-")
    if numbered and role in POOL_ROLES:
        return [POOL_ROLES[role]]
    return [int(pool) for pool in _POOL.findall(names)]
