"""How a person makes a change that the bot only proposes."""

from medic.workloads.manual.hcl import is_managed, terraform
from medic.workloads.manual.script import commands

__all__ = ["commands", "is_managed", "terraform"]
