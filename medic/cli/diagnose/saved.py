"""Diagnoses saved files. `medic diagnose` and `medic score` share this, so they always agree."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from medic.cli.diagnose.caveats import SavedLog, with_caveats
from medic.cli.diagnose.own_series import own_series, workload_of
from medic.cli.logfiles.entries import Warn
from medic.cli.logfiles.read import read_log
from medic.cli.output import print_error
from medic.diagnosis import rules
from medic.diagnosis.advice.fitting import fitted
from medic.diagnosis.starts import with_true_start
from medic.errors import InputError
from medic.model.base import Json
from medic.model.config import Config
from medic.model.diagnosis import Diagnosis
from medic.model.evidence import Evidence, LogLine, Series
from medic.model.kinds import Workload
from medic.model.plan import Plan
from medic.model.playbook import Playbook


def diagnose_saved(
    known: Evidence,
    log: SavedLog | None,
    settings: Config,
    playbooks: Sequence[Playbook[Any]],
    has_metrics: bool = False,
) -> tuple[Diagnosis, list[Plan]]:
    """`known` is all the evidence but the log. Call this inside `masking_secrets`."""
    evidence = with_true_start(replace(known, log=log or ()))
    diagnosis = rules.diagnose(evidence, settings.signatures)
    if log and diagnosis.cause.is_judgement:
        evidence = replace(evidence, log=log.tail())
    if evidence.resource is None:
        return with_caveats(fitted(diagnosis, evidence), [], evidence, log, has_metrics)
    from medic.engine.decide.planning import plan

    diagnosis, plans = plan(playbooks, diagnosis, evidence, settings)
    return with_caveats(diagnosis, plans, evidence, log, has_metrics)


def evidence_of(
    document: Json | None,
    workload: Workload | None,
    replies: Mapping[Path, tuple[list[Series], bool]],
    settings: Config,
) -> Evidence:
    series = [each for found, _ in replies.values() for each in found]
    workload = workload or workload_of(series) or Workload.TRAINING
    own, doubt = own_series(series, workload, document or {})
    return Evidence(
        workload=workload,
        resource=document,
        metrics=own,
        has_empty_reply=any(not found for found, _ in replies.values()),
        catalogue=settings.catalogue,
        thresholds=settings.thresholds,
        # This uses all the series, so that it shows when one resource has stopped reporting.
        now=max((each.points[-1].at for each in series if each.points), default=None),
        gaps=[f"{path} is one page of several." for path, (_, more) in replies.items() if more],
        doubts=[doubt] if doubt else [],
    )


def saved_log(name: str, stream: BinaryIO | None = None) -> SavedLog:
    """Without a `stream`, `name` is a path, or `-` for stdin."""
    return SavedLog(partial(_lines, name, stream or (sys.stdin.buffer if name == "-" else None)))


def _lines(name: str, stream: BinaryIO | None, note: Warn) -> Iterator[LogLine]:
    def warn(warning: str) -> None:
        print_error(f"{name}: {warning}")
        note(warning)

    try:
        if stream:
            yield from read_log(stream, warn)
        else:
            with Path(name).open("rb") as file:
                yield from read_log(file, warn)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from error
