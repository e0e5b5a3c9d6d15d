"""Vertex AI Workbench: instances, what their users do on them, and the Notebooks API."""

from medic.sandbox.workbench.api import NotebookApi
from medic.sandbox.workbench.needs import NotebookNeeds
from medic.sandbox.workbench.notebooks import FakeNotebooks

__all__ = ["FakeNotebooks", "NotebookApi", "NotebookNeeds"]
