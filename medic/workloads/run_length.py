"""Estimates how long a rerun will take.

An estimate that is too low gets the rerun stopped, so an uncertain one is not used.
"""

import re
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import NamedTuple

from medic.model.base import Json, dig
from medic.model.evidence import Evidence
from medic.model.plan import Plan, Resume, span
from medic.model.progress import Progress
from medic.model.record import KnownFix
from medic.model.run import Run
from medic.workloads.checkpoints import ResumeForecast, launcher_resuming
from medic.workloads.cmdline.totals import (
    gpus_of,
    is_off,
    resume_flag,
    samples_per_step,
    settings_of,
)
from medic.workloads.families import base_name, family_of, work_digest
from medic.workloads.jobs import has_rerun_label, hours_run

START_HOURS = 0.25
"""A run that ends sooner may not have begun its work."""
FEWEST_ROWS = 0.05
"""The share of a batch prediction's rows that must be done to estimate its length from them."""

_SAVED_AT = {
    "step": re.compile(r"(?:checkpoint|ckpt|step|iter)[-_=]?([0-9]{1,12})|^([0-9]{1,12})$"),
    "epoch": re.compile(r"epoch[-_=]?([0-9]{1,12})"),
}


class Length(NamedTuple):
    basis: str
    hours: float | None = None
    at_least: float | None = None
    warning: str = ""
    """A warning if the job's own timeout would stop it before it finishes."""


@dataclass(frozen=True)
class Rerun:
    draft: Plan
    job: Json
    """The job that would be submitted."""
    evidence: Evidence
    forecast: ResumeForecast

    @property
    def failed(self) -> Json:
        return self.evidence.resource or {}

    @property
    def resumes(self) -> bool:
        return self.forecast.resume is Resume.YES

    @property
    def longest(self) -> float:
        """The most hours for which this work has run without finishing."""
        earlier = (each.plan.hours_done for each in self.evidence.tried)
        return max(hours_done(self.evidence), self.draft.hours_at_least or 0, *earlier)


def expected_length(rerun: Rerun, progress: Progress | None, known_fix: KnownFix | None) -> Length:
    if rerun.draft.hours:
        basis = rerun.draft.hours_basis or "The estimate comes from the playbook."
        return Length(basis, rerun.draft.hours)
    found = (
        (progress and _by_progress(rerun, progress))
        or _by_rows(rerun)
        or _by_last_rerun(rerun)
        or _by_successes(rerun, known_fix)
    )
    return _within_limit(rerun, _on_fewer_gpus(rerun, found)) if found else _not_known(rerun)


def hours_done(evidence: Evidence, progress: Progress | None = None) -> float:
    """Returns the hours of work that are done, including those of resumed earlier attempts.

    If the job resumed a run from before the incident, only its step count shows that run's work.
    """
    hours = hours_run(evidence.resource or {}) or 0
    last = evidence.tried[-1].plan if evidence.tried else None
    hours += last.hours_done if last and last.resume is Resume.YES else 0
    by_steps = progress.reached * progress.hours_each if progress and progress.unit == "step" else 0
    return round(max(hours, by_steps), 4)


def _by_progress(rerun: Rerun, progress: Progress) -> Length:
    unit, ran = progress.unit, hours_run(rerun.failed)
    reached = f"at step {progress.reached:,.0f}" if unit == "step" else _epoch(progress.reached)
    seen = f"The job's log ends {reached} of {progress.total:,.10g}"
    seen += f" after {span(ran)}" if ran else ""
    if start := _saved_at(rerun, progress):
        basis = f"{seen}, and the rerun resumes from {unit} {start:,.0f}."
        return Length(basis, progress.hours_from(start))
    return Length(f"{seen}. The estimate is for a whole run.", progress.hours_from(0))


def _epoch(reached: float) -> str:
    return f"in epoch {int(reached):,}" if reached >= 1 else "in the first epoch"


def _saved_at(rerun: Rerun, progress: Progress) -> float:
    """Returns the step or epoch to resume from, or 0 if the checkpoint's name does not show it."""
    name = (rerun.forecast.checkpoint or "").rpartition("/")[2]
    if not (rerun.resumes and (found := _SAVED_AT[progress.unit].search(name))):
        return 0
    if progress.unit == "step" and samples_per_step(rerun.job) != samples_per_step(rerun.failed):
        return 0
    return 0 if is_beyond(progress, name) else min(int(found[1] or found[2]), progress.reached)


