"""The archive, run as Google would: on the deployed Python, with only its requirements.txt."""

import json
import os
import subprocess
import sys
import zipfile
from contextlib import ExitStack

import pytest
import yaml

from handlers.work import HEARTBEAT
from medic.app.wiring import Bot
from medic.cli.demo.functions import child, free_ports, wait_for_port
from medic.cli.demo.setup import APPROVER, configure
from medic.cli.demo.stories import custom_job
from medic.model.incident import Incident
from medic.sandbox import Needs, Sandbox
from medic.store import queries
from tests.deploy.check_module import CONFIGS, Install
from tests.deploy.module import DEPLOY, ROOT, RUNTIME, granted
from tests.deploy.test_runtime import takers


@pytest.fixture
def python():
    """deploy/tests/run installs the archive's requirements for it, as no test may reach PyPI."""
    return os.environ["MEDIC_FUNCTION_PYTHON"]


def test_it_is_the_python_that_the_module_deploys(python):
    version = subprocess.check_output(
        [python, "-c", "import sys; print(*sys.version_info[:2], sep='')"], text=True
    )
    runtimes = {each["build_config"][0]["runtime"] for each in Install("team").functions.values()}
    assert runtimes == {f"python{version.strip()}"}


def unpack(box, folder):
    """The team's install, with its config pointed at the sandbox."""
    config, source = DEPLOY / CONFIGS["team"], folder / "source"
    settings = yaml.safe_load(config.read_text())
    query = {
        "config": str(config),
        "playbook_files": json.dumps([settings["playbook_files"]]),
        "output": str(folder / "source.zip"),
    }
    pack = [sys.executable, "-I", "-S", DEPLOY / "pack.py"]
    subprocess.run(pack, input=json.dumps(query), text=True, check=True, capture_output=True)
    zipfile.ZipFile(query["output"]).extractall(source)
    playbooks = settings["playbooks"] | {"named": "watch", "more_memory": "approve"}
    return source, configure(
        box, source, playbooks=playbooks, playbook_files=settings["playbook_files"], mode="watch"
    )


def test_the_functions_fix_a_job_with_only_what_the_module_gives_them(python, tmp_path):
    functions = Install("team").functions
    with Sandbox() as box, ExitStack() as running:
        source, sandbox = unpack(box, tmp_path)
        urls = {}
        for (name, function), port in zip(
            functions.items(), free_ports(len(functions)), strict=True
        ):
            service, log = function["service_config"][0], source / f"{name}.log"
            environ = {
                **service["environment_variables"],
                **{e["key"]: sandbox[e["key"]] for e in service["secret_environment_variables"]},
                **{key: sandbox[key] for key in ("PUBSUB_EMULATOR_HOST", "NO_GCE_CHECK")},
                "PYTHONPATH": str(ROOT / "tests/guard"),
                "FUNCTION_TARGET": function["build_config"][0]["entry_point"],
                "FUNCTION_SIGNATURE_TYPE": "http",  # As for any function with no event trigger.
                "LOG_EXECUTION_ID": "true",  # Google's default, under which stdout is rewritten.
            }
            command = [python, "-m", "functions_framework", "--host=127.0.0.1", f"--port={port}"]
            wait_for_port(port, running.enter_context(child(command, environ, log)), log)
            urls[name] = f"http://127.0.0.1:{port}/"

        for name, push in Install("team").all("pubsub_subscription.push").items():
            url = urls[RUNTIME["subscriptions"][name]["function"]]
            takes = (lambda each, name=name: name in takers(each)) if push["filter"] else None
            box.pubsub.subscribe(push["topic"], url, takes)
        box.slack.interactivity = urls["on_slack"]
        bot = Bot(sandbox)
        box.permissions = granted(bot.config, box.project)

        box.pubsub.publish(box.pubsub.alert_topic, b'{"version": "test", "incident": {}}')
        job = custom_job("trainer", {"machineType": "n1-standard-8"}, [])
        box.jobs.submit("us-central1", job, Needs(minutes=10, ram_gb=41))
        box.tick(25)
        (card,) = box.slack.messages
        assert box.slack.click(card, card.buttons[0], user=APPROVER) == 200
        box.tick(30)

        assert not box.pubsub.nacks
        assert [each.state for each in bot.store.query(Incident, queries.INCIDENTS)] == ["fixed"]
        assert "a test notification" in (source / "on_alert.log").read_text()
        assert f'"message": "{HEARTBEAT}"' in (source / "on_work.log").read_text()
