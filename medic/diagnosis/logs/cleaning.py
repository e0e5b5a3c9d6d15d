"""Splits an entry's text into lines, and undoes what terminals and pasting did to them."""

import re

from medic.model.patterns import Regex

_BREAK = Regex(r"[\r\n\x08\x00]+")
_COLOUR = Regex(r"(?:\x1b|#033)\[[0-?]*+[ -/]*+[@-~]")
_PASTED_COLOUR = Regex(r"\[\d\d?(?:;\d{1,3}){0,4}m(?![:\]])")
"""Matches a colour code that has lost its escape character."""
_AFTER_BAR = Regex(r"((?:it/s|s/it)(?:, [^\n]{1,200}?)?\])(?=[\w\[/(])")
"""A progress bar ends with no line break, so the next message follows on the same line."""
_FLAT_FRAME = Regex(r' ?(File "[^"\n]{1,500}", line \d{1,9}(?:, in \S{1,200})?)')
_FLAT_END = Regex(r" (?=(?:\w{1,50}\.){0,8}\w{1,80}(?:Error|Exception): |The replica )")


def cleaned_lines(text: str) -> list[str]:
    """Splits text into lines. Cheap substring tests let most lines skip the slow patterns."""
    if "[" in text:
        is_coloured = "\x1b" in text or "#033" in text
        text = _PASTED_COLOUR.sub("", _COLOUR.sub("", text) if is_coloured else text)
        if "]" in text[:-1] and ("it/s" in text or "s/it" in text):
            text = _AFTER_BAR.sub("\\1\n", text)
    text = text.replace("\N{NO-BREAK SPACE}", " ")
    if "File \N{LEFT DOUBLE QUOTATION MARK}" in text:  # Forums and mail programs change quotes.
        text = re.sub("[\u201c\u201d]", '"', text)
    if "File " not in text:
        is_broken = "\n" in text or "\r" in text or "\x08" in text or "\x00" in text
        return _BREAK.split(text) if is_broken else [text]
    if "\\n  File " in text:  # A traceback that was quoted inside another message.
        text = text.replace("\\n", "\n").replace('\\"', '"')
    return [part for line in _BREAK.split(text) for part in _unflattened(line)]


def _unflattened(line: str) -> list[str]:
    """Restores the line breaks of a traceback in which they became spaces, as in a job's error."""
    frame = _FLAT_FRAME.search(line)
    if not frame:
        return [line]
    # Vertex truncates a long error, often before its exception.
    if not (_FLAT_END.search(line, frame.end()) or "Traceback (" in line[: frame.start()]):
        return [line]
    frames = _FLAT_FRAME.sub("\n  \\1\n    ", line[frame.start() :])
    return (line[: frame.start()] + _FLAT_END.sub("\n", frames)).split("\n")


def is_one_clean_line(template: str) -> bool:
    """Whether `cleaned_lines` changes no entry that has this template."""
    # `#000` may be the template of a colour's `#033`.
    return "#000" not in template and cleaned_lines(template) == [template]
