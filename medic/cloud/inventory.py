"""Lists a region's resources a page at a time, so that a caller can stop and continue later."""

import re
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from medic.cloud.calls import ONCE, reads, rest_json
from medic.cloud.clients import Clients
from medic.cloud.filters import Condition, forms, meets
from medic.cloud.methods import GUARDS, api_of
from medic.errors import PermanentError
from medic.model.base import Json
from medic.model.kinds import Kind
from medic.model.signal import Resource

PAGE_SIZE = 100
MOST_FOUND = 2000
_FALLBACK_PREFIX = "plainer "
"""The prefix of a page token from the fallback filter. A token works only with its own filter."""
_API_OFF = re.compile(r"has not been used in project (\S+) before or it is disabled")
LIST_LAG = timedelta(minutes=10)
"""How long a new job may take to show in a list."""


class Page(NamedTuple):
    items: list[Json]
    token: str
    """The token of the next page. A page may be empty and still not be the last."""
    unreachable: tuple[str, ...] = ()
    """The zones that did not answer."""
    calls: int = 1


class Inventory:
    def __init__(self, clients: Clients) -> None:
        self._clients = clients

    def page(
        self,
        kind: Kind,
        project: str,
        region: str,
        token: str = "",
        conditions: Sequence[Condition] = (),
        fields: Sequence[str] = (),
        *,
        fall_back: bool = True,
    ) -> Page:
        """Returns a page of the resources that meet all conditions, with at least `fields`."""
        from google.api_core.exceptions import BadRequest, InternalServerError, MethodNotImplemented

        choices, (service, name) = forms(conditions, fields), api_of(kind)
        method = getattr(self._clients.vertex(service, region), f"list_{name}s")

        def ask(*, is_plainer: bool) -> Page:
            list_filter, mask = choices[-1 if is_plainer else 0]
            request = {
                "parent": f"projects/{project}/locations/{region}",
                "filter": list_filter,
                "page_size": PAGE_SIZE,
                "page_token": token.removeprefix(_FALLBACK_PREFIX),
                **({"read_mask": {"paths": mask}} if mask else {}),
            }
            reply = method(request, **ONCE)
            items, next_token = map(rest_json, getattr(reply, f"{name}s")), reply.next_page_token
            kept = [each for each in items if meets(each, conditions)]
            prefix = _FALLBACK_PREFIX if next_token and is_plainer else ""
            return Page(kept, prefix + next_token, calls=2 if is_plainer and not token else 1)

        @GUARDS[kind, "list"]
        def read() -> Page:
            try:
                return ask(is_plainer=token.startswith(_FALLBACK_PREFIX))
            # Google does not document which error Vertex AI returns for an unsupported filter.
            except (BadRequest, InternalServerError, MethodNotImplemented):
                if token or len(choices) == 1 or not fall_back:
                    raise
                return ask(is_plainer=True)

        return read()

    def search(self, kind: Kind, beside: Resource, *conditions: Condition) -> list[Json]:
        """Returns all resources that meet the conditions in `beside`'s project and region."""
        found: list[Json] = []
        token, region = "", str(beside.location)
        while True:
            items, token, *_ = self.page(kind, beside.project, region, token, conditions)
            found += items
            if not token or len(found) >= MOST_FOUND:
                return found[:MOST_FOUND]

    def notebooks(self, project: str, region: str, token: str) -> Page:
        """Returns a page of the region's notebooks. A project with the API disabled has none."""
        try:
            return self._notebooks(project, region, token)
        except PermanentError as error:
            # The error may be about the caller's quota project, and not about this one.
            off = _API_OFF.search(str(error))
            if off and self._is_same_project(project, region, off[1]):
                return Page([], "")
            raise

    @reads("notebooks.instances.list")
    def _notebooks(self, project: str, region: str, token: str) -> Page:
        # The API lists one zone or all of them, and the bot does not know a region's zones.
        parent = f"projects/{project}/locations/-"
        request = {"parent": parent, "page_size": PAGE_SIZE, "page_token": token}
        reply = self._clients.notebooks().list_instances(request, **ONCE)
        here = f"{region}-"
        zones = (each.rpartition("/")[2] for each in reply.unreachable)
        return Page(
            [rest_json(each) for each in reply.instances if f"/locations/{here}" in each.name],
            reply.next_page_token,
            tuple(zone for zone in zones if zone == region or zone.startswith(here)),
        )

    def _is_same_project(self, project: str, region: str, name: str) -> bool:
        """Returns whether `name` is the project's id or number. Resource names show the number."""
        if not name.isdecimal():
            return name == project
        for kind in (Kind.JOB, Kind.ENDPOINT, Kind.BATCH):
            page = self.page(kind, project, region)
            while page.token and not page.items:
                page = self.page(kind, project, region, page.token)
            if page.items:
                return bool(page.items[0]["name"].startswith(f"projects/{name}/"))
        return False
