"""Regular expressions for a module's constants.

A process uses few of the patterns that it imports, and compiling one takes about 0.1 ms.
"""

import re
from typing import TYPE_CHECKING, Any


class Regex:
    """Has the methods of `re.compile`'s result, but compiles only when one is first used."""

    def __init__(self, pattern: str, flags: int = 0) -> None:
        self.pattern, self._flags = pattern, flags
        if TYPE_CHECKING:
            like = re.compile(pattern)
            self.search, self.match, self.fullmatch = like.search, like.match, like.fullmatch
            self.findall, self.finditer, self.split = like.findall, like.finditer, like.split
            self.sub, self.subn = like.sub, like.subn

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            method = getattr(re.compile(self.pattern, self._flags), name)
            setattr(self, name, method)
            return method
