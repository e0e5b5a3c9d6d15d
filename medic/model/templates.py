"""A line's template is the line with each digit turned to 0.

Most lines of a log differ from an earlier one only in their digits. So whatever does not depend on
which digits a line has, such as where its labels end, is worked out once for its template.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

T = TypeVar("T")

_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_MOST_KEPT = 2048
LONGEST_KEPT = 1000


class Template(dict[Callable[[str], Any], Any]):
    """`template[read]` is `read(template.text)`, which is called only the first time."""

    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        """The text's digits must be 0 already."""
        self.text = text

    def __missing__(self, read: Callable[[str], T]) -> T:
        found = self[read] = read(self.text)
        return found

    if TYPE_CHECKING:

        def __getitem__(self, read: Callable[[str], T]) -> T: ...


def _decoded(zeroed: bytes) -> Template:
    return Template(zeroed.decode("utf-8", "surrogatepass"))


_kept = lru_cache(_MOST_KEPT)(_decoded)


@lru_cache(maxsize=1)  # A line is searched for secrets, and then split.
def template_of(text: str) -> Template:
    # Bytes are translated many times faster than text.
    zeroed = text.encode("utf-8", "surrogatepass").translate(_ZEROS)
    return _kept(zeroed) if len(zeroed) <= LONGEST_KEPT else _decoded(zeroed)


def forget_templates() -> None:
    template_of.cache_clear()
    _kept.cache_clear()
