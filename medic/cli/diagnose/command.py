"""`medic diagnose` prints the bot's diagnosis and plans, for saved files or a live job."""

import atexit
import gc
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Annotated

import typer

from medic.cli.diagnose.printing import print_finding
from medic.cli.diagnose.saved import diagnose_saved, evidence_of, saved_log
from medic.cli.options import AsJson, config_or_defaults
from medic.cli.output import print_error
from medic.errors import InputError
from medic.model.kinds import Workload
from medic.model.masking.known import masking_secrets


def diagnose(
    logs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="LOG", help="Saved logs, or - for stdin. Each is diagnosed separately."
        ),
    ] = None,
    resource: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="What `gcloud ... describe` or `list` printed."),
    ] = None,
    metrics: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A timeSeries.list reply. May be repeated."),
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(metavar="LOG", help="The log of a run that succeeded, to compare with."),
    ] = None,
    baseline_resource: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="What `gcloud ... describe` printed for that run."),
    ] = None,
    workload: Annotated[
        Workload | None,
        typer.Option(help="By default, the kind of the resource, or else guessed from the log."),
    ] = None,
    job: Annotated[
        str | None,
        typer.Option(
            metavar="ID_OR_URL", help="A live job or pipeline run, or a name from its card."
        ),
    ] = None,
    project: Annotated[str | None, typer.Option(help="The project of --job.")] = None,
    region: Annotated[str | None, typer.Option(help="The region of --job.")] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A medic.yaml with your settings.")
    ] = None,
    opinion: Annotated[
        bool, typer.Option("--opinion", help="Also send the masked log to the config's model.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Find the cause and the fixes, from saved files or a live job. Changes nothing."""
    if job is not None and (
        logs or resource or metrics or workload or baseline or baseline_resource
    ):
        raise InputError("--job reads everything from Google: give it no files and no --workload")
    if job is None and (project or region):
        raise InputError("--project and --region need --job")
    if job is None and not (logs or resource or metrics):
        raise InputError(
            "nothing to diagnose: give a log (- for stdin), --resource, --metrics or --job"
        )
    if baseline == "-" and "-" in (logs or ()):
        raise InputError("only one log can come from stdin: give the other as a file")
    if baseline == "":
        raise InputError("--baseline is empty: give the log of a run that succeeded")
    if job is None:
        # Python's last garbage collection is slow, and there is no store that it would close.
        atexit.register(gc.freeze)
    else:
        from medic.cli.diagnose.live_job import job_on_a_card

        job, config = job_on_a_card(job, project, region, config)
    settings, playbooks = config_or_defaults(config), []
    if resource or job is not None:  # A log or metrics alone have no plans.
        from medic.app.playbook_registry import configured_playbooks

        playbooks = configured_playbooks(settings)
    if resource or metrics:
        from medic.cli.diagnose.saved_files import read_metrics, read_resources
    if opinion:
        from medic.cli.diagnose.opinion import SavedCase, opinion_on_job
    if job is not None:
        from medic.cli.diagnose.live_job import read_job
        from medic.engine.decide.planning import plan

        with masking_secrets():
            found, diagnosis, evidence, quota = read_job(job, project, region, settings)
            diagnosis, plans = plan(playbooks, diagnosis, evidence, settings, quota=quota)
            diagnosis = diagnosis.but(advice=(*diagnosis.gaps, *diagnosis.advice))
            answer = opinion_on_job(settings, found, diagnosis, evidence) if opinion else None
            described = evidence.resource or {}
            print_finding(str(found), diagnosis, plans, described, settings, as_json, answer)
        raise typer.Exit(2 if diagnosis.gaps or (answer and answer.has_failed) else 0)

    resources, is_incomplete = read_resources(resource) if resource else ([(None, None)], False)
    if logs and resources[1:]:
        raise InputError(
            f"{resource} lists {len(resources)} resources, and a log is about one: "
            "save that one with `gcloud ... describe`"
        )
    for _, detected in resources:
        if workload and detected and workload is not detected:
            raise InputError(
                f"the workload of {resource} is {detected}: drop --workload {workload}"
            )
    replies = {path: read_metrics(path) for path in metrics or []}
    known = [evidence_of(each, kind or workload, replies, settings) for each, kind in resources]
    is_bare = not (workload or resource or metrics)
    good = None
    if baseline or baseline_resource:
        from medic.cli.diagnose.saved_baseline import SavedBaseline

        good = SavedBaseline(
            baseline, baseline_resource, None if is_bare else known[0].workload, settings
        )
    for shared, log in product(known, logs or [""]):
        lines = saved_log(log) if logs else None
        shared = replace(shared, baseline=good.beside(shared, bool(logs))) if good else shared
        with masking_secrets(shared.resource):
            try:
                given = replace(shared, workload=lines.workload()) if lines and is_bare else shared
                case = SavedCase(settings, given, lines) if opinion else None
                diagnosis, plans = diagnose_saved(given, lines, settings, playbooks, bool(metrics))
                answer = case.answer(diagnosis) if case else None
            except InputError as error:
                print_error(f"{log}: {error}")
                is_incomplete = True
                continue
            is_incomplete |= bool(diagnosis.gaps or (answer and answer.has_failed))
            name = log or str(resource or (metrics or [])[0])
            described, is_listed = shared.resource or {}, len(known) > 1
            print_finding(
                name, diagnosis, plans, described, settings, as_json, answer, listed=is_listed
            )
    raise typer.Exit(2 if is_incomplete else 0)
