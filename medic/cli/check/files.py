"""Reads a file for `medic check`. It may be a template whose values are filled in later."""

import re
import sys
from pathlib import Path
from typing import Any, NamedTuple

from medic.app.decoding import decode
from medic.app.documents import MAX_SAVED_BYTES, FileError, TooLargeError, parse, read_text

_EXPRESSION = re.compile(r"\$?\{\{[^\n]{0,500}?\}\}|\$\{[^{}\n]{0,500}\}")
_STATEMENT = re.compile(
    r"\{%[^%]{0,500}%\}|\{#[^#]{0,500}#\}|%\{[^{}\n]{0,500}\}"
    r"|\{\{-? ?(?:if|else|end|range|with)\b[^\n]{0,500}?\}\}|^[ \t]*\{\{[^\n]{0,500}\}\}[ \t]*\r?$",
    re.MULTILINE,
)
"""The parts of a Jinja, Terraform or Helm template that choose or repeat other lines."""


class Read(NamedTuple):
    document: Any
    """None if it is a template that makes no sense until it is rendered."""
    has_logic: bool = False
    """Whether it is a template with conditions or loops, which were left out."""


def read_document(name: str) -> Read:
    path = Path(name)
    text = _stdin() if name == "-" else read_text(path, MAX_SAVED_BYTES)
    try:
        return Read(parse(text, path))
    except TooLargeError:
        raise
    except FileError as error:
        # Braces outside quotes are not valid YAML or JSON.
        plain, statements = _STATEMENT.subn("", text)
        try:
            return Read(parse(_EXPRESSION.sub("$VALUE", plain), path), bool(statements))
        except FileError:
            if statements:
                return Read(None, has_logic=True)
            raise error from None


def _stdin() -> str:
    data = sys.stdin.buffer.read(MAX_SAVED_BYTES + 1)
    if len(data) > MAX_SAVED_BYTES:
        raise TooLargeError(Path("-"), f"is over the limit of {MAX_SAVED_BYTES >> 20} MB")
    return "".join(decode([data]))
