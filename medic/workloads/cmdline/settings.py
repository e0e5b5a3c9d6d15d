"""Finds the named values that a pool gives its program: flags, overrides and variables."""

import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace

from medic.model.image import TAG_VARIABLE
from medic.model.patterns import Regex
from medic.workloads.cmdline.programs import (
    ASSIGNMENT,
    FLAG,
    KEY,
    launcher_end,
    purpose_names,
    script_name,
    script_position,
)
from medic.workloads.cmdline.receivers import Receivers
from medic.workloads.cmdline.shell import Word, commands
from medic.workloads.jobs import Pool
from medic.workloads.launcher_spec import VARIABLES as LAUNCHER_VARIABLES
from medic.workloads.launcher_spec import prefix_length

_MAX_NESTING = 5
_MAX_PATH = 1024
# The last form, $(NAME), is expanded from `env` by Vertex AI itself.
_REFERENCE = Regex(r"\$(\w+)|\$\{(\w+)(?::?[-=](?P<default>[^}]*))?\}|\$\((\w+)\)")
_LONE_ARGUMENT = Regex(r"-.*|(?:\+\+?\w+|\+?\+?\w+\.[\w.]+)=\S*", re.DOTALL)
_PREAMBLE = frozenset({"then", "else", "do", "{", "export", "declare", "readonly", "local"})
_APPENDING = Regex(r"([A-Za-z_]\w*)(?:\+=|=\$(?:\1|\{\1\})(?=\s))")
_BRANCHES = frozenset({"if", "case", "test", "[", "[["})
_NOT_PROGRAMS = frozenset({"echo", "printf", "dd", "sed", "grep", "test", "[", "[[", ":"})


@dataclass(frozen=True, eq=False)
class Setting:
    name: str
    """The name as written, like `--batch-size`, `data.batch_size` or `BATCH_SIZE`."""
    written: Word
    variable: "Setting | None" = None
    """The variable that holds the value, if `written` only refers to it."""
    bare: bool = False
    """Whether it is a flag with nothing after it, as opposed to an empty value."""
    several: bool = False
    """Whether more numbers follow, as in `--update-freq 2 4`."""
    flag: Word | None = None
    """The word of a command that starts with the name. A variable has none."""
    receivers: Set[str | None] = frozenset()
    """The programs that would get a flag that is added before it. See `Receivers`."""

    @property
    def chain(self) -> list["Setting"]:
        """This setting, then each variable that its value passes through."""
        chain = [self]
        while variable := chain[-1].variable:
            chain.append(variable)
        return chain

    @property
    def value(self) -> str:
        return self.chain[-1].written.text

    @property
    def number(self) -> int | None:
        """The value, if it is a positive whole number that can be rewritten."""
        editable = not self.several and all(link.written.unbroken for link in self.chain)
        # JSON, and so a pipeline's parameters, may spell 32 as 32.0.
        whole = re.fullmatch(r"([1-9][0-9]{0,8})(\.0+)?", self.value)
        return int(whole[1]) if editable and whole else None

    def reads(self, variable: "Setting") -> bool:
        text = self.written.text
        return "$" in text and variable.name in re.findall(r"\w+", text)


@dataclass(frozen=True)
class ProgramCommand:
    script: str
    settings: Sequence[Setting]
    names: Sequence[str]
    """The names that may show its purpose, most reliable first: mode, subcommand and program."""
    launcher_settings: Sequence[Setting] = ()
    """The settings that `accelerate launch` reads itself, and does not pass on."""
    words: Sequence[Word] = ()


