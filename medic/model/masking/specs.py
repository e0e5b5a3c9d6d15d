"""Finds the values of the secret variables, flags and parameters in a job of any kind."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import filterfalse, pairwise

from medic.model.masking.names import by_name, is_secret, looks_like_a_key, may_be_secret
from medic.model.masking.shapes import by_shape
from medic.model.patterns import Regex

_LONGEST_SHAPE = 256
"""A longer match is a file in base64, which is masked by its format wherever it is printed."""
_FILE = Regex(r"H4sI[A-Za-z0-9+/]{256,}+={0,2}")
"""A gzip file in base64, like the launcher. Parts of it look like keys only by chance."""
_VALUE_KEYS = frozenset(
    {
        "value",
        "defaultValue",
        "stringValue",
        "intValue",
        "runtimeValue",
        "constant",
        "constantValue",
    }
)
_NAMES_OF_OUTPUTS = ("outputArtifactKey", "outputParameterKey")
"""These keys of a compiled pipeline only sound like secrets."""
_FLAG = Regex(r"--?[A-Za-z][\w.-]*")
_WHOLE_ARGUMENT = Regex(r"([-+]{0,2}[A-Za-z_][\w.-]*+)=(.+)", re.DOTALL)
_QUOTED = r"""'[^']*+'|"(?:\\.|[^"\\])*+\""""
_SETTING = Regex(
    # A flag or a variable in a script. The value is a lookahead, as it may hold another setting.
    r"(?<![\w.-])(?:(?P<flag>--?[A-Za-z][\w.-]*+)(?:\\\n|[ \t])++(?!-)|(?P<name>[\w.-]++)=(?!=))"
    rf"""(?=(?P<word>(?:{_QUOTED}|\\.|[^\s;&|'"\\]{{1,100}}+){{1,10}}+))"""
    # A string in Python, JSON or YAML.
    rf"""|(?<![\w.-])(?P<key>[\w.-]++)["']?\]?(?:: str)? ?[:=] ?(?=(?P<string>{_QUOTED}))"""
)
_ENTRY = Regex(
    # A variable's name and value, or a flag and the next item of a list. They may be on two lines.
    r"""(?:\bname["']?: ["']?(?P<name>[\w.-]++)["']?,?\s++["']?value["']?: """
    rf"""|["'](?P<flag>--[A-Za-z][\w.-]*+)["'],\s*+(?=["'][^-]))(?P<word>{_QUOTED}|[^\s"']++)"""
)
INPUT = Regex(r"\{\{\$\.inputs\.parameters\['[\w-]+'\]\}\}")
"""KFP's placeholder for the value of a parameter."""
_PLAIN_INPUT = Regex(r"kfp-input-(\d+)-placeholder")
_SHELL_QUOTING = Regex(rf"{_QUOTED}|\\.")
_REFERENCE = Regex(
    r"\$(\w+)|\$\((\w+)\)|\$\{(\w+)(?::?[-=](?P<default>[^}]*))?\}"
    r"|\{\{\$\.inputs\.parameters\[.([\w-]+).\]\}\}"
)
_PYTHON = Regex(r"^[ \t]*+(?:def|import) ", re.MULTILINE)
_EXPRESSION = Regex(r"[a-z_][a-z_.]*+(?:[(\[,)].*)?")
_SECRET_LOCATION = Regex(
    r"(?:gs://|projects/[\w-]+/|~/|/(?:app|etc|gcs|home|mnt|opt|root|run|secrets?|tmp|var)/)\S*"
    r"|[\w./-]+\.(?:json|pem|txt|ya?ml)"
)


def secret_values(job: object) -> set[str]:
    """Returns a value of several lines as separate lines, because a log shows one at a time."""
    named: defaultdict[str, set[str]] = defaultdict(set)
    texts: set[str] = set()
    for name, value in _entries(job, ""):
        named[name].add(value)
        texts.add(value)
    found: set[str] = set()
    for text in filterfalse(_FILE.fullmatch, texts):
        for name, value in _settings_with_inputs(text):
            named[name].add(value)
        shapes = (text[start:end] for start, end in by_shape(text))
        found.update(e for e in shapes if len(e) <= _LONGEST_SHAPE and not INPUT.fullmatch(e))
    for name in filter(may_be_secret, named):
        found.update(filter(looks_like_a_key, named[name]))

    secret = {name for name in named if is_secret(name)}
    waiting = list(secret)
    while waiting:
        for value in named.get(waiting.pop(), ()):
            if reference := _REFERENCE.fullmatch(value):
                # The variable that a secret is read from is secret too, whatever its name.
                variable = next(filter(None, reference.groups()))
                waiting += {variable} - secret
                secret.add(variable)
                found.add(reference["default"] or "")
            elif not _SECRET_LOCATION.fullmatch(value):
                found.update(_inner_secrets(value) or [value])
    return {line for value in found for line in value.splitlines()}


