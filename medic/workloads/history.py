"""Counts the fixes that a job's incident tried before this failure."""

from collections.abc import Callable

from medic.model import Cause, Evidence, Tried
from medic.workloads.jobs import ATTEMPT_LABEL


def times_failed(evidence: Evidence, playbook: str, cause: Cause) -> int:
    """Returns how often this cause is known to have recurred after a fix by this playbook."""
    return sum(each.cause is cause and playbook in each.plan.playbooks for each in evidence.tried)


def times_recurred(evidence: Evidence, cause: Cause) -> int:
    """Returns how often this cause recurred after a fix by any playbook."""
    return sum(each.cause is cause for each in evidence.tried)


def count_reruns(evidence: Evidence, counts: Callable[[Tried], bool]) -> int:
    """Returns the number of earlier fixes for which `counts` is true.

    Without a record of them, it returns the number in the job's attempt label, as any may count.
    """
    if evidence.tried:
        return sum(map(counts, evidence.tried))
    label = str(((evidence.resource or {}).get("labels") or {}).get(ATTEMPT_LABEL, ""))
    return int(label) if label.isdecimal() and len(label) <= 2 else 0
