"""A made-up secret, planted wherever text comes in, comes out nowhere but in the rerun itself."""

import json

import pytest

from handlers.signals import read_signal
from tests.support.command import run
from tests.support.payloads import ENDPOINT, ENDPOINT_LABELS, alert, budget, entry, job_entry

SECRET = "canary00FAKE11canary22"
PLANTED = f"\x1b]0;title\x07\x1b[2J\u202e token={SECRET}"
URL = f"https://me:{SECRET}@example.invalid/a.whl?sig={SECRET}"
OOM = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"
LOGS = {
    "before the figures": f"RuntimeError: {PLANTED} CUDA out of memory. {'x ' * 300}{OOM}",
    "across the cut": "\n".join(f"ValueError: {'x' * n} {URL}" for n in range(455, 480)),
    "across the cut of a long line": f"ValueError: token={'z' * 4955} {URL}",
    "a path that advice quotes": f"FileNotFoundError: No such file or directory: '{URL}'",
    "a package that advice quotes": f"ERROR: No matching distribution found for {URL}",
    "a frame": f'Traceback (most recent call last):\n  File "{URL}", line 3, in f\nKeyError: 1',
    "a command": f"subprocess.CalledProcessError: Command '['wandb', 'login', '{SECRET}']' died",
    "split by a colour": f"ValueError: to\x1b[1mken={SECRET[:3]}\x1b[0m{SECRET[3:]}",
    "in a quoted traceback": json.dumps(
        f'Traceback (most recent call last):\n  File "a.py", line 1\nOSError: "token": "{SECRET}"'
    ),
}


@pytest.fixture
def shown(monkeypatch, capsys, tmp_path):
    def check(*args, **files):
        monkeypatch.chdir(tmp_path)
        for name, content in files.items():
            (tmp_path / name).write_text(content if name == "log" else json.dumps(content))
        plain = run(monkeypatch, capsys, args, b"")
        as_json = run(monkeypatch, capsys, [*args, "--json"], b"")
        rows = as_json.rows
        reruns = [plan.pop("job", None) for row in rows for plan in row.get("plans", ())]
        text = plain.out + plain.err + as_json.err + json.dumps(rows, ensure_ascii=False)
        assert "canary" not in "".join(text.split())
        assert "\\u001b" not in text
        assert text.replace("\n", "").isprintable()
        return text, reruns

    return check


@pytest.mark.parametrize("name", LOGS)
def test_a_diagnosis_shows_no_secret_from_the_log(shown, name):
    text, _ = shown("diagnose", "log", log=LOGS[name])
    assert "Evidence" in text


def test_a_plan_shows_no_secret_and_its_rerun_keeps_them_all(shown):
    program = {
        "imageUri": "trainer",
        "args": ["--batch_size=32", "--grad_accum=1", "--token", SECRET, f"--output_dir={URL}"],
        "env": [
            {"name": "HF_TOKEN", "value": SECRET},
            {"name": "PYTORCH_CUDA_ALLOC_CONF", "value": PLANTED},
        ],
    }
    machine = {"machineType": "g2-standard-8", "acceleratorType": "NVIDIA_L4"}
    pool = {"machineSpec": machine | {"acceleratorCount": 1}, "containerSpec": program}
    job = {
        "name": "projects/1/locations/us-central1/customJobs/5",
        "displayName": PLANTED,
        "state": "JOB_STATE_FAILED",
        "error": {"message": f"The replica workerpool0-0 exited with a non-zero status. {PLANTED}"},
        "jobSpec": {"workerPoolSpecs": [pool | {"replicaCount": "1"}]},
    }
    _, reruns = shown("diagnose", "log", "--resource", "job", log=OOM, job=job)
    assert reruns
    for rerun in reruns:
        kept = rerun["jobSpec"]["workerPoolSpecs"][0]["containerSpec"]
        assert (kept["args"][2:], kept["env"][0]) == (program["args"][2:], program["env"][0])


def test_a_complaint_shows_no_secret(shown):
    text, _ = shown("diagnose", "log", "--config", "config", log=OOM, config={PLANTED: URL})
    assert "is not a setting" in text


SIGNALS = [
    job_entry(f"Job failed. {PLANTED}"),
    entry(ENDPOINT, ENDPOINT_LABELS, f"{OOM} {PLANTED}"),
    alert(metric_type="", policy_name=PLANTED, resource_display_name=PLANTED, incident_id=PLANTED),
    alert(summary=URL, url=f"https://console.cloud.google.com/a?token={SECRET}"),
    budget(alertThresholdExceeded=1, budgetDisplayName=PLANTED, currencyCode=PLANTED),
]


@pytest.mark.parametrize("payload", SIGNALS)
def test_a_signal_holds_no_secret(payload):
    assert "canary" not in read_signal(payload, {"budgetId": PLANTED}).model_dump_json()


def test_no_verdict_on_an_event_shows_a_secret(shown):
    others = [
        job_entry("Job failed.", job=PLANTED),
        entry(PLANTED, {}, "text"),
        alert(PLANTED, metric_type=""),
        alert(labels=ENDPOINT_LABELS | {"location": PLANTED}),
    ]
    shown("event", "events", events=[*SIGNALS, *others])


def test_a_saved_log_is_masked_by_the_values_in_its_spec_and_the_rerun_keeps_them(shown):
    program = {"imageUri": "trainer", "args": ["--batch_size=32", f"--db-password={SECRET}"]}
    pool = {"machineSpec": {"machineType": "n1-standard-8"}, "containerSpec": program}
    job = {"jobSpec": {"workerPoolSpecs": [pool]}}
    text, reruns = shown("diagnose", "log", "--resource", "job", log=f"{OOM} {SECRET}", job=job)
    assert "GiB [masked]" in text
    assert reruns
    assert all(f"--db-password={SECRET}" in json.dumps(each) for each in reruns)


def test_an_alert_on_a_jobs_log_keeps_no_words_of_the_line():
    payload = alert()
    payload["incident"] |= {
        "resource": job_entry("")["resource"],
        "condition": {"conditionMatchedLog": {"filter": "severity>=ERROR"}},
        "summary": f"Log match condition with labels {{line=rejected {SECRET}}} fired.",
    }
    assert "canary" not in read_signal(payload, {}).model_dump_json()


def test_a_batchs_error_is_masked_by_the_values_in_its_spec(shown):
    batch = {
        "name": "projects/p/locations/us-central1/batchPredictionJobs/1",
        "state": "JOB_STATE_FAILED",
        "error": {"message": f"ValueError: the store rejected {SECRET[:10]}"},
        "modelParameters": {"store_token": SECRET},
    }
    assert "rejected [masked]" in shown("diagnose", "--resource", "job", job=batch)[0]