def is_beyond(progress: Progress, checkpoint: str) -> bool:
    """Returns whether a checkpoint's number is too high for it to be from this run's steps."""
    found = _SAVED_AT[progress.unit].search(checkpoint.rpartition("/")[2])
    # The last steps before a save may not be in the log.
    most = min(1.1 * progress.reached, progress.total)
    return bool(found and int(found[1] or found[2]) > most)


def _by_rows(rerun: Rerun) -> Length | None:
    """Estimates from a batch prediction's successful rows only, as a row can fail in no time."""
    done, failed, left = (
        int(str(dig(rerun.failed, f"completionStats.{name}Count") or 0))
        for name in ("successful", "failed", "incomplete")
    )
    rows, ran = done + failed + left, hours_run(rerun.failed)
    # Vertex AI gives -1 where it does not know how many are left.
    if not (ran and left > 0 and done >= FEWEST_ROWS * rows):
        return None
    basis = f"The job predicted {done:,} of {rows:,} rows in {span(ran)}."
    return Length(basis, ran * rows / done)


def _by_last_rerun(rerun: Rerun) -> Length | None:
    """Reuses the last rerun's estimate, if that rerun failed before it showed any progress."""
    last = rerun.evidence.tried[-1].plan if rerun.evidence.tried else None
    if not (last and last.hours and last.hours_basis):
        return None
    is_more_work = last.resume is Resume.YES and not rerun.resumes
    if is_more_work or (hours_run(rerun.failed) or 0) >= min(last.hours, START_HOURS):
        return None
    return Length("The estimate is that of the last rerun, which failed early.", last.hours)


def _by_successes(rerun: Rerun, known_fix: KnownFix | None) -> Length | None:
    """Uses the longest successful run of the same work, unless the failed run took longer."""
    # It is slow to read a command line, so that is done only for a job that may match.
    same = cache(lambda: {work_digest(rerun.failed), work_digest(rerun.job)})
    if known_fix and known_fix.hours and known_fix.work in same():
        hours = known_fix.hours
    else:
        family, name = cache(lambda: family_of(rerun.failed)), base_name(rerun.failed)
        named = (each for each in rerun.evidence.list_succeeded() if base_name(each) == name)
        related = (each for each in named if family_of(each) == family())
        alike = (each for each in related if work_digest(each) in same())
        whole = (each for each in alike if not _may_have_resumed(each))
        hours = max((hours_run(each) or 0 for each in whole), default=0)
    if hours <= rerun.longest:
        return None
    return Length(f"An earlier run of the same job succeeded in {span(hours)}.", hours)


def _may_have_resumed(job: Json) -> bool:
    flag = resume_flag(settings_of(job))
    is_asked = bool(flag and not is_off(flag)) or launcher_resuming(job) is not None
    return has_rerun_label(job) or is_asked


def _on_fewer_gpus(rerun: Rerun, length: Length) -> Length:
    before, after = gpus_of(rerun.failed), gpus_of(rerun.job)
    if not (length.hours and 0 < after < before):
        return length
    basis = f"{length.basis} The rerun has fewer GPUs, so more time is expected."
    return Length(basis, length.hours * before / after)


def _within_limit(rerun: Rerun, length: Length) -> Length:
    timeout, hours = Run.of(rerun.job).timeout, round(length.hours or 0, 4)
    if not timeout or hours <= (limit := timeout / timedelta(hours=1)):
        return Length(length.basis, hours)
    late = f"The rerun needs about {span(hours)}, but its timeout stops it after {span(limit)}."
    return Length(length.basis, limit, warning=late)


def _not_known(rerun: Rerun) -> Length:
    if rerun.resumes or rerun.longest < START_HOURS:
        why = "how much of the work is left" if rerun.resumes else "how much work the job has to do"
        return Length(f"The rerun's length is not known, because nothing shows {why}.")
    when = "" if rerun.forecast.resume is Resume.NO else " if it starts from the beginning"
    return Length(
        f"The rerun will take at least {span(rerun.longest)}{when}, because the job did not "
        "finish in that time.",
        at_least=rerun.longest,
    )
