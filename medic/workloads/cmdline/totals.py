"""Reads from a job's flags how many steps or epochs it trains for, and whether it resumes."""

import math
from collections.abc import Iterable, Sequence

from medic.model.base import Json
from medic.model.patterns import Regex
from medic.model.progress import Totals
from medic.workloads.cmdline.batch_names import BatchNames, SettingRole, leaf, plain
from medic.workloads.cmdline.settings import Launch, Setting
from medic.workloads.jobs import pools

# A name like `lr_scheduler.max_steps` does not set the length of the training.
_SECTION = r"(train(er|ing)?(_args)?\.)?"
_STEPS = Regex(rf"{_SECTION}((max|num|n|total)_)?(train(ing)?_)?(steps|iters|iterations)")
_EPOCHS = Regex(rf"{_SECTION}((max|num|n|total)_)?(train(ing)?_)?epochs")
_NUMBER = Regex(r"[0-9]{1,9}(\.[0-9]{1,9})?")
_RESUME = Regex(r"(auto_?)?resume(_(from|training|run|if_exists))?(_(checkpoint|ckpt))?|ckpt_path")
_OFF = frozenset({"", "false", "0", "no", "none", "null", "never"})


def totals_of(job: Json) -> Totals:
    settings = settings_of(job)
    steps = _only_value(settings, _STEPS)
    return Totals(int(steps) if steps else None, _only_value(settings, _EPOCHS))


def gpus_of(job: Json) -> int:
    counts = ((each.machine_spec.get("acceleratorCount"), each.replicas) for each in pools(job))
    return sum(int(count or 0) * replicas for count, replicas in counts)


def samples_per_step(job: Json) -> int:
    """Returns a rough figure, which is only for comparing the work in two jobs' steps."""
    numbers = {BatchNames().role(each.name): each.number or 1 for each in settings_of(job)}
    if total := numbers.get(SettingRole.TOTAL):
        return total
    return max(gpus_of(job), 1) * math.prod(number for role, number in numbers.items() if role)


def settings_of(job: Json) -> list[Setting]:
    return [setting for pool in pools(job)[:1] for setting in Launch(pool).settings]


def resume_flag(settings: Iterable[Setting], own_names: Iterable[str] = ()) -> Setting | None:
    """Returns the last setting that says whether to resume. It overrides any earlier ones."""
    own = set(map(plain, own_names))
    flags = [s for s in settings if _RESUME.fullmatch(leaf(s.name)) or plain(s.name) in own]
    return flags[-1] if flags else None


def is_off(flag: Setting) -> bool:
    return not flag.bare and flag.value.lower() in _OFF


def _only_value(settings: Sequence[Setting], name: Regex) -> float | None:
    """Returns the setting's value, or None if it has several, as in a job that trains twice."""
    texts = (each.value for each in settings if name.fullmatch(plain(each.name)))
    values = {float(text) for text in texts if _NUMBER.fullmatch(text)} - {0}
    return values.pop() if len(values) == 1 else None
