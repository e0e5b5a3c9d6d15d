"""Works out from a setting's name how it relates to the training batch size."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum, auto

from medic.model.patterns import Regex


class SettingRole(Enum):
    CONFIGURED = auto()
    """A batch size whose name the team has listed in medic.yaml."""
    PER_DEVICE = auto()
    PLAIN = auto()
    """The per-device batch size if it is the only one, but a total if there is a per-device one."""
    OTHER_UNIT = auto()
    """A batch in tokens or seconds, under a name that some programs use for other things."""
    TOTAL = auto()
    ACCUMULATION = auto()
    AUTOMATIC = auto()
    """A switch that makes the program find its own batch size."""


_BATCH = r"(micro_?)?(batch_?size|batch|bsz?)"
_TRAIN = r"(train(ing)?_)?"
_DEVICE = r"(device|gpu|replica|core|worker)"
_SPELLINGS = {
    SettingRole.TOTAL: rf"(global|total|effective)_{_TRAIN}{_BATCH}",
    SettingRole.PER_DEVICE: (
        rf"(\w+_)?(per_{_DEVICE}|device|local|micro)_?{_TRAIN}{_BATCH}"
        rf"|(\w+_)?{_BATCH}_per_{_DEVICE}|samples_per_gpu"
    ),
    SettingRole.PLAIN: rf"{_TRAIN}(mini_?)?{_BATCH}(_train)?",
    SettingRole.OTHER_UNIT: r"max_tokens|max_duration",
    SettingRole.ACCUMULATION: (
        r"(num_)?grad(ient)?_?acc(um(ulat(e|ion))?)?(_steps?)?|update_freq"
        r"|gas"
        r"|((n|num)_)?accum(ulat(e|ion|ive))?_(steps?|iters?|freq|counts|grad(_batches)?)"
    ),
    SettingRole.AUTOMATIC: r"auto_(find|scale)_batch_size",
}
_NOT_TRAINING = Regex(
    r"(?<![a-z])(eval\w*|val|valid\w*|dev|test|pred\w*|infer\w*|rollout|ref|gen|generat\w*)(?![a-z])"
)
_NOT_A_TRAINER = Regex(r"(?<![a-z])(pip\b|prep|tokeni[sz]e|download|convert|export|score)")


_TRAINS = Regex(r"train(?!ed|(ing)?_(data|set))|(?<![a-z])(fit|fine_?tune)(?![a-z])")


@dataclass(frozen=True)
class BatchNames:
    """Recognises the usual names of batch settings, and a team's own names."""

    batch: Collection[str] = ()
    accumulation: Collection[str] = ()

    def role(self, name: str) -> SettingRole | None:
        spellings = {plain(name), leaf(name)}
        if spellings & set(map(plain, self.batch)):
            return SettingRole.CONFIGURED
        if spellings & set(map(plain, self.accumulation)):
            return SettingRole.ACCUMULATION
        if not_for_training(name):
            return None
        return next((r for r, names in _SPELLINGS.items() if re.fullmatch(names, leaf(name))), None)


def plain(name: str) -> str:
    """`--data.batchSize` and `+data.batch-size` both become `data.batch_size`."""
    return re.sub(r"-|(?<=[a-z])(?=[A-Z])", "_", name.lstrip("-+")).lower()


def leaf(name: str) -> str:
    return plain(name).rpartition(".")[2]


def not_for_training(name: str) -> bool:
    # verl puts its training settings under this prefix too.
    return bool(_NOT_TRAINING.search(plain(name).removeprefix("actor_rollout_ref.")))


def trains(*names: str) -> bool | None:
    """The first name that shows it decides: `evaluate.py` gives False, and `main.py` None."""
    for name in map(plain, names):
        if _TRAINS.search(name):
            return True
        if not_for_training(name) or _NOT_A_TRAINER.search(name):
            return False
    return None
