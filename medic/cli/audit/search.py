"""Selects audit records by time, resource and person."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import lru_cache
from itertools import chain, islice

from medic.app.wiring import Bot
from medic.cli.connect import find_incident
from medic.engine.commands.lookup.errors import NoIncidentError
from medic.engine.commands.lookup.finder import KEY, reference
from medic.engine.commands.lookup.links import PastedLink
from medic.engine.commands.lookup.matching import Fit, resources_of
from medic.engine.commands.lookup.names import TypedName
from medic.engine.decide.authority import is_same_person
from medic.model.audit import AuditRecord
from medic.model.config import Config
from medic.model.controls import Controls
from medic.model.incident import Incident
from medic.store import queries
from medic.store.base import Store

_ID_WITH_ITS_DASH = re.compile(r"[0-9a-f]{16}-[0-9]*")
Filter = Callable[[AuditRecord], bool]


def find_records(
    bot: Bot,
    incident: str | None,
    within: tuple[datetime | None, datetime | None],
    resource: str | None,
    actor: str | None,
    limit: int | None,
) -> Iterator[AuditRecord]:
    """Returns the matching records, oldest first. With a limit, it keeps the newest."""
    store, (since, until) = bot.store, within
    filters: list[Filter] = []
    if actor is not None:
        filters.append(_actor_filter(bot.config, actor))
    typed = reference(resource) if resource else None

    if incident is not None:
        found = _chain(store, chain_id(store, incident))
        filters.append(lambda record: (since or record.at) <= record.at <= (until or record.at))
        found = reversed(list(found)) if limit else found
    else:
        query = queries.AUDIT if limit else queries.AUDIT_OLDEST_FIRST.in_bulk
        found = store.query(AuditRecord, query, within=within)
    kept: Iterator[AuditRecord] = (e for e in found if all(matches(e) for matches in filters))
    if resource is not None:
        kept = _of_resource(bot, kept, resource, typed)
    return reversed(list(islice(kept, limit))) if limit else kept


def chain_id(store: Store, text: str) -> str:
    """A whole id is not looked up, because a trail can outlast its incident's record."""
    if text == Controls().id or _ID_WITH_ITS_DASH.fullmatch(text):
        return text
    has_trail = KEY.fullmatch(text) and any(store.query(AuditRecord, queries.CHAIN, text))
    return text if has_trail else find_incident(store, text).id


def deciders(record: AuditRecord) -> list[str]:
    named = record.detail.get("decided_by")
    return [str(each) for each in named] if isinstance(named, list) else []


def _chain(store: Store, id: str) -> Iterator[AuditRecord]:
    records = store.query(AuditRecord, queries.CHAIN, id)
    if first := next(records, None):
        return chain([first], records)
    raise NoIncidentError(id)


def _actor_filter(config: Config, person: str) -> Filter:
    account = person.removeprefix("slack:").removeprefix("google:")
    member = config.member(account) or account.upper()
    identities = (f"slack:{member}", f"google:{account}", f"local:{person.removeprefix('local:')}")

    @lru_cache(maxsize=1000)
    def is_them(actor: str) -> bool:
        return actor == person or any(is_same_person(config, actor, each) for each in identities)

    return lambda record: any(map(is_them, (record.actor, *deciders(record))))


def _of_resource(
    bot: Bot, records: Iterator[AuditRecord], name: str, typed: TypedName | PastedLink | None
) -> Iterator[AuditRecord]:
    """It also reads the incident: early records lack a job's region, and none names a rerun."""
    parts, wanted = name.split("/"), {name}
    # The API names a project by its number, and the trail by its id.
    if len(parts) > 2 and parts[1].isdecimal():
        projects = (each.id for each in bot.config.projects if each.number in (parts[1], None))
        wanted |= {"/".join([parts[0], id, *parts[2:]]) for id in projects}

    def is_named(full_name: str) -> bool:
        return bool(full_name and wanted & {full_name, full_name.rpartition("/")[2]})

    def is_its(incident: Incident) -> bool:
        match = typed and typed.match(incident)
        return bool(match and (match.fit < Fit.PARTIAL or "…" in name)) or any(
            is_named(str(each)) for each in resources_of(incident)
        )

    seen, its = set[str](), set[str]()
    while some := list(islice(records, bot.store.page_size)):
        new = {each.chain for each in some if not is_named(each.resource)} - seen
        seen |= new
        its |= {id for id, each in bot.store.get_many(Incident, new).items() if is_its(each)}
        yield from (each for each in some if is_named(each.resource) or each.chain in its)
