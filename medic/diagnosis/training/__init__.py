"""Finds from a running job's metrics if it hangs, waits for data or has the wrong hardware."""

from medic.diagnosis.training.rules import diagnose_training, health, may_be_running, summarize
from medic.diagnosis.training.usage import queries_for

__all__ = ["diagnose_training", "health", "may_be_running", "queries_for", "summarize"]