def _entries(value: object, name: str) -> Iterator[tuple[str, str]]:
    """Yields every string and whole number in a resource, with the name of its setting."""
    if isinstance(value, dict):
        own = value.get("name") if "value" in value else None
        for key, inner in value.items():
            if key == "componentInputParameter":
                yield name, f"{{{{$.inputs.parameters['{inner}']}}}}"
            elif key not in _NAMES_OF_OUTPUTS:
                yield from _entries(inner, str((own or name) if key in _VALUE_KEYS else key))
    elif isinstance(value, list):
        for before, item in pairwise([None, *value]):
            is_flag = isinstance(before, str) and _FLAG.fullmatch(before)
            is_value = is_flag and not str(item).startswith("--")
            yield from _entries(item, str(before) if is_value else name)
    elif isinstance(value, str):
        words = pipeline_words(value)
        yield from [(name, value)] if words == [value] else _entries(words, name)
    elif isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        yield name, str(int(value))


def pipeline_words(text: str) -> list[str]:
    """Returns the arguments that KFP has written as JSON in this one, or else the text itself."""
    if text.startswith(('{"Concat"', '{"IfPresent"')):
        with suppress(ValueError, RecursionError):
            return _words(json.loads(text))
    return [text]


def _words(value: object) -> list[str]:
    if isinstance(value, list):
        return [word for item in value for word in _words(item)]
    if not isinstance(value, dict):
        return [str(value)]
    if value.keys() == {"Concat"}:
        return ["".join(_words(value["Concat"]))]
    return _words([item for key, item in value.items() if key != "InputName"])


def _settings_with_inputs(text: str) -> Iterator[tuple[str, str]]:
    """Reads each placeholder as a plain word, because its own quotes would end a value early."""
    inputs = {each: at for at, each in enumerate(dict.fromkeys(INPUT.findall(text)))}
    if not inputs:
        yield from _settings(text)
        return
    plain = INPUT.sub(lambda each: f"kfp-input-{inputs[each[0]]}-placeholder", text)
    own = {str(at): each for each, at in inputs.items()}
    secret = (plain[start:end] for start, end in (*by_shape(plain), *by_name(plain)))
    unnamed = (("secret", each) for each in secret if _PLAIN_INPUT.fullmatch(each))
    for name, value in (*_settings(plain), *unnamed):
        yield name, _PLAIN_INPUT.sub(lambda each: own.get(each[1], each[0]), value)


def _settings(text: str) -> Iterator[tuple[str, str]]:
    """Yields the settings within one string, which may be an argument, a script or a program."""
    if whole := _WHOLE_ARGUMENT.fullmatch(text):
        # A script looks like `TOKEN=abc python train.py`. A name like `db.password` is an argument.
        is_script = re.fullmatch(r"[A-Z_0-9]+", whole[1]) and len(text.split()) > 1
        if not is_script:
            yield whole[1], whole[2]
    for entry in _ENTRY.finditer(text):
        yield entry["name"] or entry["flag"], _SHELL_QUOTING.sub(_unquoted, entry["word"])
    is_python = _PYTHON.search(text)
    for found in _SETTING.finditer(text):
        word = found["word"] or found["string"]
        if is_python and _EXPRESSION.fullmatch(word):
            continue
        name, string = found["flag"] or found["name"] or found["key"], re.match(_QUOTED, word)
        yield name, _SHELL_QUOTING.sub(_unquoted, word)
        if string and word[string.end() :].startswith((",", ")")):
            yield name, string[0][1:-1]


def _unquoted(quoted: re.Match[str]) -> str:
    text = quoted[0]
    if text[0] == '"':
        return re.sub(r'\\(["\\$`])', r"\1", text[1:-1])
    return text[1:-1] if text[0] == "'" else text[1]


def _inner_secrets(value: str) -> list[str]:
    """Returns the secrets inside a JSON value, or all its values if none has a secret's name.

    Most of a service account's key file is not secret, and its email address is useful evidence.
    """
    try:
        entries = list(_entries(json.loads(value), "")) if value.startswith("{") else []
    except (ValueError, RecursionError):
        return []
    return [text for name, text in entries if is_secret(name)] or [text for _, text in entries]
