"""Finds the program in the words of a command, behind whatever starts it."""

import re
from collections.abc import Sequence

from medic.model.patterns import Regex
from medic.workloads.cmdline.shell import Word

FLAG = Regex(r"--?[A-Za-z][\w.-]*")
KEY = Regex(r"((?:--?|\+\+?)?[A-Za-z_][\w.-]*)=")
ASSIGNMENT = Regex(r"([A-Za-z_]\w*)=")
_SHELL = Regex(r"(?:.*/)?(?:ba|da|z|a)?sh")
_SCRIPT_FOLLOWS = Regex(r"-[a-z]*c[a-z]*")
_LAUNCHER = Regex(r"(?:.*/)?accelerate(?:-launch|\.commands\.launch)?")
_BEFORE_PROGRAM = Regex(r"-m|--module|--no[-_]python")
_ANY_LAUNCHER = Regex(rf"{_LAUNCHER.pattern}|(?:.*/)?torchrun|torch\.distributed\.(?:run|launch)")


def program_and_start(words: Sequence[Word]) -> tuple[str, int]:
    """Returns the program's name, and the index of the first word that the program itself gets."""
    names = [word.text.rpartition("/")[2] for word in words]
    if at := launcher_end(words, _ANY_LAUNCHER):
        return "".join(names[at : at + 1]), at + 1
    if script := script_name(words):
        return script, names.index(script) + 1
    if words and words[0].is_whole_argument and names[0] != "env":
        return "", 0  # The image's entry point may be the program.
    others = (at for at, w in enumerate(words) if w.text != "env" and not ASSIGNMENT.match(w.text))
    at = next(others, len(words))
    return " ".join(purpose_names(words[at:], "")), at + 1


def script_position(words: Sequence[Word]) -> int | None:
    """Returns the index of the script in a command like `bash -e -c SCRIPT`."""
    shell = next((at for at, word in enumerate(words) if _SHELL.fullmatch(word.text)), len(words))
    expected = False
    for at in range(shell + 1, len(words)):
        text = words[at].text
        if re.fullmatch(r"[-+][\w-]+|pipefail|errexit|nounset|xtrace", text):
            expected |= bool(_SCRIPT_FOLLOWS.fullmatch(text))
        else:
            return at if expected else None
    return None


def launcher_end(words: Sequence[Word], launcher: Regex = _LAUNCHER) -> int:
    """Returns the index of the program that `launcher` starts, or 0 if it is not used."""
    start = next((at + 1 for at, word in enumerate(words) if launcher.fullmatch(word.text)), None)
    if start is None:
        return 0
    start += start < len(words) and words[start].text == "launch"
    for at in range(start, len(words)):
        text, before = words[at].text, words[at - 1].text
        is_value = FLAG.fullmatch(before) and not _BEFORE_PROGRAM.fullmatch(before)
        if not text.startswith("-") and (text.endswith((".py", ".sh")) or not is_value):
            return at
    return len(words)


def purpose_names(words: Sequence[Word], script: str) -> list[str]:
    names = [word.text.rpartition("/")[2] for word in words if not KEY.match(word.text)]
    at = names.index(script) if script else 0
    if not names or names[at].startswith("-"):
        return []
    return [*filter(str.isalpha, names[at + 1 : at + 2]), names[at]]


def script_name(words: Sequence[Word]) -> str:
    texts = [word.text for word in words if not KEY.match(word.text)]
    for previous, text in zip(["", *texts], texts, strict=False):
        if previous == "-m" or text.endswith((".py", ".sh")):
            return text.rpartition("/")[2]
    return ""
