"""Calls to Vertex's REST API, for what gcloud has no command or no flag."""

import json
from shlex import quote

from medic.model.base import Json

HEADERS = (
    '-H "Authorization: Bearer $(gcloud auth print-access-token)" '
    "-H 'Content-Type: application/json'"
)


def root(version: str, name: str) -> str:
    return f"https://{name.split('/')[3]}-aiplatform.googleapis.com/{version}"


def argument(body: Json) -> str:
    """A card cannot show a backtick, and JSON has another way to write one."""
    return quote(json.dumps(body, separators=(",", ":")).replace("`", "\\u0060"))


def post(version: str, name: str, method: str, body: Json) -> str:
    url = f"{root(version, name)}/{name}:{method}"
    return f"curl -X POST {quote(url)} {HEADERS} -d {argument(body)}"
