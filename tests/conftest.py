import gc
import logging
import os
import sqlite3
from contextlib import nullcontext, suppress
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

import pytest

from tests.guard import loopback_only

loopback_only.install()
os.environ.setdefault("GRPC_VERBOSITY", "ERROR")  # Or it remarks on each sandbox that closes.
os.environ["PYTHONPATH"] = str(Path(loopback_only.__file__).parent)
os.environ["XDG_STATE_HOME"] = os.devnull  # Or commands would find the user's own `medic watch`.
for name in ("MEDIC_CONFIG", "FIRESTORE_EMULATOR_HOST", "PUBSUB_EMULATOR_HOST", "FORCE_COLOR"):
    os.environ.pop(name, None)
os.environ.pop("SLACK_APP_TOKEN", None)
# Tests read the sets of permissions in medic.cloud.calls, which these modules fill as they load.
for module in iter_modules(import_module("medic.cloud").__path__, "medic.cloud."):
    import_module(module.name)


def pytest_collection_finish():
    gc.freeze()  # Or each full collection walks all of Google's clients.


@pytest.fixture
def team(request, tmp_path, failed_work):
    from benchmarks.chaos.channel import direct_channels
    from medic.sandbox import Sandbox
    from tests.support.team import Team

    # These tests make thousands of calls, and sockets would double their time.
    is_direct = request.path.relative_to(Path(__file__).parent).parts[0] in ("engine", "stories")
    with Sandbox() as box, direct_channels(box) if is_direct else nullcontext():
        team = Team(box, tmp_path)
        yield team
        assert team.expects_nacks or not (box.pubsub.nacks or failed_work)


@pytest.fixture
def servers(monkeypatch, tmp_path):
    """Starts servers that stand in for PagerDuty, email, chat services and webhooks."""
    from tests.support.destinations import running_servers

    with running_servers(monkeypatch, tmp_path) as running:
        yield running


@pytest.fixture
def failed_work():
    """The errors in `on_work`'s log. It acknowledges a hint that failed, so no nack shows them."""
    errors, handler, logger = [], logging.Handler(logging.ERROR), logging.getLogger("handlers.work")
    handler.emit = lambda record: errors.append(handler.format(record))
    logger.addHandler(handler)
    yield errors
    logger.removeHandler(handler)


@pytest.fixture(scope="session")
def firestore_emulator(tmp_path_factory):
    with _emulator("firestore", tmp_path_factory.mktemp("firestore")) as address:
        yield address


@pytest.fixture
def pubsub_emulator(tmp_path):
    with _emulator("pubsub", tmp_path) as address:
        yield address


def _emulator(name, folder):
    from benchmarks import emulators

    try:
        return getattr(emulators, name)(folder)
    except emulators.NoEmulatorError as missing:
        (pytest.fail if os.environ.get("MEDIC_REQUIRE_EMULATORS") else pytest.skip)(str(missing))


@pytest.fixture(scope="module")
def browser():
    from benchmarks import chromium

    if chromium.PATH is None:
        (pytest.fail if os.environ.get("MEDIC_REQUIRE_BROWSER") else pytest.skip)("needs Chromium")
    with chromium.launched() as running:
        yield running


@pytest.fixture
def medic(monkeypatch, capsys):
    """Runs the command in this process."""
    from tests.support.command import run

    return lambda *args, stdin=b"": run(monkeypatch, capsys, args, stdin)


@pytest.fixture(scope="session", autouse=True)
def _no_waiting_for_the_disk():
    """That guards only against a power cut, and would take a fifth of the suite's time."""

    def connect(*args, **options):
        db = real(*args, **options)
        with suppress(sqlite3.Error):  # A damaged file is for the product to find.
            db.execute("PRAGMA synchronous = OFF")
        return db

    real = sqlite3.connect
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sqlite3, "connect", connect)
        yield


@pytest.fixture(scope="module")
def alone():
    """Calls a function of tests.support.peaks in a process that does nothing else."""
    from tests.support.peaks import new_process

    with new_process() as process:
        yield lambda *call: process.submit(*call).result()
