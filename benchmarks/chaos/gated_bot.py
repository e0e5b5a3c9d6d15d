"""A real `Bot`, whose every outside call and use of the store goes through a gate."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from benchmarks.chaos.gate import Gate
from medic.app.wiring import Bot
from medic.cloud.clock import Clock
from medic.engine.queue import Queue
from medic.slack.client import Slack
from medic.store.queries import Query
from medic.store.rows import Row
from medic.store.sqlite import SqliteStore

_SERVICES = {
    "jobs": "vertex",
    "inventory": "vertex",
    "vertex": "vertex",
    "storage": "storage",
    "slack": "slack",
    "topic": "pubsub",
    "audit_log": "logging",
    "log_reader": "logging",
    "monitoring": "monitoring",
    "notebooks": "vertex",
}


def gated_bot(environ: dict[str, str], ungated: Bot, clock: Clock, gate: Gate) -> Bot:
    """Returns a newly started bot. It shares the config and the stateless clients of `ungated`."""
    bot, real = Bot(environ), ungated.context
    parts = {
        name: getattr(real, name)
        for name in (
            "jobs",
            "inventory",
            "vertex",
            "notebooks",
            "monitoring",
            "log_reader",
            "storage",
            "audit_log",
        )
    }
    parts["slack"] = Slack(environ["SLACK_BOT_TOKEN"], real.config.endpoints.slack)
    gated: dict[str, Any] = {name: _Gated(gate, name, part) for name, part in parts.items()}
    assert ungated.sqlite_path
    bot.config, bot.clock, bot.store = real.config, clock, _GatedStore(gate, ungated.sqlite_path)
    bot.queue = Queue(cast(Any, _Gated(gate, "topic", ungated.queue._topic)))
    bot.context = replace(real, clock=clock, store=bot.store, **gated)
    return bot


class _Gated:
    def __init__(self, gate: Gate, name: str, part: object) -> None:
        self._gate, self._name, self._part = gate, name, part

    def __getattr__(self, method: str) -> Callable[..., object]:
        # The lists of all kinds are one point, so they share one chance of a fault.
        name = f"{self._name}.{method}".replace("inventory.notebooks", "inventory.page")
        service = _SERVICES.get(name) or _SERVICES[self._name]

        def call(*args: object, **kwargs: Any) -> object:
            if name == "slack.answer":
                self._gate.answering()
            kind = f"({kwargs['beside'].kind})" if name == "jobs.create" else ""
            real = partial(getattr(self._part, method), *args, **kwargs)
            return self._gate.call(service, name + kind, real)

        return call


class _GatedStore(SqliteStore):
    def __init__(self, gate: Gate, path: Path) -> None:
        super().__init__(path)
        self._gate = gate

    def _read(self, key: str) -> Row | None:
        return self._gate.call("store", f"store.get({_kind(key)})", partial(super()._read, key))

    def _read_many(self, keys: Sequence[str]) -> list[Row]:
        read = partial(super()._read_many, keys)
        return self._gate.call("store", f"store.get({_kind(keys[0])})", read)

    def _page(self, query: Query, *bounds: Any) -> list[Row]:
        read = partial(super()._page, query, *bounds)
        return self._gate.call("store", f"store.query({query.name})", read)

    def _write(self, rows: Sequence[Row]) -> list[str]:
        records = [json.loads(row.body)["record"] for row in rows if _kind(row.key) == "audit"]

        def write() -> list[str]:
            revisions = SqliteStore._write(self, rows)
            for record in records:
                self._gate.recorded(record)
            return revisions

        what = records[0]["event"] if records else _kind(rows[0].key)
        return self._gate.call("store", f"store.commit({what})", write)


def _kind(key: str) -> str:
    return key.partition(":")[0]
