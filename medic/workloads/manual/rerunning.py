"""A rerun that a person submits. Its spec may hold secrets, so the command only names it."""

import re
from shlex import join

from medic.model.base import Json, digest
from medic.model.changes import CreateJob
from medic.workloads.jobs import ATTEMPT_LABEL, INCIDENT_LABEL, stem

_FULL_NAME = re.compile(r"projects/[\w.:-]+/locations/[\w-]+/\w+/[\w-]+", re.ASCII)


def rerun(change: CreateJob) -> tuple[str, ...]:
    """Nothing for a spec in a file that was never submitted, as there is no job to copy."""
    if not _FULL_NAME.fullmatch(change.source):
        return ()
    return (join(["medic", "export", change.source, "--plan", copy_digest(change), "--submit"]),)


def copy_digest(change: CreateJob) -> str:
    """Stands for the job that would be submitted, whichever plan leads to it."""
    return digest(change.model_dump(mode="json", include={"source_digest", "patch"}))[:12]


def as_own(copy: Json) -> Json:
    """The bot's copy without its marks, so that the bot neither follows nor stops it."""
    marks = (INCIDENT_LABEL, ATTEMPT_LABEL)
    labels = {key: value for key, value in copy["labels"].items() if key not in marks}
    return copy | {"displayName": stem(copy["displayName"]), "labels": labels}
