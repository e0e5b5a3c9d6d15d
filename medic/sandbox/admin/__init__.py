"""The APIs that say how a project is set up. Each one's paths are served under its name."""

from medic.sandbox.admin.api import SERVICES, Admin
from medic.sandbox.admin.series import InstallSeries

__all__ = ["SERVICES", "Admin", "InstallSeries"]
