"""Predicts whether a rerun will resume: it needs a checkpoint, and a flag or rule to load it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from medic.model.base import Json, dig, digest
from medic.model.changes.jobs import Edit, Put, Splice
from medic.model.config import ResumeRule, ResumeSettings
from medic.model.patterns import Regex
from medic.model.plan import Plan, Resume, Resuming
from medic.workloads.cmdline.batch_names import leaf
from medic.workloads.cmdline.settings import Launch
from medic.workloads.cmdline.totals import is_off, resume_flag
from medic.workloads.jobs import Pool, pools, stem
from medic.workloads.launcher_spec import launcher_settings

MAX_FOLDERS = 5

_OUTPUT = Regex(
    r"(output|out|save|checkpoints?|ckpt|model|job|default_root|work|train|run|backup)"
    r"_?(dir|directory|folder|root)|(output|save|checkpoint)_path|dirpath"
)
_LATEST = frozenset({"true", "1", "yes", "auto", "latest", "last"})
_BUCKET_PATH = Regex(r"(?:gs://|/gcs/)([a-z0-9][a-z0-9._-]*[a-z0-9])(/[^\s${}]*)?")
_CHECKPOINT = Regex(
    r"(?:^|/)("
    r"(?:checkpoint|ckpt|global_step|step|iter|epoch)[-_=]?[0-9]+(?=/.)"
    r"|[0-9]+(?=/(?:_CHECKPOINT_METADATA|commit_success\.txt))"  # Orbax
    r"|[^/]*\.ckpt$"
    r"|[^/]*(?:checkpoint|ckpt|epoch|step|last|latest)[^/]*\.(?:pth?|tar|index|h5|keras)$"
    r")"
)
_OPTIMIZER = Regex(r"optimizer|/global_step[0-9]")
_TRAINER_STATE = "trainer_state.json"
_STATE = Regex(rf"(?:\.(?:safetensors|pth?|bin|distcp|metadata)|{_TRAINER_STATE})$")


class ResumeForecast(NamedTuple):
    resume: Resume
    why: str
    """The reason, worded to follow "because"."""
    may_overwrite: bool = False
    """Whether it would start from the beginning, and so might overwrite or delete checkpoints."""
    checkpoint: str | None = None
    """The path of the newest checkpoint."""

    def __str__(self) -> str:
        outcome = {
            Resume.YES: "should resume from a checkpoint",
            Resume.NO: "starts from the beginning",
            Resume.UNKNOWN: "may start from the beginning",
        }[self.resume]
        return f"The rerun {outcome}, because {self.why}."

    @property
    def checkpoint_digest(self) -> str:
        """What a plan stores of the checkpoint, as its path may be withheld or hold a secret."""
        return digest(self.checkpoint)[:16] if self.checkpoint else ""

    def is_as_planned(self, plan: Plan, *, same_checkpoint: bool) -> bool:
        """Whether the plan still tells the truth about resuming and overwriting."""
        has_moved = same_checkpoint and self.checkpoint_digest != plan.checkpoint
        is_new_risk = self.may_overwrite and not plan.may_overwrite
        return self.resume is plan.resume and not (has_moved or is_new_risk)


def output_places(job: Json, settings: ResumeSettings) -> list[str]:
    """Returns the folders that a rule or a flag names, in a bucket or not."""
    places = [rule.checkpoints for rule in _rules(job, settings) if rule.checkpoints]
    launch = _launch(job)
    return places + [launch.expanded(s) for s in launch.settings if names_output(s.name)]


def names_output(name: str) -> bool:
    return bool(_OUTPUT.fullmatch(leaf(name)))


def checkpoint_folders(job: Json, settings: ResumeSettings) -> list[str]:
    places = output_places(job, settings)
    if base := str(dig(job, "jobSpec.baseOutputDirectory.outputUriPrefix") or "").rstrip("/"):
        places += [f"{base}/checkpoints", f"{base}/model"]
    folders = (folder for place in places if place and (folder := bucket_folder(place)))
    return list(dict.fromkeys(folders))[:MAX_FOLDERS]


def forecast_resume(
    job: Json,
    listed: Mapping[str, Sequence[str]],
    settings: ResumeSettings,
    resuming: Resuming | None = None,
) -> ResumeForecast:
    """`resuming` is given if the plan makes the job resume, whatever its program would do."""
    folders, resuming = checkpoint_folders(job, settings), resuming or launcher_resuming(job)
    for folder in folders:
        if name := newest_checkpoint(listed.get(folder, ())):
            if resuming:
                return _from_last_complete(folder, listed[folder], resuming.skips)
            forecast = _with_checkpoint(job, folder + name, folders, settings)
            if forecast.resume is Resume.YES and (file := _missing_file(listed[folder], name)):
                why = f"{folder}{name} has no {file} and may be incomplete (if so, delete it)"
                forecast = ResumeForecast(Resume.UNKNOWN, why, may_overwrite=True)
            return forecast._replace(checkpoint=folder + name)
    if unlisted := [folder for folder in folders if folder not in listed]:
        return ResumeForecast(Resume.UNKNOWN, f"the bot could not list {unlisted[0]}")
    if resuming and not output_places(job, settings):
        return ResumeForecast(Resume.UNKNOWN, "the job's spec does not show where it saves")
    if folders:
        return ResumeForecast(Resume.NO, f"there is no checkpoint in {folders[0]}")
    return ResumeForecast(Resume.UNKNOWN, "the job names no Cloud Storage folder for checkpoints")


def launcher_resuming(job: Json) -> Resuming | None:
    """Returns how the launcher that the job already has resumes, or None if it does not."""
    asked = next((launcher_settings(pool.program) for pool in pools(job)), None)
    return Resuming(skips=asked.skip_checkpoints) if asked and asked.resume else None


def _from_last_complete(folder: str, names: Sequence[str], skips: Sequence[str]) -> ResumeForecast:
    while name := newest_checkpoint(names):
        files = [each for each in names if each.startswith(f"{name}/")]
        # With `save_only_model`, Trainer saves too little to continue the same training.
        is_bare = f"{name}/{_TRAINER_STATE}" in files and not any(map(_OPTIMIZER.search, files))
        if not (name.rpartition("/")[2] in skips or is_bare or _missing_file(names, name)):
            return ResumeForecast(Resume.YES, f"it loads {folder}{name}", checkpoint=folder + name)
        names = [each for each in names if not f"{each}/".startswith(f"{name}/")]
    why = f"there is no complete checkpoint in {folder}"
    return ResumeForecast(Resume.NO, why, may_overwrite=True)


def has_resume_rule(job: Json, settings: ResumeSettings) -> bool:
    return any(_rules(job, settings))


def _with_checkpoint(
    job: Json, found: str, folders: list[str], settings: ResumeSettings
) -> ResumeForecast:
    launch = _launch(job)
    flag = resume_flag(launch.settings, settings.flags)
    if flag is None:
        if has_resume_rule(job, settings):
            return ResumeForecast(Resume.YES, f"medic.yaml says that this job loads {found}")
        why = f"nothing shows that the job loads {found}"
        return ResumeForecast(Resume.NO, why, may_overwrite=True)
    target = bucket_folder(launch.expanded(flag)) or ""
    follows = target.endswith("/last.ckpt/") and target.startswith(tuple(folders))
    if flag.bare or flag.value.lower() in _LATEST or target in folders or follows:
        return ResumeForecast(Resume.YES, f"{flag.name} is set and {found} exists")
    if is_off(flag):
        why = f"{flag.name} is off, although {found} exists"
        return ResumeForecast(Resume.NO, why, may_overwrite=True)
    if target.rstrip("/") == found:
        return ResumeForecast(Resume.YES, f"{flag.name} is set to {found}")
    why = f"{flag.name} is set to {flag.value}, not to {found}"
    return ResumeForecast(Resume.NO if target else Resume.UNKNOWN, why, may_overwrite=True)


def is_checkpoint(path: str) -> bool:
    name = path.rstrip("/").rpartition("/")[2]
    return name in (newest_checkpoint([name]), newest_checkpoint([f"{name}/file"]))


def names_checkpoint(edit: Edit) -> bool:
    """Whether the edit points a flag, or a pipeline's parameter, at one checkpoint."""
    value = edit.value if isinstance(edit, Put) else edit.text if isinstance(edit, Splice) else None
    text = dig(value, "runtimeValue.constant") or value
    return isinstance(text, str) and is_checkpoint(text)


