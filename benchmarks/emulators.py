"""Starts Google's emulators from the Cloud SDK. Each context manager yields its address."""

import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from medic.cli.demo.functions import child, free_ports, wait_for_port


class NoEmulatorError(Exception):
    pass


def firestore(folder: Path) -> AbstractContextManager[str]:
    jar = _jar("cloud-firestore-emulator/cloud-firestore-emulator.jar")
    main = "com.google.cloud.datastore.emulator.firestore.CloudFirestore"
    return _running(["-cp", jar, main], folder / "firestore.log")


def pubsub(folder: Path) -> AbstractContextManager[str]:
    jar = _jar("pubsub-emulator/lib/cloud-pubsub-emulator-*-all.jar")
    return _running(["-jar", jar], folder / "pubsub.log")


@contextmanager
def _running(arguments: list[str], log: Path) -> Iterator[str]:
    (port,) = free_ports(1)
    command = ["java", *arguments, "--host=127.0.0.1", f"--port={port}"]
    with child(command, os.environ, log) as process:
        wait_for_port(port, process, log)
        yield f"127.0.0.1:{port}"


def _jar(pattern: str) -> str:
    gcloud = shutil.which("gcloud")
    jars = sorted(Path(gcloud).resolve().parents[1].glob(f"platform/{pattern}")) if gcloud else []
    if jars and shutil.which("java"):
        return str(jars[-1])
    component = pattern.partition("/")[0]
    raise NoEmulatorError(f"needs Java, and the Cloud SDK with its {component} component")
