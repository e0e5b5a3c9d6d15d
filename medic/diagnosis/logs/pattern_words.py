"""Finds the words that a text needs to match an RE2 pattern, without compiling the pattern."""

import re

SHORTEST = 3
_RARE = 9
"""A word of this length is in few lines, so no better one is looked for in the groups."""
_GAP = "\0"
"""This replaces each part of a pattern that is not plain text, or that may be missing."""

# RE2 takes a count with a leading zero, such as `{01}`, for plain text.
_UNUSUAL = re.compile(r"\\[0-9pPQx]|\[:\^?[a-z]+:\]|\{(?:\d+,)?0\d")
_SYMBOL = re.compile(r"\\.|\[\^?+\]?+(?:[^\\\]]|\\.)*\]|\.|\^|\$")
_FLAGS = re.compile(r"\(\?[a-zA-Z-]*\)")
_OPENING = re.compile(r"\(\?(?:[a-zA-Z-]*:|P?<\w+>)")
_COUNT = re.compile(r"\{\d+,?\d*\}")
# This one is for the reversed text, where a repeat comes first and so is found much sooner.
_REPEATED = re.compile(r"[?*+][?*+]*+[^()|]")
_INNERMOST = re.compile(r"\(([^()]*)\)([?*+]*)")


def required_words(pattern: str) -> list[str]:
    """Returns words in lower case, of which every match contains at least one.

    The list is empty if a match needs no word of `SHORTEST` characters, or if that is hard to tell.
    """
    if not (pattern.isascii() and pattern.isprintable()) or _UNUSUAL.search(pattern):
        return []
    text = _SYMBOL.sub(_GAP, pattern)
    if "(?" in text:
        text = _OPENING.sub("(", _FLAGS.sub("", text))
    text = _REPEATED.sub(_GAP, _COUNT.sub("*", text)[::-1])[::-1].lower()
    groups: dict[str, str] = {}

    def put_aside(group: re.Match[str]) -> str:
        """Replaces a group by one character that is not ASCII, and so is in no word."""
        if group[2]:
            return _GAP
        groups[name := chr(0x100 + len(groups))] = group[1]
        return f"{_GAP}{name}{_GAP}"

    replaced = text.count("(")
    while replaced:
        text, replaced = _INNERMOST.subn(put_aside, text)
    return _words(text, groups)


def _words(text: str, groups: dict[str, str]) -> list[str]:
    found = []
    for alternative in text.split("|"):
        parts = alternative.split(_GAP)
        longest = max(parts, key=len)
        if len(longest) >= _RARE:
            found.append(longest)
            continue
        in_groups = (_words(groups[part], groups) for part in parts if part in groups)
        best = max([[longest], *in_groups], key=_shortest)
        if _shortest(best) < SHORTEST:
            return []
        found += best
    return found


def _shortest(words: list[str]) -> int:
    return min(map(len, words), default=0)