class Launch:
    """How a pool starts its program, as far as its spec shows."""

    def __init__(self, pool: Pool) -> None:
        self.variables: list[Setting] = []
        self.commands: list[ProgramCommand] = []
        self._scope: dict[str, Setting | None] = {}
        self._appended: dict[str, list[Word]] = {}
        self._conditional: list[Word] = []
        self._branched = False
        self._messages: list[Word] = []
        self._receivers = Receivers()

        spec, path = pool.program, pool.program_path
        for at, entry in enumerate(spec.get("env") or ()):
            if entry.get("name") not in (*LAUNCHER_VARIABLES, TAG_VARIABLE):
                value = Word.at((*path, "env", at, "value"), entry.get("value") or "")
                self._define(entry.get("name") or "", value)
        self._argv = argv = [
            replace(Word.at((*path, key, at), text), is_whole_argument=True)
            for key in ("command", "args")
            for at, text in enumerate(spec.get(key) or ())
        ][prefix_length(spec) :]
        if not pool.takes_flags:
            self._receivers.add(argv, None)
        if len(argv) == 1 and not _LONE_ARGUMENT.fullmatch(argv[0].text):
            # A whole command line in one argument is for an image whose entry point is a shell.
            self._read_script(argv[0], (), depth=1)
        elif argv:
            self._read_command(argv, depth=0)

    @property
    def settings(self) -> list[Setting]:
        return self.variables + [each for command in self.commands for each in command.settings]

    def expanded(self, setting: Setting) -> str:
        text = setting.value
        for _ in range(_MAX_NESTING):
            text = _REFERENCE.sub(
                lambda match: self._setting("", Word.at((), match[0])).value[:_MAX_PATH],
                text[:_MAX_PATH],
            )
        return text

    def used_elsewhere(self, variable: Setting) -> bool:
        """Whether the script reads a variable outside of settings and messages, as in a path."""
        known = [*(each.written for each in self.settings), *self._messages]
        name = re.escape(variable.name)
        # `N=${N:-8}` only gives it a default.
        use = re.compile(rf'(?<!\b{name}=)(?<!\b{name}=")\$[{{(]?{name}\b')
        return any(
            not any(each.overlaps(word.part(*match.span())) for each in known)
            for word in self._argv
            for match in use.finditer(word.text)
        )

    def may_be_skipped(self, setting: Setting) -> bool:
        """Returns whether the script adds the setting to an argument list after a branch."""
        return any(map(setting.written.overlaps, self._conditional))

    def _read_script(self, script: Word, arguments: Sequence[Word], depth: int) -> None:
        for command in commands(script):
            words = [part for word in command for part in self._expand(word, arguments)]
            while words and words[0].text in _PREAMBLE:
                del words[0]
            if all(ASSIGNMENT.match(w.text) or _APPENDING.match(w.text) for w in words):
                self._assign(words)
                continue
            program = words[0].text
            self._branched |= program in _BRANCHES
            if program == "for":
                self._scope |= {word.text: None for word in words[1:2]}
            elif program in ("echo", "printf"):
                self._messages += words
            elif program == "eval" and len(command) == 2 and depth < _MAX_NESTING:
                self._evaluate(command[1], arguments, depth + 1)
            elif program not in _NOT_PROGRAMS:
                self._read_command(words, depth)

    def _evaluate(self, word: Word, arguments: Sequence[Word], depth: int) -> None:
        if word.text.strip("${}") in self._appended:
            self._read_command(self._expand(replace(word, quoted=False), arguments), depth)
        else:
            self._read_script(self._setting("", word).chain[-1].written, arguments, depth)

    def _read_command(self, words: Sequence[Word], depth: int) -> None:
        at = script_position(words)
        if at is None:
            script, settings = script_name(words), list(self._settings(words))
            modes = [each.value for each in settings if each.name.lstrip("-+") == "mode"]
            names = [*modes, *purpose_names(words, script)]
            before_program = settings[: len(list(self._settings(words[: launcher_end(words)])))]
            launchers = [each for each in before_program if each.name.startswith("-")]
            self.commands.append(ProgramCommand(script, settings, names, launchers, words))
            self._receivers.add_command(words)
        elif depth < _MAX_NESTING:
            self._assign(words[:at])
            self._receivers.add_script(words[at], words[at + 1 :])
            self._read_script(words[at], words[at + 1 :], depth + 1)

    def _expand(self, word: Word, arguments: Sequence[Word]) -> Sequence[Word]:
        """Returns the words that `"$@"`, or a variable that holds several words, expands to."""
        if word.text in ("$@", "${@}", "$*"):
            return arguments[1:]
        if word.text == "$0":
            return arguments[:1]
        value = self._setting("", word).chain[-1].written
        if word.quoted or value is word:
            return [word]
        pieces = [value, *self._appended.get(word.text.strip("${}"), ())]
        parts = [part for piece in pieces for command in commands(piece) for part in command]
        return parts if len(parts) > 1 or value.text.startswith("--") else [word]

    def _settings(self, words: Sequence[Word]) -> Iterator[Setting]:
        for at, word in enumerate(words):
            following, third = (*words[at + 1 : at + 3], None, None)[:2]
            if key := KEY.match(word.text):
                setting = self._setting(key[1], word.part(key.end()))
            elif not FLAG.fullmatch(word.text):
                continue
            elif following is None or FLAG.match(following.text):
                setting = Setting(word.text, word.part(0, 0), bare=True)
            else:
                several = third is not None and third.text.isdigit()
                setting = replace(self._setting(word.text, following), several=several)
            yield replace(setting, flag=word, receivers=self._receivers.of(word))

    def _setting(self, name: str, written: Word) -> Setting:
        if reference := _REFERENCE.fullmatch(written.text):
            variable = next(filter(None, reference.groups()))
            if variable in self._scope:
                return Setting(name, written, self._scope[variable])
            if reference["default"]:
                return Setting(name, written.part(*reference.span("default")))
        return Setting(name, written)

    def _assign(self, words: Sequence[Word]) -> None:
        for word in words:
            if appending := _APPENDING.match(word.text):
                self._append(appending[1], word.part(appending.end()))
            elif assignment := ASSIGNMENT.match(word.text):
                self._define(assignment[1], word.part(assignment.end()))

    def _append(self, name: str, piece: Word) -> None:
        if not piece.text[:1].isspace():
            self._scope[name] = None
        elif name in self._scope:
            self._appended.setdefault(name, []).append(piece)
        else:
            self._define(name, piece)
        if self._branched:
            self._conditional.append(piece)

    def _define(self, name: str, written: Word) -> None:
        setting = self._setting(name, written)
        self.variables.append(setting)
        # Which of two values a variable has may depend on a branch, so neither is trusted.
        is_ambiguous = name in self._scope and self._scope[name] not in setting.chain
        self._scope[name] = None if is_ambiguous else setting
