"""Finds out whether a Workbench instance is short of RAM, CPU or disk, or is idle."""

from medic.diagnosis.notebooks.rules import account, diagnose_notebook, health
from medic.diagnosis.notebooks.usage import readings

__all__ = ["account", "diagnose_notebook", "health", "readings"]
