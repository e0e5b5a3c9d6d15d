"""Caches slow work whose result is always the same. A test checks that no trace changes."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any
from unittest.mock import patch

from google.cloud.monitoring_v3 import Point

from medic.cloud import monitoring
from medic.cloud.calls import rest_json
from medic.model.base import Json
from medic.model.record import Record
from medic.store import base
from medic.store.rows import Row, decode

# Since Python 3.12, each urllib opener loads the system's certificates.
_tls_context = cache(ssl.create_default_context)


@contextmanager
def caches() -> Iterator[None]:
    with (
        patch.object(monitoring, "rest_json", _series),
        patch.object(base, "decode", lambda kind, row: _record(kind, row.body, row.revision)),
        patch.object(ssl, "_create_default_https_context", _tls_context),
    ):
        yield


@lru_cache(maxsize=256)
def _record(kind: type[Record], body: str, revision: str | None) -> Record:
    return decode(kind, Row(kind.kind, body, {}, revision))


def _series(series: Any) -> Json:
    bare = type(series).pb(series)
    points = [_point(each.SerializeToString()) for each in bare.points]
    bare.ClearField("points")
    return rest_json(series) | ({"points": points} if points else {})


@lru_cache(maxsize=2**16)
def _point(data: bytes) -> Json:
    return rest_json(Point.deserialize(data))
