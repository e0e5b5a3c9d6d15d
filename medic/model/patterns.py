"""Regular expressions for a module's constants.

A process uses few of the patterns that it imports, and compiling one takes about 0.1 ms.
"""

import re
from typing import Any, cast


class _Deferred:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        found = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, found)
        return found


def regex(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Like `re.compile`, but it compiles when one of the pattern's methods is first used."""
    return cast("re.Pattern[str]", _Deferred(pattern, flags))
