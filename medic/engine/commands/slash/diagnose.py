"""`/medic diagnose`. It is slow, so it is done apart from clicks and commands, as a due record."""

import logging
from contextlib import suppress
from datetime import timedelta
from functools import partial

from medic.engine.approve.controls import RepeatError
from medic.engine.commands.inspection import inspect_job
from medic.engine.commands.slash.request import Call
from medic.engine.context import SOON, Context
from medic.engine.decide import authority
from medic.engine.decide.planning import plan, shown_job
from medic.engine.decide.redaction import Censor, discreet_diagnosis
from medic.engine.gather.log_quota import AllowanceSpentError, draw_pages, reserve
from medic.engine.gather.quota import quota_check_with_refusals
from medic.engine.ledger import LEASE
from medic.errors import InputError, PermanentError, TemporaryError
from medic.model.config import Config
from medic.model.masking import mask
from medic.model.masking.known import fit_to_log, masking_secrets
from medic.model.references import Reference, checked_resource, parse_reference
from medic.model.signal import Kind, Resource
from medic.model.slash_command import Errand
from medic.slack import command_text
from medic.slack.answers import draw_diagnosis
from medic.slack.card import Drawing
from medic.store.base import ConflictError

TRIES = 3
PATIENCE = timedelta(minutes=10)
ANSWERABLE_FOR = timedelta(minutes=30)
"""The life of a `response_url`."""

logger = logging.getLogger(__name__)


def order(call: Call) -> None:
    """It reads any job's log with the bot's rights, which not every member has."""
    call.require(authority.is_any_approver)
    ctx, job = call.ctx, _watched(call.ctx.config, _reference(call.text))
    errand = call.errand.but(job=job, response_url=call.command.response_url, due_at=ctx.clock())
    try:
        ctx.store.commit(errand)
    except ConflictError:
        raise RepeatError from None
    logger.info("%s has asked for a diagnosis of %s", call.person.actor, job)
    call.whisper(f"Looking at {job.kind.noun} {job.id} in {job.project}. The answer will follow.")


@masking_secrets()
def run_errand(ctx: Context, id: str) -> None:
    errand = ctx.store.get(Errand, id)
    if errand is None or not ctx.is_due(errand.due_at):
        return
    with suppress(ConflictError):  # Another worker has it.
        # Counted first, so that a log that kills its worker is given up too.
        errand = ctx.store.commit(errand.but(tries=errand.tries + 1, due_at=ctx.clock() + LEASE))
        ctx.store.commit(_try(ctx, errand))


def _try(ctx: Context, errand: Errand) -> Errand:
    again, is_late = errand.but(due_at=ctx.clock() + SOON), ctx.clock() - errand.at >= PATIENCE
    reply: str | Drawing = "No diagnosis: every try was cut short. The function's log may say why."
    try:
        if errand.tries <= TRIES:
            reply = _diagnosis(ctx, errand)
    except AllowanceSpentError as spent:
        if not is_late:
            return again.but(tries=errand.tries - 1, log_pages=spent.pages)
        reply = "No diagnosis: the bot's share of the project's log reads is used up. Ask later."
    except (TemporaryError, PermanentError) as error:
        if isinstance(error, TemporaryError) and errand.tries < TRIES and not is_late:
            return again
        reply = f"No diagnosis: {mask(str(error), 600)}"
    except Exception as bug:
        logger.error("cannot diagnose %s", errand.job, exc_info=fit_to_log(bug))
        reply = "No diagnosis: a bug stopped it. The function's log has more."
    try:
        ctx.slack.answer(errand.response_url, reply)
    except (TemporaryError, PermanentError) as error:
        logger.warning("could not answer about %s: %s", errand.job, error)
        if isinstance(error, TemporaryError) and ctx.clock() - errand.at < ANSWERABLE_FOR:
            return errand.but(tries=errand.tries - 1)
    return errand.but(response_url="", due_at=None)


def _diagnosis(ctx: Context, errand: Errand) -> Drawing:
    assert errand.job, "only a diagnose is ever due"
    project = errand.job.project
    job, diagnosis, evidence = inspect_job(
        ctx,
        errand.job,
        reserve=partial(reserve, ctx),
        before_page=partial(draw_pages, ctx, project, errand.log_pages),
    )
    quota = quota_check_with_refusals(ctx, job)
    planned, plans = plan(ctx.playbooks, diagnosis, evidence, ctx.config, quota=quota)
    if ctx.config.withholds(project):
        planned = discreet_diagnosis(diagnosis, evidence)
        plans = list(map(Censor(shown_job(evidence)).plan, plans))
    name = mask((evidence.resource or {}).get("displayName", "")) or job.id
    return draw_diagnosis(job, name, planned.but(gaps=(*planned.gaps, *evidence.doubts)), plans)


def _reference(text: str) -> Reference:
    words, given, named = command_text.words(text), {}, []
    while words:
        if option := command_text.take_option(words, ("project", "region", "job")):
            given[option[0]] = option[1]
        else:
            named.append(words.pop(0))
    if named[1:] and named[0].lower() in ("job", "pipeline"):
        del named[0]
    if not (name := given.get("job") or " ".join(named).strip("*_<>.,?!")):
        raise InputError("say which job: its id, its full name or its console link")
    found = parse_reference(name if "/" in name else name.lower())
    project = found.project or ""
    if not project or project.isdecimal():
        project = given.get("project", project)
    return found._replace(
        project=project.lower(),
        region=(found.region or given.get("region", "")).lower(),
    )


def _watched(config: Config, reference: Reference) -> Resource:
    kind, id, name, region = reference
    if name and name.isdecimal() and not config.project(name):
        # Vertex names a project by its number, which the config need not have.
        unnumbered = [each.id for each in config.projects if not each.number]
        if len(unnumbered) == 1 and kind is not Kind.PIPELINE:  # Whose id a person chooses.
            name = unnumbered[0]
        elif unnumbered:
            raise InputError(f"medic.yaml does not say which project is {name}: add project:ID")
    if not name and len(config.projects) != 1:
        raise InputError("a job's id does not say whose it is: add project:ID, or give its link")
    project = config.project(name) if name else config.projects[0]
    if project is None:
        raise InputError(f"the bot does not watch project {name}")
    if region and region not in project.regions:
        raise InputError(f"the bot does not watch {region} in project {project.id}")
    return checked_resource(kind, project.id, id, region or None)
