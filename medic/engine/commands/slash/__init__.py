"""`/medic`: see docs/slack.md."""

from medic.engine.commands.slash.diagnose import run_errand
from medic.engine.commands.slash.dispatch import obey

__all__ = ["obey", "run_errand"]
