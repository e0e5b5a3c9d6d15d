"""What the bot would have made of a project, by its own steps. Nothing here can send a change."""

from medic.scan.cache import Cache
from medic.scan.scanner import Scanner

__all__ = ["Cache", "Scanner"]
