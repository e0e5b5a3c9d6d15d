"""Lists a region's resources a page at a time, so that a caller can stop and continue later."""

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
_FALLBACK_PREFIX = "plainer "
"""The prefix of a page token from the fallback filter. A token works only with its own filter."""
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
    """The token of the next page. A page may be empty and still not be the last."""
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
        """Returns a page of the resources that meet all conditions, with at least `fields`."""
        from google.api_core.exceptions import BadRequest, InternalServerError, MethodNotImplemented

        if kind is Kind.NOTEBOOK:
            try:
                return self._notebooks(project, region, token)
            except PermanentError as error:
                # A project whose Notebooks API is disabled has no notebooks. But the error may be
                # about the caller's quota project, and then this project may have notebooks that
                # could not be read.
                if (off := _API_OFF.search(str(error))) and self._is_same_project(
                    project, region, off[1]
                ):
                    return Page([], "")
                raise
        choices = forms(conditions, fields)
        method = getattr(self._client(kind, region), f"list_{_FIELDS[kind]}")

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
            items, next_token = map(rest_json, getattr(reply, _FIELDS[kind])), reply.next_page_token
            kept = [each for each in items if meets(each, conditions)]
            return Page(
                kept, _FALLBACK_PREFIX + next_token if next_token and is_plainer else next_token
            )

        @_LISTING[kind]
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
        token = ""
        while True:
            items, token, _ = self.page(
                kind, beside.project, str(beside.location), token, conditions
            )
            found += items
            if not token or len(found) >= MOST_FOUND:
                return found[:MOST_FOUND]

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

    @reads("notebooks.instances.list")
    def _notebooks(self, project: str, region: str, token: str) -> Page:
        # Notebooks can be listed for one zone or for all, and the bot does not know a region's
        # zones.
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
