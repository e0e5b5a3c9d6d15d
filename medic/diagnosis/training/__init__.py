"""Finds from a running job's metrics if it hangs, waits for data or has the wrong hardware."""

from medic.diagnosis.training.rules import account, diagnose_training, health, may_be_running
from medic.diagnosis.training.usage import readings

__all__ = ["account", "diagnose_training", "health", "may_be_running", "readings"]