def newest_checkpoint(names: Sequence[str]) -> str | None:
    found = {name[: match.end(1)] for name in names if (match := _CHECKPOINT.search(name))}
    return max(
        sorted(found), key=lambda name: list(map(int, re.findall("[0-9]+", name))), default=None
    )


def _missing_file(names: Sequence[str], newest: str) -> str | None:
    """Returns a file that only the previous checkpoint has. A job often dies while it saves."""

    def files_of(checkpoint: str | None) -> dict[str, str]:
        start = f"{checkpoint}/"
        files = (name.removeprefix(start) for name in names if name.startswith(start))
        return {re.sub("[0-9]+", "0", each): each for each in files if _STATE.search(each)}

    if not any(name.startswith(f"{newest}/") for name in names):
        return None  # It is a single file, which Cloud Storage shows only once it is whole.
    own = files_of(newest)
    stem = re.sub("[0-9]+$", "", newest)
    others = [each for each in names if each.startswith(stem) and not each.startswith(f"{newest}/")]
    whole = files_of(newest_checkpoint(others))
    if "training_args.bin" in own:  # Transformers' Trainer writes its state after the weights.
        whole[_TRAINER_STATE] = _TRAINER_STATE
    return max((file for kind, file in whole.items() if kind not in own), default=None)


def bucket_folder(place: str) -> str | None:
    match = _BUCKET_PATH.fullmatch(place)
    return f"gs://{match[1]}{(match[2] or '').rstrip('/')}/" if match else None


def _launch(job: Json) -> Launch:
    return Launch(next(iter(pools(job)), Pool(0, {})))


def _rules(job: Json, settings: ResumeSettings) -> Iterator[ResumeRule]:
    name, labels = stem(job.get("displayName") or ""), job.get("labels") or {}
    for rule in settings.rules:
        if (
            fnmatchcase(name, rule.name or "*")
            and any(fnmatchcase(pool.image, rule.image or "*") for pool in pools(job))
            and rule.labels.items() <= labels.items()
        ):
            yield rule
