"""Builds the commands and Terraform values with which a person can make a change by hand."""

from medic.workloads.manual.hcl import is_managed, terraform
from medic.workloads.manual.script import commands

__all__ = ["commands", "is_managed", "terraform"]
