"""What there is in one region, a page at a time, so that a long list can be put down midway."""

import re
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from medic.cloud.calls import ONCE, reads, rest_json
from medic.cloud.clients import Clients
from medic.cloud.filters import Condition, forms, meets
from medic.errors import PermanentError
from medic.model.base import Json
from medic.model.signal import COLLECTIONS, Kind, Resource

PAGE_SIZE = 100
MOST_FOUND = 2000
_PLAINER = "plainer "
"""Marks the token of a list that went on with its plainer filter. A token suits only one filter."""
_API_OFF = re.compile(r"has not been used in project (\S+) before or it is disabled")

_FIELDS = {
    Kind.JOB: "custom_jobs",
    Kind.BATCH: "batch_prediction_jobs",
    Kind.TUNING: "hyperparameter_tuning_jobs",
    Kind.PIPELINE: "pipeline_jobs",
    Kind.TRAINING_PIPELINE: "training_pipelines",
    Kind.ENDPOINT: "endpoints",
}
_LISTING = {kind: reads(f"aiplatform.{COLLECTIONS[kind]}.list") for kind in _FIELDS}
LIST_LAG = timedelta(minutes=10)
"""How long a new job may take to show in a list."""


class Page(NamedTuple):
    items: list[Json]
    token: str
    """Of the next page. A page may be empty and still not be the last."""
    unreachable: tuple[str, ...] = ()
    """The zones that did not answer."""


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
        """Those that meet all the conditions. Each has at least the fields that are named."""
        from google.api_core.exceptions import BadRequest, InternalServerError, MethodNotImplemented

        if kind is Kind.NOTEBOOK:
            try:
                return self._notebooks(project, region, token)
            except PermanentError as error:
                # With its API off, a project has no Workbench. But Google may mean the caller's
                # quota project, and then this one may have notebooks that could not be read.
                if (off := _API_OFF.search(str(error))) and self._is_named(project, region, off[1]):
                    return Page([], "")
                raise
        choices = forms(conditions, fields)
        method = getattr(self._client(kind, region), f"list_{_FIELDS[kind]}")

        def ask(*, is_plainer: bool) -> Page:
            wanted, mask = choices[-1 if is_plainer else 0]
            request = {
                "parent": f"projects/{project}/locations/{region}",
                "filter": wanted,
                "page_size": PAGE_SIZE,
                "page_token": token.removeprefix(_PLAINER),
                **({"read_mask": {"paths": mask}} if mask else {}),
            }
            reply = method(request, **ONCE)
            items, following = map(rest_json, getattr(reply, _FIELDS[kind])), reply.next_page_token
            kept = [each for each in items if meets(each, conditions)]
            return Page(kept, _PLAINER + following if following and is_plainer else following)

        @_LISTING[kind]
        def read() -> Page:
            try:
                return ask(is_plainer=token.startswith(_PLAINER))
            # No document says with which of these Vertex refuses a form that it does not take.
            except (BadRequest, InternalServerError, MethodNotImplemented):
                if token or len(choices) == 1 or not fall_back:
                    raise
                return ask(is_plainer=True)

        return read()

    def search(self, kind: Kind, beside: Resource, *conditions: Condition) -> list[Json]:
        """Those that meet all the conditions, in the project and region of `beside`."""
        found: list[Json] = []
        token = ""
        while True:
            items, token, _ = self.page(
                kind, beside.project, str(beside.location), token, conditions
            )
            found += items
            if not token or len(found) >= MOST_FOUND:
                return found[:MOST_FOUND]

    def _is_named(self, project: str, region: str, name: str) -> bool:
        """Whether `name` is the project's id or number. Vertex AI's names show the number."""
        if not name.isdecimal():
            return name == project
        for kind in (Kind.JOB, Kind.ENDPOINT, Kind.BATCH):
            page = self.page(kind, project, region)
            while page.token and not page.items:
                page = self.page(kind, project, region, page.token)
            if page.items:
                return bool(page.items[0]["name"].startswith(f"projects/{name}/"))
        return False

    @reads("notebooks.instances.list")
    def _notebooks(self, project: str, region: str, token: str) -> Page:
        # They are listed by zone or all at once, and nothing here knows a region's zones.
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

    def _client(self, kind: Kind, region: str) -> Any:
        if kind is Kind.ENDPOINT:
            return self._clients.endpoints(region)
        in_pipelines = kind in (Kind.PIPELINE, Kind.TRAINING_PIPELINE)
        return self._clients.pipelines(region) if in_pipelines else self._clients.jobs(region)
