"""Finds secrets by the name of the setting that holds them."""

import re
import string
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache

from medic.model.masking.escapes import QUOTE, Span
from medic.model.patterns import Regex


class _Name(Enum):
    PLAIN = auto()
    DOUBTFUL = auto()
    """A name like `sort_key` or `pad_token`. Its value is masked only if it looks like a key."""
    SECRET = auto()


_HINT = re.compile(rb"pass|pwd|secret|token|key|cred|sig|auth|cookie|[_-](?:pat|pw|sas)\b")
_NAME = Regex(r"[\w.-]*+", re.ASCII)
_IN_NAMES = (string.ascii_lowercase + string.digits + "_.-").encode()
_WORD = Regex("[A-Z]++(?![a-z])|[A-Z]?[a-z]++|[A-Z]+(?=[A-Z])")
_QUALIFIER = Regex(
    "b|base|data|dev|json|new|old|prod|raw|read|ro|rw|staging|str|string|test|v|value|write"
)
_ALWAYS_SECRET = Regex(
    r"(?:passw(?:or)?ds?|passphrase|passcode|secrets?|credentials?|creds|authorization|cookies?"
    r"|(?:api|access|private|secret|account) ?keys?|(?:api|access|auth) tokens"
    r"|(?:goog|amz) signature|accesssignature|access signature|\bpw|\bpwd| pat| sas|\bsshpass)$"
)
_USUALLY_SECRET = Regex(r"(?:(?:^| )(\w+) )?(?:token|(?<= )key|(?<= )pass)$")
_ORDINARY = Regex(
    # Words that are common in language model code.
    "pad|padding|eos|bos|eot|eod|unk|sep|cls|mask|start|end|stop|special|next|last|first|per|max"
    "|class|min|num|n|image|video|audio|placeholder|unexpected|unknown|forward|backward"
    "|single|second"
    # Words that are common in data processing.
    "|sort|partition|foreign|cache|label|text|input|output|metric|group|row|column|feature|index"
    "|target|prompt|response|dataset|object|kms|public|join|split|missing|duplicate|monitor|rng"
)
_MAYBE_SECRET = Regex(r"\b(?:\w*token|keys?|pass|\w*password|secret|signature|sig|auth)\b")
_RATE = Regex(r"\b(?:m?s|sec|loss|bytes)/$")
_METADATA_SUFFIX = Regex(r"\b(?:error|file|path|dir|name|ids|url|uri|type|len|length|size|count)$")

_ASSIGNED = Regex(
    # An environment variable's entry in JSON, YAML, a repr or protobuf text format.
    rf"(?:{QUOTE})?,? ?(?:{QUOTE})?value(?:{QUOTE})? ?[:=] ?"
    rf"|(?:{QUOTE}\]?)? ?(?:=>|:=|=(?!=)|:(?!:)) ?(?:[|>]-? )?",
    re.IGNORECASE,
)
_NEXT_ARGUMENT = Regex(rf"(?:{QUOTE},? ?| (?:- |\\ )?)(?!(?:{QUOTE})?-)")
_NEXT_ITEM = Regex(rf"{QUOTE}, ?(?=[bu]?{QUOTE})")
_MENTIONED = Regex(r" (?:(?:is|was|provided|used|set to|found):? )?")
_SETTER = Regex(r"(?:\b(?:ENV|set|setenv)|\blogin \S++) $")
_OPENED = Regex(rf"(?:(?P<call>\([bu]?)|(?P<item>[\[,] ?)|^| )(?P<quote>{QUOTE})$")
_VALUE_FIRST = Regex(
    # A pattern that starts with a word is found much sooner than one that starts with `\b`.
    rf"value(?<!\wvalue)(?:{QUOTE})? ?[:=] ?"
    rf"(?P<quote>{QUOTE})(?P<value>.{{1,1000}}?)(?<!\\)(?P=quote)"
    rf",? ?(?:{QUOTE})?(?:name|key)(?:{QUOTE})? ?[:=] ?{QUOTE}(?P<name>[\w.-]{{1,100}}+)"
    rf"{QUOTE} ?[}})]"
)

_OPENING = Regex(rf"(?:\w{{1,20}}\(|[bu])?(?P<quote>{QUOTE})")
_BARE = Regex(
    r"(?:(?i:bearer|basic|token|digest|negotiate|key) )?"
    r"(?:\{[^}]*+\}?|\[[^\]]*+\]?|\([^)]*+\)?)?+"
    # Punctuation may be part of a password, and ends it only before a space or another setting.
    r"""(?:[^\s&;,"'\\]|[&;,](?![\w.-]{1,40}=[^=]|\s|$|\\*+["'][\w.-]{1,40}\\*+["']:)"""
    r"""|\\++[^"']|\\*+["'](?![\s,;:)\]}]|$))*+"""
)
_COOKIES = Regex(r"[^\s;\"']++(?:; ?[^\s;\"'=]++=[^\s;\"']*+)++")
_NO_SECRET = Regex(
    r"(?:(?i:true|false|none|null|unset)|\[masked\]|\$\{\w+\}|\$\(?[A-Z_]+\)?|\*+|"
    r"|<\|?/?[a-z_]{1,20}\|?>|\[[A-Z]{3,4}\]|/[\w./-]+\.(?:json|pem|txt)"
    r"|projects/[\w-]+/(?:secrets|locations)/[\w/-]+)\W{0,3}"
)
_PROSE = Regex(
    r"(?:[45]\d\d|an?|the|this|is|not?|cannot|could|unable|failed|error|invalid|missing|expired"
    r"|permission|access|connection|request|file|please|unexpected|\w+(?:Error|Exception))"
    r"""[:.,]?(?: |$)|\{ ?"error""",
    re.IGNORECASE,
)
_KEY_LIKE = Regex(
    r"[\w+~-]{0,30}?(?:(?=[a-z]*\d[a-z]*\d)(?=\d*[a-z])[a-z\d]{16}|[\da-f]{8}(?:-[\da-f]{4}){3})",
    re.IGNORECASE,
)
_PEEK = 120
_NAMES_KEPT = 256
"""A server may print the same settings, such as `max_tokens`, for every request."""


