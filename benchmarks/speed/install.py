"""The bot as it is deployed: the module's archive, compiled, on the Firestore emulator."""

import compileall
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from py_compile import PycInvalidationMode
from unittest.mock import patch

from benchmarks import emulators
from benchmarks.speed.instance import Instance, request, started
from deploy.pack import contents
from medic.app.wiring import Bot
from medic.cli.demo.setup import configure
from medic.model.base import Json
from medic.model.record import Pointer
from medic.sandbox import Sandbox
from medic.store.base import Store

BARE = """
import functions_framework

@functions_framework.http
def on_request(request):
    return ""

@functions_framework.cloud_event
def on_event(event):
    pass
"""
LIBRARIES = """
import gc

gc.disable()

import google.cloud.aiplatform_v1beta1
import google.cloud.firestore
import google.cloud.logging_v2
import google.cloud.monitoring_v3
import slack_sdk
from pydantic import BaseModel
"""
"""No change to the bot's own code can make its first card come sooner than these imports end."""
PEERS = {
    "bare": BARE,
    "sdk": f"import google.cloud.aiplatform\n{BARE}",
    "libraries": LIBRARIES + BARE,
}


@dataclass
class Install:
    box: Sandbox
    folder: Path
    environ: dict[str, str]
    bot: Bot
    """A bot on the same install, which this process uses to prepare and inspect it."""
    pushes: dict[str, list[Json]] = field(default_factory=dict)

    def start(self, target: str, source: str = "bot") -> AbstractContextManager[Instance]:
        return started(self.folder / source, target, self.environ)

    def catch_up(self) -> None:
        """Moves the sandbox to the real time, which the functions use.

        The sandbox starts in the past, so that jobs have time to run.
        """
        self.box.skip(datetime.now(UTC) - self.box.now)

    def take(self, topic: str) -> list[Json]:
        """Returns the messages that Pub/Sub has pushed from the topic since the last call."""
        self.catch_up()
        self.box.settle()
        taken = list(self.pushes[topic])
        self.pushes[topic].clear()
        return taken


def pushed(push: Json) -> bytes:
    return request(json.dumps(push).encode())


@contextmanager
def installed() -> Iterator[Install]:
    with (
        tempfile.TemporaryDirectory() as name,
        emulators.firestore(folder := Path(name)) as firestore,
        patch.dict(os.environ, FIRESTORE_EMULATOR_HOST=firestore),
        Sandbox(start=datetime.now(UTC) - timedelta(minutes=30)) as box,
    ):
        environ = configure(
            box,
            folder,
            store="firestore",
            firestore={"project": box.project},
            endpoints={
                "google": box.grpc_address,
                "storage": box.storage_url,
                "slack": box.slack_url,
            },
        )
        _build(folder / "bot", contents(folder / "medic.yaml", []))
        for peer, text in PEERS.items():
            _build(folder / peer, {"main.py": text.encode()})
        install = Install(box, folder, environ | {"MEDIC_CONFIG": "medic.yaml"}, Bot(environ))
        for topic in (box.pubsub.alert_topic, box.pubsub.log_topic, box.pubsub.work_topic):
            box.pubsub.subscribe(topic, install.pushes.setdefault(topic, []).append)
        _warm_up(install.bot.store)
        yield install


def _warm_up(store: Store) -> None:
    """Warms up the emulator, which is slow at first. Firestore itself is not."""
    record = Pointer(id="exercise")
    for episode in range(1000):
        store.commit(record.but(episode=episode))
        record = store.require(Pointer, record.id)


def _build(source: Path, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_bytes(content)
    compileall.compile_dir(source, quiet=1, invalidation_mode=PycInvalidationMode.CHECKED_HASH)
