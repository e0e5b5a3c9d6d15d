"""Input past a limit is refused quickly, in one line. Input within it is read."""

import json
import logging
from pathlib import Path

import pytest

from handlers.payloads.envelope import MAX_EVENT_BYTES, load_json
from handlers.signals import receive
from medic.app.documents import MAX_CONFIG_BYTES, MAX_SAVED_BYTES, MAX_YAML_BYTES, parse
from medic.app.nesting import MAX_DEPTH
from medic.workloads.file_checks import MAX_CHARACTERS, MAX_VALUES
from tests.support.command import run
from tests.support.payloads import job_entry, message


def bomb(form):
    levels = (f"a{n + 1}: &a{n + 1} " + form % ", ".join([f"*a{n}"] * 9) for n in range(30))
    return "\n".join(["a0: &a0 {x: y}", *levels])


def nested(levels):
    return "[" * levels + "]" * levels


FILES = {
    "aliases": (bomb("[%s]"), "aliases that expand over the limit"),
    "merges": (bomb("{<<: [%s]}"), "aliases that expand over the limit"),
    "a long text, often": (f"a: &a {'x' * 9999}\nb: [{'*a, ' * 999}]", "aliases that expand"),
    "an alias of itself": ("a: &a [*a]", "aliases that expand over the limit"),
    "deep JSON": (nested(MAX_DEPTH + 1), "limit of 100 levels"),
    "very deep JSON": (nested(100_000), "limit of 100 levels"),
    "deep YAML": ("a: " + nested(100_000), "limit of 100 levels"),
    "deep by aliases": (
        "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200)),
        "limit of 100 levels",
    ),
    "a long number": ("a: !!int 1" + ":1" * 9999, "limit of 1,000 digits"),
    "not a truth value": ("a: !!bool x", "not YAML or JSON"),
    "not a time": ("a: !!timestamp x", "not YAML or JSON"),
    "not a mapping": ("a: !!map [x]", "YAML or JSON"),
    "a password taken for an alias": ("password: *canary", "put the value in quotes"),
    "a password taken for a tag": ("password: !canary", "put the value in quotes"),
}


@pytest.fixture
def refusal(monkeypatch, capsys):
    def complaint(option, path):
        result = run(monkeypatch, capsys, ["diagnose", "-", option, path], b"")
        assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
        assert path.name in result.err
        assert "canary" not in result.err
        return result.err

    return complaint


@pytest.mark.parametrize("option", ["--config", "--resource", "--metrics"])
@pytest.mark.parametrize("name", FILES)
def test_a_costly_or_broken_file_is_refused(refusal, tmp_path, option, name):
    text, reason = FILES[name]
    (tmp_path / "file.yaml").write_text(text)
    assert reason in refusal(option, tmp_path / "file.yaml")


@pytest.mark.parametrize(
    ("option", "limit"),
    [
        ("--config", MAX_CONFIG_BYTES),
        ("--resource", MAX_YAML_BYTES),
        ("--metrics", MAX_SAVED_BYTES),
    ],
)
def test_a_large_file_is_refused(refusal, tmp_path, option, limit):
    with (tmp_path / "file").open("wb") as file:
        file.write(b"a: b\n")
        file.truncate(limit + 1)
    assert f"over the limit of {limit >> 20} MB" in refusal(option, tmp_path / "file")


@pytest.mark.parametrize(
    ("args", "reason"),
    [
        (["x" * MAX_CHARACTERS, "y"], "over the limit of 1,000,000 characters"),
        ([""] * MAX_VALUES, "500,000 values"),
    ],
    ids=["characters", "values"],
)
def test_a_spec_that_is_too_large_to_plan_for_is_refused(refusal, tmp_path, args, reason):
    job = {"jobSpec": {"workerPoolSpecs": [{"containerSpec": {"args": args}}]}}
    (tmp_path / "job.json").write_text(json.dumps(job))
    assert reason in refusal("--resource", tmp_path / "job.json")


def test_ordinary_aliases_and_the_deepest_nesting_are_read():
    assert parse("a: &a {x: 1}\nb: {<<: *a, y: 2}", Path())["b"] == {"x": 1, "y": 2}
    assert load_json(nested(MAX_DEPTH)) == parse(f"# YAML\n{nested(MAX_DEPTH)}", Path())


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"padding": "x" * MAX_EVENT_BYTES}, "over the limit of 4 MB"),
        ({"padding": json.loads(nested(MAX_DEPTH))}, "limit of 100 levels"),
    ],
)
def test_an_event_past_a_limit_is_acknowledged_and_rejected(
    team, caplog, monkeypatch, capsys, tmp_path, fields, reason
):
    payload = job_entry("Job failed.", **fields)
    with caplog.at_level(logging.INFO):
        receive(team.bot, {"message": message(payload)})
    team.box.settle()
    assert [reason in line for line in caplog.messages] == [True]
    assert team.incidents == []

    (tmp_path / "event.json").write_text(json.dumps(payload))
    (row,) = run(monkeypatch, capsys, ["event", "--json", tmp_path / "event.json"], b"").rows
    assert row["outcome"] == "rejected"
    assert reason in row["reason"]


def test_the_largest_entry_that_logging_takes_is_a_signal(team):
    receive(team.bot, {"message": message(job_entry("Job failed. " + "\x1b" * 512 * 1024))})
    team.box.settle()
    assert len(team.incidents) == 1
