"""Finds out whether a Workbench instance is short of RAM, CPU or disk, or is idle."""

from medic.diagnosis.notebooks.rules import diagnose_notebook, health, summarize
from medic.diagnosis.notebooks.usage import queries_for

__all__ = ["diagnose_notebook", "health", "queries_for", "summarize"]
