"""The APIs that describe how a project is set up. Each API's paths are served under its name."""

from medic.sandbox.admin.api import SERVICES, Admin
from medic.sandbox.admin.series import InstallSeries

__all__ = ["SERVICES", "Admin", "InstallSeries"]