def by_name(text: str) -> Iterator[Span]:
    done = 0
    for name in _names(text):
        if name.end() > done and (span := _setting(text, name)):
            yield span
            done = span[1]
    for entry in _VALUE_FIRST.finditer(text):
        if _kind(entry["name"]) is _Name.SECRET:
            yield entry.span("value")


def is_secret(name: str) -> bool:
    """Whether a variable, flag or parameter of this name holds a secret."""
    return name != "PWD" and _kind(name[-_PEEK:]) is _Name.SECRET


def may_be_secret(name: str) -> bool:
    """Whether a value of this name is a secret only if it looks like a key."""
    return _kind(name[-_PEEK:]) is _Name.DOUBTFUL


def looks_like_a_key(text: str) -> bool:
    return _KEY_LIKE.match(text) is not None


def _names(text: str) -> Iterator[re.Match[str]]:
    """Yields each name that has a hint of a secret in it."""
    lower, done = text.encode("ascii", "replace").lower(), 0
    while hint := _HINT.search(lower, done):
        start = done + len(lower[done : hint.start()].rstrip(_IN_NAMES))
        if name := _NAME.match(text, start):
            yield name
            done = name.end()


def _setting(text: str, name: re.Match[str]) -> Span | None:
    before, word = text[max(0, name.start() - _PEEK) : name.start()], name[0][-_PEEK:]
    kind = _kind(word, before)
    if kind is _Name.PLAIN:
        return None
    opened = _OPENED.search(before[-20:])
    link = _ASSIGNED.match(text, name.end())
    if not link and (name[0].startswith("-") or _SETTER.search(before)):
        link = _NEXT_ARGUMENT.match(text, name.end())
    if not link and opened and opened["call"]:
        link = _NEXT_ITEM.match(text, name.end())
    if not link:
        kind, link = _Name.DOUBTFUL, _MENTIONED.match(text, name.end())
    if not link:
        return None

    # Check only the start of the value, so that a long harmless value is not read many times.
    ahead = text[link.end() : link.end() + _PEEK]
    value = ahead[slice(*_value(ahead, 0))]
    if (
        _NO_SECRET.fullmatch(value)
        or (kind is _Name.DOUBTFUL and not _KEY_LIKE.match(value))
        or (link[0] == ": " and "pass" not in word.lower() and _PROSE.match(ahead))
        or (word == "PWD" and value.startswith("/"))
    ):
        return None
    if opened and opened["item"] and link[0] == "=" and "pass" in word.lower():
        # The password may contain spaces.
        return link.end(), _closing(text, link.end(), opened["quote"])
    if "cookie" in word.lower() and (cookies := _COOKIES.match(text, link.end())):
        return cookies.span()
    return _value(text, link.end())


def _kind(name: str, before: str = "") -> _Name:
    if name.startswith("google.auth.") or (name == "token" and _RATE.search(before)):
        return _Name.DOUBTFUL
    spelt = _spelt(name)
    if spelt in ("token", "key") and before.endswith(" ") and name.isalpha():
        previous = before[:-1].rpartition(" ")[2].lower()
        spelt = f"{previous} {spelt}" if previous == "api" or spelt == "token" else spelt
    if spelt in ("key", "sig", "signature") and before.endswith(("?", "&")):
        return _Name.SECRET
    return _kind_of_words(spelt)


@lru_cache(_NAMES_KEPT)
def _spelt(name: str) -> str:
    words = [word.lower() for word in _WORD.findall(name)]
    while len(words) > 1 and _QUALIFIER.fullmatch(words[-1]):
        words.pop()
    return " ".join(words)


@lru_cache(_NAMES_KEPT)
def _kind_of_words(spelt: str) -> _Name:
    if _ALWAYS_SECRET.search(spelt):
        return _Name.SECRET
    if usual := _USUALLY_SECRET.search(spelt):
        return _Name.DOUBTFUL if _ORDINARY.fullmatch(usual[1] or "") else _Name.SECRET
    may_be_secret = _MAYBE_SECRET.search(spelt) and not _METADATA_SUFFIX.search(spelt)
    return _Name.DOUBTFUL if may_be_secret else _Name.PLAIN


def _value(text: str, at: int) -> Span:
    if opening := _OPENING.match(text, at):
        return opening.end(), _closing(text, opening.end(), opening["quote"])
    bare = _BARE.match(text, at)
    return bare.span() if bare else (at, at)


def _closing(text: str, at: int, quote: str) -> int:
    """Returns the index of the quote that ends a string, or the text's length if there is none.

    In JSON within JSON, the closing quote has as many backslashes as the opening one.
    """
    while (end := text.find(quote, at)) >= 0:
        inner = next((each for each in ("'\\''", "'\"'\"'") if text.startswith(each, end)), "")
        if not inner and text[end - 1] != "\\":
            return end
        at = end + len(inner or quote)
    return len(text)
