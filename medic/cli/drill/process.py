"""Runs the whole drill: shows the cost, asks for consent, sends the queries and runs the job."""

import platform
import sys
from datetime import timedelta
from importlib import metadata

from medic.app.wiring import cloud_context
from medic.cli.connect import actor, open_used_bot
from medic.cli.doctor.checks import CheckResult, Status, ok, unchecked
from medic.cli.doctor.install import Install
from medic.cli.drill.drill_run import DrillRun
from medic.cli.drill.fix_stages import how_to_act
from medic.cli.drill.job import TIME_LIMIT, DrillJob, design
from medic.cli.drill.queries import send_queries
from medic.cli.drill.queries.query import Target
from medic.cli.drill.readiness import readiness
from medic.cli.drill.report import DrillReport
from medic.cli.drill.request import DrillOptions
from medic.cli.drill.run_stages import follow
from medic.cli.drill.waiting import minutes
from medic.cli.options import DEFAULT_CONFIG
from medic.cli.project_options import require_credentials
from medic.errors import InputError
from medic.model.playbook import Mode
from medic.model.signal import Resource
from medic.slack.offers import warnings

INTERRUPTED = 130


def run(request: DrillOptions, *, read_only: bool, yes: bool, as_json: bool) -> int:
    """Returns the exit status."""
    report = DrillReport(as_json)
    try:
        if read_only:
            return _queries_only(request, report)
        return _full_drill(request, report, yes)
    except KeyboardInterrupt:
        report.add("stopped", unchecked("The drill was interrupted before its end."))
        return INTERRUPTED


def _queries_only(request: DrillOptions, report: DrillReport) -> int:
    bot = request.bot_without_store()
    place = request.place(bot.config)
    require_credentials(bot.config)
    report.add("setup", _setup(place, "Only queries are sent"))
    send_queries(Target(bot, cloud_context(bot.config, bot.clients), place), report)
    return report.conclude("Google accepted the bot's queries. No job was submitted.")


def _full_drill(request: DrillOptions, report: DrillReport, yes: bool) -> int:
    if request.config_path is None:
        raise InputError(
            "there is no medic.yaml here: give --config, or to send only the queries, "
            "--read-only with --project and --region"
        )
    bot = open_used_bot(request.config or DEFAULT_CONFIG)
    require_credentials(bot.config)
    services = cloud_context(bot.config, bot.clients)
    job = design(bot.store_ctx, services, request)
    accounts = [request.account] if request.account else []
    drill = DrillRun(
        Install(bot, request.name, accounts, request.options), services, job, actor(bot)
    )
    kind = "The bot is deployed" if drill.install.is_deployed else "The bot is `medic watch`"
    report.add("setup", _setup(job.place, kind))
    report.add("ready", ready := readiness(drill))
    if ready.status is Status.FAULT:
        report.tell("No job was submitted.")
        return report.conclude("")
    report.add("cost", ok(_what_it_does(job, drill.install)))
    if not (yes or _confirmed(report)):
        report.tell("No job was submitted.")
        return 1
    send_queries(Target(bot, services, job.place), report)
    follow(drill, report, timedelta(minutes=request.click_minutes))
    return report.conclude("Every link held.")


def _setup(place: Resource, kind: str) -> CheckResult:
    """Returns the facts that a bug report should start with."""
    versions = f"medic {metadata.version('vertex-medic')}, Python {platform.python_version()}"
    return ok(f"{kind}. The drill runs in {place.project}, {place.location} ({versions}).")


def _what_it_does(job: DrillJob, install: Install) -> str:
    _, verdict = job.fixes[0]
    then = {
        Mode.AUTO: "The bot reruns it on a larger machine, with no click.",
        Mode.APPROVE: "After a click, the bot reruns it on a larger machine.",
        Mode.WATCH: how_to_act(install.is_deployed, warnings(verdict)),
    }
    return (
        f"{job.cost} The drill submits the job {job.name} on {job.machine.name}, where it runs "
        f"out of memory. {then[verdict.mode]} Vertex stops each job after {minutes(TIME_LIMIT)}."
    )


def _confirmed(report: DrillReport) -> bool:
    # If the output goes to a file or a pipe, the person cannot see the cost they would accept.
    shown_on = sys.stderr if report.as_json else sys.stdout
    if not (sys.stdin.isatty() and shown_on.isatty()):
        raise InputError(
            "no job was submitted, because there is no terminal to ask at: give --yes, "
            "or --read-only for the queries alone"
        )
    print("\nSubmit the job? [y/N] ", end="", file=shown_on, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
