"""Finds a flag by its name in all of a job's training commands, and edits or adds it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from medic.model import Difference, Json
from medic.model.changes.jobs import Insert, Splice
from medic.model.patterns import Regex
from medic.workloads.cmdline.batch_names import leaf, plain, trains
from medic.workloads.cmdline.new_flags import flag_beside
from medic.workloads.cmdline.settings import Launch, ProgramCommand, Setting
from medic.workloads.cmdline.totals import is_off
from medic.workloads.jobs import Pool, pools

_OPPOSITE = {"false": "true", "0": "1", "no": "yes"}
_OPPOSITE |= {on: off for off, on in _OPPOSITE.items()}
_CONFIG = re.compile(r"c|(cfg|config)(_(file|path|name))?")
_NOT_THE_PROGRAMS_CONFIG = re.compile(r"deepspeed\w*|ds_config|fsdp_config|accelerate_config")
_CONFIG_IN_COMMAND = Regex(r"[^\s='\"]{1,200}\.ya?ml\b|(?<=\.py )[^\s-]\S{0,200}\.json\b")
_TRAINER_FLAG = Regex(
    r"per_device_(train|eval)_batch_size|(eval|evaluation|save)_strategy|do_(train|eval)"
    r"|num_train_epochs|logging_steps|model_name_or_path|fsdp|deepspeed"
)
_ONLY_TRAINER_HAS = Regex(
    r"fsdp(_config)?|(bf|fp)16_full_eval|remove_unused_columns|ddp_\w+|save_only_model"
    r"|dataloader_(pin_memory|drop_last|persistent_workers)|predict_with_generate"
)
_TRAINER_PROGRAM = Regex(
    r"trl|llamafactory-cli|run_(clm|mlm|plm|fim|glue|xnli|classification|ner|qa|seq2seq_qa|swag"
    r"|summarization|translation|(image|audio)_classification|speech_recognition_(ctc|seq2seq))\.py"
)
"""The programs that Hugging Face publishes, which accept every flag of `TrainingArguments`."""


class FlagEdit(NamedTuple):
    edit: Splice | Insert
    line: Difference


@dataclass(frozen=True)
class Flag:
    """The setting that counts, in one command."""

    setting: Setting
    pool: Pool
    is_editable: bool

    @property
    def name(self) -> str:
        return self.setting.name

    @property
    def value(self) -> str:
        return self.setting.value

    @property
    def is_on(self) -> bool:
        return not is_off(self.setting)

    def set_to(self, value: str) -> FlagEdit | None:
        """It replaces a reference to a variable too, because something else may read that."""
        written = self.setting.written
        if not (self.is_editable and written.spans and written.unbroken):
            return None
        line = Difference(field=self.name, before=self.value, after=value)
        return FlagEdit(written.replaced_by(value), line)

    def flipped(self) -> FlagEdit | None:
        """Turns a switch on or off, in the spelling that it has."""
        if not (value := _OPPOSITE.get(self.value.lower())):
            return None
        return self.set_to(value.title() if self.value.istitle() else value)

    def renamed(self, old: str, new: str) -> FlagEdit | None:
        """Replaces a part of the name, and keeps the value."""
        word, at = self.setting.flag, self.name.rfind(old)
        if not (self.is_editable and word and at >= 0 and self.name.startswith("-")):
            return None
        part = word.part(at, at + len(old))
        after = self.name[:at] + new + self.name[at + len(old) :]
        line = Difference(field="flag", before=self.name, after=after)
        return FlagEdit(part.replaced_by(new), line) if part.unbroken else None


class JobFlags:
    def __init__(self, job: Json, as_started: Json) -> None:
        """`as_started` also has what the job's image sets, which can be read but not edited."""
        self.pools = pools(as_started)
        self._launches = [(pool, Launch(pool)) for pool in pools(job)]
        own = list(_flags(self._launches))
        names = {plain(each.name) for each in own}
        started = [] if as_started == job else [(pool, Launch(pool)) for pool in self.pools]
        others = (each for each in _flags(started) if plain(each.name) not in names)
        self.all = [*own, *(replace(each, is_editable=False) for each in others)]

    def named(self, pattern: re.Pattern[str] | str) -> list[Flag]:
        """The pattern is for the last part of a name, in lower case and with underscores."""
        return [each for each in self.all if re.fullmatch(pattern, leaf(each.name))]

    @property
    def has_config_file(self) -> bool:
        """Whether the program reads settings from a file, which the bot cannot see."""
        others = [each.value for each in self.named(_NOT_THE_PROGRAMS_CONFIG)]
        others += self.accelerate_configs
        commands = (" ".join(pool.argv) for pool in self.pools)
        files = [name for each in commands for name in _CONFIG_IN_COMMAND.findall(each)]
        # Hydra's --config-name names a file of settings, but Trainer's --config_name a model.
        named = (e for e in self.named(_CONFIG) if e.name[:2] == "--" and e.name != "--config_name")
        return any(name not in others for name in (*files, *(each.value for each in named)))

    @property
    def accelerate_configs(self) -> list[str]:
        """The files of `accelerate launch`, which may turn on mixed precision, FSDP or ZeRO."""
        commands = (command for _, launch in self._launches for command in launch.commands)
        own = (each for command in commands for each in command.launcher_settings)
        return [each.value for each in own if plain(each.name) == "config_file"]

    @property
    def has_unseen_settings(self) -> bool:
        return self.has_config_file or bool(self.accelerate_configs)

    @property
    def has_trainer_flags(self) -> bool:
        return bool(self._trainer_commands())

    @property
    def takes_any_trainer_flag(self) -> bool:
        """A script with a parser of its own often has a few of Trainer's flags, and no others."""
        commands = [command for command, _ in self._trainer_commands()]
        return bool(commands) and all(
            any(map(_TRAINER_PROGRAM.fullmatch, command.names))
            or any(_ONLY_TRAINER_HAS.fullmatch(plain(each.name)) for each in command.settings)
            for command in commands
        )

    def added_for_trainer(self, name: str, value: str) -> list[FlagEdit | None]:
        """Adds a flag to each command that has Trainer's flags."""
        line = Difference(field=name, before="unset", after=value)
        edits = (flag_beside(known, name, value) for _, known in self._trainer_commands())
        return [FlagEdit(edit, line) if edit else None for edit in edits]

    def _trainer_commands(self) -> list[tuple[ProgramCommand, Setting]]:
        """Returns each command that has Trainer's flags, with one that it is always given."""
        found = []
        for _, launch in self._launches:
            for command in _may_train(launch):
                known = [
                    each
                    for each in command.settings
                    if each.name.startswith("--")
                    and _TRAINER_FLAG.fullmatch(plain(each.name))
                    and each not in command.launcher_settings
                    and not launch.may_be_skipped(each)
                ]
                found += [(command, each) for each in known[-1:]]
        return found


