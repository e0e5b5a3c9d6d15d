"""What a command may load. Its start is mostly imports."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from medic.model.controls import Controls
from medic.store.sqlite import SqliteStore

ROOT = Path(__file__).parents[2]
RUN = """
import atexit, json, sys
atexit.register(lambda: print(json.dumps(list(sys.modules))))
from medic.cli import main
main()
"""
LIBRARIES = {"google.auth", "google.api_core", "google.protobuf", "grpc", "requests", "slack_sdk"}
LIBRARIES |= {"flask", "functions_framework", "jinja2", "PIL"}
LAYERS = {"medic.cloud", "medic.reports", "medic.sandbox", "medic.slack", "medic.store"}
COMMANDS = {f"medic.cli.{name}" for name in ("audit", "decide", "doctor", "drill", "scan", "watch")}


JOB = """
jobSpec:
  workerPoolSpecs:
  - machineSpec: {machineType: g2-standard-8, acceleratorType: NVIDIA_L4, acceleratorCount: 1}
    replicaCount: 1
    containerSpec: {imageUri: "gcr.io/acme/trainer:1", args: [--batch_size=32]}
"""


@pytest.fixture
def loaded(tmp_path):
    """Runs a command that must print some words, and returns the modules that it loaded."""
    (tmp_path / "job.log").write_text("torch.OutOfMemoryError: CUDA out of memory.\n")
    (tmp_path / "job.yaml").write_text(JOB)
    (tmp_path / "medic.yaml").write_text("store: sqlite:medic.db\n")

    def run(*words, prints):
        command, env = [sys.executable, "-c", RUN, *words], os.environ | {"PYTHONPATH": str(ROOT)}
        output = subprocess.check_output(command, cwd=tmp_path, env=env, text=True)
        *report, modules = output.splitlines()
        assert prints in "\n".join(report)
        return set(json.loads(modules))

    return run


def test_diagnosing_a_log_loads_no_client_playbook_config_or_other_command(loaded):
    others = {"rich", "playbooks", "medic.engine", "medic.app.config", "medic.app.wiring"}
    others |= {"medic.diagnosis.serving", "medic.workloads.pipelines.step"}
    modules = loaded("diagnose", "job.log", prints="gpu_oom")
    assert not modules & {*LIBRARIES, *LAYERS, *COMMANDS, *others}


def test_diagnosing_a_job_loads_of_the_engine_only_planning_and_policy(loaded):
    modules = loaded("diagnose", "job.log", "--resource", "job.yaml", prints="Plan 1")
    assert not modules & {*LIBRARIES, *LAYERS, *COMMANDS, "rich", "medic.app.wiring"}
    engine = {name for name in modules if name.startswith("medic.engine.")}
    planning = [
        "availability",
        "completion",
        "joined_plans",
        "order",
        "planning",
        "policy",
        "resume_offers",
    ]
    assert engine <= {"medic.engine.decide", *(f"medic.engine.decide.{x}" for x in planning)}


def test_the_help_loads_no_model(loaded):
    assert not loaded("--help", prints="diagnose") & {"medic.model", "rich"}


def test_checking_a_config_loads_no_client(loaded):
    assert not loaded("config", "check", prints="medic.yaml") & LIBRARIES


def test_listing_the_incidents_of_a_local_store_loads_no_client_and_no_playbook(loaded, tmp_path):
    SqliteStore(tmp_path / "medic.db").commit(Controls())
    modules = loaded("incidents", prints="incident")
    assert not modules & {*LIBRARIES, "playbooks.retry", "medic.engine.changes"}
