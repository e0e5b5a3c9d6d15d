"""Builds the command that submits a rerun by hand. It omits the spec, which may hold secrets."""

import re
from shlex import join

from medic.model.base import Json, digest
from medic.model.changes import CreateJob
from medic.workloads.jobs import ATTEMPT_LABEL, INCIDENT_LABEL, stem

_FULL_NAME = re.compile(r"projects/[\w.:-]+/locations/[\w-]+/\w+/[\w-]+", re.ASCII)


def rerun(change: CreateJob) -> tuple[str, ...]:
    """Returns no command for a spec file that was never submitted, as there is no job to copy."""
    if not _FULL_NAME.fullmatch(change.source):
        return ()
    return (join(["medic", "export", change.source, "--plan", copy_digest(change), "--submit"]),)


def copy_digest(change: CreateJob) -> str:
    """Returns a hash that identifies the job to be submitted, whichever plan leads to it."""
    return digest(change.model_dump(mode="json", include={"source_digest", "patch"}))[:12]


def without_rerun_marks(copy: Json) -> Json:
    """Removes the bot's labels and suffix from a copy, so the bot does not track or stop it."""
    marks = (INCIDENT_LABEL, ATTEMPT_LABEL)
    labels = {key: value for key, value in copy["labels"].items() if key not in marks}
    return copy | {"displayName": stem(copy["displayName"]), "labels": labels}
