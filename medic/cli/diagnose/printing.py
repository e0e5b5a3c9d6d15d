"""Prints the result of `medic diagnose`."""

from medic.cli.opinions import answer_json, answer_rows
from medic.cli.output import print_heading, print_json, print_labelled
from medic.cli.plans import advice_lines, place_and_changes, place_and_changes_json
from medic.diagnosis.advice import title
from medic.model.base import Json
from medic.model.config import Config
from medic.model.diagnosis import Diagnosis
from medic.model.masking import printable
from medic.model.opinion import Answer
from medic.model.plan import Plan

_PUBLIC = {"cause", "confidence", "evidence", "advice", "replica", "pools", "task"}


def print_finding(
    name: str,
    diagnosis: Diagnosis,
    plans: list[Plan],
    job: Json,
    config: Config,
    as_json: bool,
    answer: Answer | None = None,
    *,
    listed: bool = False,
) -> None:
    """`listed` is true if the file also has other resources."""
    if plans:
        from medic.cli.diagnose.offers import offer_rows, offers_json
    if as_json:
        found = diagnosis.model_dump(mode="json", include=_PUBLIC)
        found |= place_and_changes_json(diagnosis)
        found |= answer_json(answer) if answer else {}
        offers = offers_json(diagnosis, plans, job, config) if plans else []
        print_json({"file": name, "resource": job.get("name"), **found, "plans": offers})
    else:
        which = (job.get("name") or "").rpartition("/")[2] or job.get("displayName") or ""
        rows = offer_rows(diagnosis, plans, job, config) if plans else []
        _print(f"{name}, {which}" if listed else name, diagnosis, rows)
        if answer:
            print()
            print_labelled(answer_rows(answer))


def _print(name: str, diagnosis: Diagnosis, plan_rows: list[tuple[str, object]]) -> None:
    rows: list[tuple[str, object]] = [("Evidence", line) for line in diagnosis.evidence]
    rows += place_and_changes(diagnosis)
    if diagnosis.replica:
        rows.append(("Replica", diagnosis.replica))
    rows += plan_rows
    rows += [("Advice", line) for line in advice_lines(diagnosis)]
    finding = f"{title(diagnosis.cause)} ({diagnosis.cause}, {diagnosis.confidence} confidence)"
    print_heading(f"{printable(name)}: {finding}")
    print_labelled(rows)
