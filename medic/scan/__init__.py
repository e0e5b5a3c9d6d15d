"""Shows what the bot would have done in a project, using the engine's own steps.

Nothing in this package can send a change.
"""

from medic.scan.cache import Cache
from medic.scan.scanner import Scanner

__all__ = ["Cache", "Scanner"]
