"""Links to a resource in the Google Cloud console."""

from datetime import datetime
from urllib.parse import quote

from medic.model.signal import ID_LABELS, NUMBERED_JOBS, Kind, Resource

_CONSOLE = "https://console.cloud.google.com"
# The links for jobs and pipeline runs are the ones that Google's SDK prints.
_PAGES = {
    **dict.fromkeys(NUMBERED_JOBS, "agent-platform/locations/{}/training"),
    Kind.BATCH: "agent-platform/locations/{}/batch-predictions",
    Kind.PIPELINE: "vertex-ai/locations/{}/pipelines/runs",
    Kind.ENDPOINT: "vertex-ai/online-prediction/locations/{}/endpoints",
}


def page_url(resource: Resource) -> str | None:
    # The list of instances has the button that opens JupyterLab.
    if resource.kind is Kind.NOTEBOOK:
        return f"{_CONSOLE}/agent-platform/workbench/instances?project={resource.project}"
    if resource.kind not in _PAGES or not resource.location:
        return None
    page = _PAGES[resource.kind].format(resource.location)
    return f"{_CONSOLE}/{page}/{resource.id}?project={resource.project}"


def logs_url(resource: Resource, around: datetime) -> str | None:
    label = ID_LABELS.get(Kind.JOB if resource.kind in (Kind.BATCH, Kind.TUNING) else resource.kind)
    if label is None:
        return None
    query = quote(f'resource.labels.{label}="{resource.id}"', safe="")
    # Without a time the page shows the last hour, which by morning is empty.
    cursor = f"cursorTimestamp={around:%Y-%m-%dT%H:%M:%SZ}"
    return f"{_CONSOLE}/logs/query;query={query};{cursor}?project={resource.project}"
