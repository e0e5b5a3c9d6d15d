"""Compares how two pools start their programs: flags, variables, pinned packages and the rest."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from medic.model.baseline import Aspect, Moved
from medic.model.masking import MASK
from medic.model.masking.specs import secret_values
from medic.model.patterns import Regex
from medic.workloads.cmdline.settings import Launch, Setting
from medic.workloads.differences.values import as_text, differences, without_run
from medic.workloads.jobs import Pool
from medic.workloads.launcher_spec import python_module

NOT_PINNED = "not pinned"

_WORD = Regex(r"""[^\s='";\\]+""")
_PIN = Regex(r"(?<![\w.$-])([A-Za-z][\w.-]{0,80})(?:\[[\w,-]{1,80}\])?==(\d[\w.+*]{0,40})")
_NAMES_A_FILE = Regex(
    r"(?:(?:gs|bq)://|\.{0,2}/)\S*|\S+\.(?:py|sh|ipynb|ya?ml|toml|jsonl?|csv|txt|parquet)"
    r"|--?[A-Za-z][\w-]*|\d{1,3}"
)
"""Flags and small numbers are shown too."""
_MOST_WORDS = 2000
"""Aligning two longer scripts would be slow, so their words are compared in any order."""


class _Start(NamedTuple):
    arguments: dict[str, str]
    variables: dict[str, str]
    code: dict[str, str]
    pins: dict[str, str]
    words: list[str]
    """The words of the command that are in none of the others, such as the script's name."""


def command_differences(pair: tuple[Pool, Pool], masked: tuple[Pool, Pool]) -> Iterator[Moved]:
    """`masked` has the same pools, with their secrets masked."""
    old, new = map(_start, pair)
    secrets = secret_values([pool.program for pool in pair])
    hidden = _start(masked[0]), _start(masked[1])
    arguments = differences(Aspect.ARGUMENT, old.arguments, new.arguments, secrets)
    yield from dict.fromkeys(_as_masked(each, *hidden) for each in arguments)
    yield from differences(Aspect.VARIABLE, old.variables, new.variables, secrets)
    yield from differences(Aspect.CODE, old.code, new.code)
    pinned = old.pins.keys() | new.pins.keys()
    for name in sorted(pinned):
        before, after = (each.pins.get(name, NOT_PINNED) for each in (old, new))
        if before != after:
            yield Moved(Aspect.PACKAGE, name, before, after, is_installed=True)
    if any(_differing(old.words, new.words, pinned)):
        # A word alone may not look like a secret, so the words come from the masked command.
        removed, added = _differing(hidden[0].words, hidden[1].words, pinned)
        shown = (removed or None, added or None) if removed or added else (MASK, MASK)
        yield Moved(Aspect.CODE, "command", *shown)


def _as_masked(move: Moved, old: _Start, new: _Start) -> Moved:
    """Only the whole command shows that the flags of `curl -u` or `mysql -p` hold a password."""
    values = [(move.before, old.arguments), (move.after, new.arguments)]
    if any(value is not None and move.field not in masked for value, masked in values):
        return Moved(Aspect.CODE, "command", MASK, MASK)
    before, after = (e if e in (None, MASK) else masked[move.field] for e, masked in values)
    return move._replace(before=before, after=after)


def package_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _start(pool: Pool) -> _Start:
    launch, line = Launch(pool), " ".join(pool.argv)
    # The flags of pip say nothing about the program, and each may be followed by a package.
    programs = [each for each in launch.commands if "install" not in each.names]
    flags = [
        each
        for command in programs
        for each in command.settings
        if each.name != "-m" and not each.written.text.startswith("=")
    ]
    named = Counter(
        word
        for each in (*flags, *launch.variables)
        if "env" not in each.written.path
        for word in _WORD.findall(f"{each.name} {each.written.text}")
    )
    installs = len(programs) < len(launch.commands) or " install " in line
    words = []
    for word in reversed(_WORD.findall(_PIN.sub(r"\1", line) if installs else line)):
        named[word] -= 1
        words += [word] * (named[word] < 0)
    code = {
        "pythonModule": python_module(pool.program),
        "packageUris": as_text(pool.program.get("packageUris")),
    }
    return _Start(
        arguments=_by_name(flags),
        variables=_by_name(launch.variables),
        code={name: value for name, value in code.items() if value},
        pins={package_name(name): at for name, at in _PIN.findall(line)} if installs else {},
        words=words[::-1],
    )


def _by_name(settings: list[Setting]) -> dict[str, str]:
    values: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for each in settings:
        values[each.name]["true" if each.bare else each.value] = None
    return {name: " ".join(each) for name, each in values.items()}


def _differing(old: list[str], new: list[str], packages: set[str]) -> tuple[str, str]:
    """Returns the words that only the first has, and those that only the second has."""
    old, new = ([w for w in words if package_name(w) not in packages] for words in (old, new))
    a, b = ([without_run(word) for word in words] for words in (old, new))
    if max(len(a), len(b)) > _MOST_WORDS:
        shared = set(a) & set(b)
        removed, added = ([w for w in each if without_run(w) not in shared] for each in (old, new))
    else:
        edits = [e for e in SequenceMatcher(None, a, b).get_opcodes() if e[0] != "equal"]
        removed = [word for _, start, end, _, _ in edits for word in old[start:end]]
        added = [word for *_, start, end in edits for word in new[start:end]]
    return " ".join(map(_shown, removed)), " ".join(map(_shown, added))


def _shown(word: str) -> str:
    """A word with no flag before it may be a password, and nothing would give that away."""
    return word if _NAMES_A_FILE.fullmatch(word) else MASK
