"""Turns a file's bytes into text, in the encodings in which people save files."""

import codecs
import json
from collections.abc import Iterable, Iterator
from itertools import chain

UNDECODED = "\N{REPLACEMENT CHARACTER}"
NOT_UTF8 = "has characters that are not UTF-8, as in Windows-1252: save the file as UTF-8"


def decode(blocks: Iterable[bytes]) -> Iterator[str]:
    """Decodes UTF-8, UTF-16 or UTF-32, with or without a byte order mark.

    Any other byte becomes `UNDECODED`. A library that also guesses Windows-1252 would often take
    UTF-8 with one bad byte for it, and garble the whole file.
    """
    first = next(blocks := iter(blocks), b"")
    return codecs.iterdecode(chain([first], blocks), json.detect_encoding(first), "replace")
