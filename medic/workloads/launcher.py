"""What playbooks that add the launcher share: which framework a job uses, and the edits."""

from collections.abc import Iterable

from medic.model import Diagnosis, Evidence, Json, NoFixError, Plan
from medic.model.changes.jobs import AddLauncher
from medic.model.diagnosis import Framework
from medic.model.launcher import LauncherSettings
from medic.model.patterns import Regex
from medic.model.playbook import Mode
from medic.workloads.cmdline.batch_names import plain
from medic.workloads.cmdline.settings import Launch
from medic.workloads.jobs import MAX_VARIABLES, Pool, pools
from medic.workloads.launcher_spec import VARIABLES, launcher_settings, prefix_length
from medic.workloads.masked_specs import masked_spec

_BUILT_ON_TRAINER = Regex(
    r"(?<![\w-])(axolotl|llamafactory(-cli)?|lmf|trl|swift)([ .](train|cli|sft|dpo|kto|reward))\b"
)
_FLAGS = {
    Framework.TRAINER: Regex(r"per_device_(train|eval)_batch_size|(eval|save)_strategy"),
    Framework.LIGHTNING: Regex(r"trainer\.(accumulate_grad_batches|max_epochs|devices)"),
}


def framework_of(job: Json, diagnosis: Diagnosis) -> Framework | None:
    """Returns what runs the job's training loop, or None if nothing shows it.

    Give it the job `as_started`, so that it also sees the image's entry point.
    """
    if diagnosis.framework in (Framework.TRAINER, Framework.LIGHTNING):
        return diagnosis.framework
    if any(_BUILT_ON_TRAINER.search(" ".join(pool.argv)) for pool in pools(job)):
        return Framework.TRAINER
    # Scripts with a loop of their own often copy Trainer's flags, so a traceback counts for more.
    names = [plain(each.name) for pool in pools(job) for each in Launch(pool).settings]
    by_flags = (each for each, flags in _FLAGS.items() if any(map(flags.fullmatch, names)))
    return diagnosis.framework or next(by_flags, None)


def has_launcher(job: Json) -> bool:
    return any(prefix_length(pool.program) for pool in pools(job))


def is_one_machine(job: Json) -> bool:
    """Only then can the launcher restart a program, as all its ranks must restart together."""
    return sum(pool.replicas for pool in pools(job)) == 1


def launcher_edits(job: Json, evidence: Evidence, settings: LauncherSettings) -> list[AddLauncher]:
    """Returns the edits that give every pool the launcher, or raises `NoFixError`."""
    if not evidence.may_add_launcher:
        raise NoFixError("This fix needs the launcher, which medic.yaml turns off.")
    return [
        AddLauncher(
            path=pool.program_path, settings=settings, entry_point=_entry_point(pool, evidence)
        )
        for pool in _training_pools(job)
    ]


def _training_pools(job: Json) -> Iterable[Pool]:
    for pool in (each for each in pools(job) if each.trains):
        names = {each.get("name") for each in pool.program.get("env") or ()}
        if len(names.union(VARIABLES)) > MAX_VARIABLES:
            raise NoFixError(
                f"{pool} has no room for the launcher's two environment variables, because "
                f"Vertex AI allows only {MAX_VARIABLES}."
            )
        yield pool


def _entry_point(pool: Pool, evidence: Evidence) -> tuple[str, ...]:
    """Returns what the image would run, for a spec with no command of its own."""
    program = pool.program
    if program.get("command") or program.get("pythonModule") or prefix_length(program):
        return ()
    image = evidence.images.get(pool.image)
    if image is None or not (image.entry_point or program.get("args") or image.arguments):
        raise _needs_command("is not known", evidence.unread_images.get(pool.image, ""))
    words = [*image.entry_point, *(() if program.get("args") else image.arguments)]
    # The plan is stored, and these words with it.
    if masked_spec(image.as_spec | {"command": words})["command"] != words:
        raise _needs_command("holds a secret")
    if image.is_withheld and any("=" in word or "--" in word for word in words):
        raise _needs_command("has arguments, which `evidence: cause_only` keeps out of a plan")
    return tuple(words)


def _needs_command(problem: str, more: str = "") -> NoFixError:
    return NoFixError(
        "The bot cannot add its launcher, because the job's spec has no `command` and the image's "
        f"entry point {problem}. Add the command to the spec. {more}".strip()
    )


def adds_launcher(plan: Plan) -> bool:
    return any(isinstance(edit, AddLauncher) for edit in plan.edits)


def with_launcher_explained(plan: Plan, job: Json, mode: Mode) -> Plan:
    """Says what a plan has the launcher do, whichever playbook made it, and asks for approval."""
    wanted = [edit.settings for edit in plan.edits if isinstance(edit, AddLauncher)]
    if not wanted:
        return plan
    present = [launcher_settings(pool.program) for pool in pools(job) if pool.trains]
    uses = {use for each in wanted for use in each.uses}
    if not all(present):
        words = "The bot adds its launcher, a small program that runs your command"
        only_restarts = all(each.only_restarts for each in wanted)
        words += "." if only_restarts else " with this change."
    elif all(each and uses <= each.uses for each in present):
        return plan  # Somebody has allowed this use already, and only its value changes.
    else:
        words = "The bot's launcher, which the job has already, makes this change."
    if any(each.restarts for each in wanted):
        words += " If memory runs out again, it restarts your program with half the batch."
    return plan.saying(notes=[words]) if mode is Mode.AUTO else plan.saying(needs_approval=[words])