def _flags(launches: Iterable[tuple[Pool, Launch]]) -> Iterator[Flag]:
    """Yields the commands' flags, and the variables that no flag reads or has the name of."""
    for pool, launch in launches:
        given = [each for command in launch.commands for each in command.settings]
        taken = {leaf(each.name) for each in given}
        taken |= {word.lower() for e in given if "$" in e.written.text for word in _words(e)}
        for each in {each.name: each for each in launch.variables}.values():
            if leaf(each.name) not in taken:
                yield Flag(each, pool, is_editable=True)
        for command in _may_train(launch):
            for each in {plain(each.name): each for each in command.settings}.values():
                is_lost = launch.may_be_skipped(each) or _is_overridden(each, command)
                yield Flag(each, pool, is_editable=not is_lost)


def _words(setting: Setting) -> list[str]:
    return re.findall(r"\w+", setting.written.text)


def _may_train(launch: Launch) -> list[ProgramCommand]:
    return [command for command in launch.commands if trains(*command.names) is not False]


def _is_overridden(setting: Setting, command: ProgramCommand) -> bool:
    """With LightningCLI, whose flags have dots, a later config file overrides a flag."""
    if not (setting.name.startswith("--") and "." in setting.name):
        return False
    later = command.settings[command.settings.index(setting) :]
    return any(_CONFIG.fullmatch(plain(each.name)) for each in later)
