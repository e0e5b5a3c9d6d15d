"""Sends a POST to loopback, which is the only kind of request that the sandbox makes."""

from collections.abc import Mapping
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

HOST = "127.0.0.1"
_TIMEOUT_SECONDS = 120


def check(url: str) -> None:
    parts = urlsplit(url)
    if parts.scheme != "http" or parts.hostname not in (HOST, "localhost"):
        raise ValueError(f"The sandbox posts only to http://{HOST}, not to {url}")


def post(url: str, body: bytes, headers: Mapping[str, str]) -> tuple[int, str]:
    check(url)
    parts = urlsplit(url)
    path = parts._replace(scheme="", netloc="").geturl()
    # Unlike urllib, http.client neither reads proxy variables nor follows redirects.
    with closing(HTTPConnection(HOST, parts.port, timeout=_TIMEOUT_SECONDS)) as connection:
        connection.request("POST", path, body, dict(headers))
        response = connection.getresponse()
        return response.status, response.read().decode(errors="replace")
