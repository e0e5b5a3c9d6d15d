"""The `/medic` slash command. See docs/slack.md."""

from medic.engine.commands.slash.diagnose import run_diagnose_command
from medic.engine.commands.slash.dispatch import run_command

__all__ = ["run_command", "run_diagnose_command"]
