"""Turns the bytes of a saved log into lines of text, whether or not it is gzipped."""

import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, BinaryIO

from medic.app.decoding import UNDECODED, decode
from medic.errors import InputError

MAX_LINE = 1 << 20
"""A longer line is split into pieces. Cloud Logging's limit for an entry is a quarter of this."""
HEAD_SIZE = 1 << 18

_HEAD_LINES = 2000
_OVERLAP = 500
"""Each piece of a very long line repeats this many characters, so that no error is cut in two."""
_HEAD = 8192
_BLOCK = 1 << 16
_GZIP = b"\x1f\x8b"
_GZIP_LAYERS = 2
"""A Cloud Storage bucket may compress a file that was compressed already."""
_UNSUPPORTED_FORMATS = {
    rb"PK\x03\x04": "this is a zip archive or a workbook; unpack it, or save the sheet as CSV",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf": "this is compressed, not by gzip; unpack it",
    rb"(?s).{257}ustar[\0 ][0 ]": "this is a tar archive; unpack it and give the logs in it",
    rb"%PDF-|\{\\rtf": "this is a PDF or RTF document; save the log as plain text",
}
# Consecutive control characters count once, because a crash can leave a block of NULs in a log.
_CONTROLS = re.compile(r"[\x00-\x06\x0e-\x1a\x1c-\x1f]+")
_COLOUR = re.compile(r"\x1b\[[0-?]*+[ -/]*+[@-~]")


class _Peeked(io.RawIOBase):
    """A stream whose first bytes, `head`, can be read twice. A pipe cannot seek back to them."""

    def __init__(self, stream: BinaryIO | gzip.GzipFile) -> None:
        self.head = b""
        while len(self.head) < _HEAD and (more := stream.read(_HEAD - len(self.head))):
            self.head += more
        self._unread = io.BytesIO(self.head)
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._unread.read(len(buffer)) or self._stream.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def text_blocks(stream: BinaryIO) -> Iterator[str]:
    """Yields the text without colour codes, and with every line ending turned into a newline.

    Each block is whole lines, or one piece of a very long line. The carriage returns of a progress
    bar stay within their line. The stream is left open.
    """
    try:
        data = _Peeked(stream)
        for _ in range(_GZIP_LAYERS):
            if data.head.startswith(_GZIP):
                data = _Peeked(gzip.GzipFile(fileobj=io.BufferedReader(data)))
        _refuse_binary(data.head)
        buffered = io.BufferedReader(data)
        yield from _whole_lines(decode(iter(lambda: buffered.read(_BLOCK), b"")))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError("the gzip data is damaged or cut short; save the log again") from error


def lines_in(blocks: Iterable[str]) -> Iterator[str]:
    return chain.from_iterable(map(io.StringIO, blocks))


def with_head(blocks: Iterator[str]) -> tuple[list[str], Iterator[str]]:
    """Returns the first lines, and all the blocks."""
    seen: list[str] = []

    def lines() -> Iterator[str]:
        for block in blocks:
            seen.append(block)
            yield from io.StringIO(block)

    return first_lines(lines()), chain(seen, blocks)


def first_lines(lines: Iterator[str]) -> list[str]:
    """Takes enough lines to show the format."""
    return take(islice(lines, _HEAD_LINES), HEAD_SIZE)


def after(blocks: Iterable[str], characters: int) -> Iterator[str]:
    for block in blocks:
        yield block[characters:]
        characters = max(0, characters - len(block))


def texts_in(blocks: Iterable[str]) -> Iterator[list[str]]:
    """Yields the lines of each block, without their newlines."""
    overlap = ""
    for block in filter(None, blocks):
        texts = (overlap + block).split("\n")
        piece = texts[-1] or texts.pop()
        overlap = "" if piece.endswith("\r") else piece[-_OVERLAP:]
        yield texts


def take(texts: Iterator[str], characters: int) -> list[str]:
    taken = []
    for text in texts:
        taken.append(text)
        if (characters := characters - len(text)) <= 0:
            break
    return taken


def _whole_lines(blocks: Iterable[str]) -> Iterator[str]:
    rest, ending = "", None
    for block in blocks:
        # If the first block has carriage returns but no line feed, those are the line endings.
        ending = ending or ("\r" if "\r" in block and "\n" not in block else "\n")
        if end := block.rfind(ending) + 1:
            yield _cleaned(rest + block[:end]).replace(ending, "\n")
            rest = ""
        rest += block[end:]
        while len(rest) > MAX_LINE:
            cut = rest.rfind("\r", 0, MAX_LINE) + 1 or MAX_LINE
            yield _cleaned(rest[:cut])
            rest = rest[cut:]
    yield _cleaned(rest)


def _cleaned(text: str) -> str:
    # Files that were joined with `cat` each keep their byte order mark, and Windows can turn CR LF
    # into CR CR LF.
    if "\ufeff" in text:
        text = text.replace("\ufeff", "")
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n")
    return _COLOUR.sub("", text) if "\x1b" in text else text


def _refuse_binary(head: bytes) -> None:
    for mark, message in _UNSUPPORTED_FORMATS.items():
        if re.match(mark, head):
            raise InputError(message)
    text = "".join(decode([head]))
    has_controls = len(_CONTROLS.findall(text)) > max(1, len(text) / 50)
    if has_controls or _CONTROLS.fullmatch(text) or text.count(UNDECODED) > len(text) / 2:
        raise InputError(
            "this is binary data, or text in an unknown encoding; save the log as UTF-8"
        )
