"""`medic scan`, by an account that may only read."""

import io
import json
import re
import sys
from collections import Counter
from datetime import timedelta

import pytest

from medic.cli.demo.stories import REGION, custom_job
from medic.cli.scan import command
from medic.cloud.calls import READ_PERMISSIONS
from medic.model.machines import built_in
from medic.sandbox import BatchNeeds, Crash, Needs, NotebookNeeds, Traffic
from medic.scan import past_failure, scanner
from tests.stories import test_batches, test_children, test_pipelines
from tests.support.history import HOSTILE
from tests.workloads.test_same_program import launched

N1 = {"machineType": "n1-standard-8"}
T4 = N1 | {"acceleratorType": "NVIDIA_TESLA_T4", "acceleratorCount": 1}
VERTEX_NOUNS = ("Job", "Jobs", "Pipelines", "Endpoints")
HUNGRY = Needs(minutes=10, ram_gb=41)
BROKEN = Needs(minutes=2, crash=Crash(["KeyError: 'lr'"]))


def later(team, **span):
    team.box.skip(timedelta(**span or {"hours": 1}))


def by_name(result, key="failures"):
    return {each["name"]: each for each in result.rows[0][key]}


def cache_file(team):
    (file,) = (team.folder / "cache/vertex-medic").iterdir()
    return file


def interrupt(monkeypatch, after):
    advanced = command._Progress.advanced
    armed = [True]

    def stop(self, doing, done=0, total=None):
        if done == after and armed and armed.pop():
            raise KeyboardInterrupt
        advanced(self, doing, done, total)

    monkeypatch.setattr(command._Progress, "advanced", stop)


def test_each_kind_of_failure_counts_once_and_what_was_cancelled_not_at_all(team, scan):
    team.submit(HUNGRY, name="hungry"), team.submit(Needs(minutes=2), name="fine")
    team.submit(Needs(minutes=50), name="late", scheduling={"timeout": "600s"})
    team.submit(BROKEN, name="again", labels={"medic-incident": "abc-1", "medic-attempt": "1"})
    team.box.jobs.submit("us-east1", custom_job("abroad", N1, []), BROKEN)
    team.box.jobs.submit("asia-east1", custom_job("elsewhere", N1, []), BROKEN)
    test_pipelines.start(team, "plain", {"train": Needs(minutes=6, ram_gb=24)})
    test_children.tune(team, {1: BROKEN, 2: BROKEN}), test_children.train(team)
    test_batches.start(team, BatchNeeds(ram_gb=20))
    unwanted = team.submit(Needs(minutes=50), name="unwanted")
    later(team, minutes=15)
    team.box.jobs.cancel(unwanted)
    later(team)
    found = by_name(result := scan("--json", regions=f"{REGION},us-east1"))
    assert {name: (f["kind"], f["cause"], f["children"]) for name, f in found.items()} == {
        "hungry": ("job", "host_oom", 0),
        "late": ("job", "timeout", 0),
        "again": ("job", "user_code", 0),
        "abroad": ("job", "user_code", 0),
        "plain": ("pipeline", "host_oom", 1),
        "sweep": ("tuning", "user_code", 2),
        "ranker": ("training_pipeline", "host_oom", 1),
        "score-leads": ("batch", "host_oom", 0),
    }
    assert (result.rows[0]["lost"]["count"], result.rows[0]["gaps"]) == (8, [])
    assert [name for name, each in found.items() if each["rerun_of"]] == ["again"]
    assert all(each["usd"] > 0 for each in found.values())


def test_the_loss_is_hours_times_price_and_what_has_no_price_is_apart(team, scan, monkeypatch):
    long = Needs(minutes=240, log_every_minutes=60, crash=Crash(["KeyError: 'lr'"]))
    team.submit(long), team.submit(long, name="spot", scheduling={"strategy": "SPOT"})
    team.submit(long, name="odd", machine={"machineType": "n1-standard-4"})
    monkeypatch.delitem(built_in()["machines"], "n1-standard-4")
    team.configure(catalogue={"prices_as_of": "2026-11-29"})
    later(team, hours=3)
    found = by_name(result := scan("--json"))
    hours, lost = found["trainer"]["hours"], result.rows[0]["lost"]
    assert hours == pytest.approx(2, abs=0.1)
    assert found["trainer"]["usd"] == pytest.approx(hours * 0.437, abs=0.01)
    assert lost["usd"] == pytest.approx(1.4 * found["trainer"]["usd"], abs=0.01)
    assert "Spot is counted as 60% off." in scan().out
    assert (found["odd"]["usd"], lost["unpriced"]) == (None, 1)
    assert result.rows[0]["prices_as_of"] == "2026-11-29"
    assert lost["unpriced_hours"] == pytest.approx(hours, abs=0.01)


def test_the_verdict_is_that_of_the_config_given_and_never_of_an_earlier_one(team, scan):
    team.submit(HUNGRY)
    later(team)
    for verdict, settings in {
        "approval": {},
        "automatic": {"playbooks": {"more_memory": "auto"}},
        "watch": {"playbooks": {"more_memory": "watch"}},
        "over_limit": {"limits": {"usd_per_fix": 0.01}},
        "no_fix": {"playbooks": {"more_memory": "off"}},
    }.items():
        team.configure(**settings)
        assert scan("--json").rows[0]["causes"][0]["verdicts"] == {verdict: 1}


def test_a_job_whose_log_has_expired_is_said_to_be_so_and_costs_no_read(team, scan):
    team.submit(BROKEN, name="ancient")
    later(team, days=20)
    team.submit(BROKEN, name="old")
    later(team, days=20)
    began = team.box.now
    team.submit(BROKEN, name="new")
    later(team, days=15)
    found = by_name(result := scan("--since", "40d", "--json"))
    assert {name: each["log"] for name, each in found.items()} == {"old": "expired", "new": "read"}
    assert result.rows[0]["logs_reach"].startswith(f"{began:%F}")
    assert len({each.filter for each in team.calls("ListLogEntries")}) == 2
    assert "The log has expired, or was not kept, for 1 failure" in " ".join(
        scan("--since", "40d").out.split()
    )


def test_present_trouble_and_waste_come_with_their_fixes_in_80_columns(team, scan):
    idle = {"traffic": Traffic(per_minute=0), "age": timedelta(days=9)}
    team.box.endpoints.deploy(REGION, "x" * 120, min_replicas=3, max_replicas=3, **idle)
    asleep = NotebookNeeds(in_use=False)
    team.box.notebooks.create(f"{REGION}-a", "asleep", needs=asleep, age=timedelta(days=2))
    for name, needs in {"starved": {"io_limit": 0.1}, "stuck": {"hangs_at_minute": 5}}.items():
        team.submit(Needs(minutes=600, log_every_minutes=600, **needs), name=name, machine=T4)
    team.submit(HUNGRY, name=HOSTILE[0] + "[bold]")
    later(team, minutes=80)
    team.deploy()
    later(team, minutes=12)
    findings = by_name(result := scan("--json"), "findings")
    assert {name: each["cause"] for name, each in findings.items()} == {
        "x" * 120: "idle",
        "asleep": "idle",
        "starved": "input_starvation",
        "stuck": "hung",
        "scorer": "serving_overload",
    }
    assert findings["scorer"]["fixes"][0]["playbook"] == "raise_replicas"
    assert by_name(result, "waste")["asleep"]["fix"]["playbook"] == "stop_notebook"
    assert result.rows[0]["could_save_a_month"]["usd"] > 100
    table = scan().out
    assert max(map(len, table.splitlines())) <= 80
    assert all(each in table for each in ("scorer", "asleep", HOSTILE[0] + "[bold]"))
    assert (" ".join(table.split()).count("Stop the notebook."), "Spot" in table) == (1, False)


def test_log_reads_keep_to_the_limit_and_the_wait_is_announced(team, scan, naps, monkeypatch):
    team.configure(limits={"log_reads_per_minute": 10})
    team.sweep(11, BROKEN)
    later(team)
    times, count = [], team.box.logs._count_read
    monkeypatch.setattr(team.box.logs, "_count_read", lambda: (times.append(team.box.now), count()))
    interrupt(monkeypatch, after=4)
    assert "22 log reads at 10 a minute: about 3 minutes" in scan().err
    assert len(by_name(scan("--json"))) == 11
    assert len(times) == 24
    assert all(b - a >= timedelta(minutes=1) for a, b in zip(times, times[10:], strict=False))
    assert sum(naps) < 180


def test_requests_to_vertex_keep_to_their_limit_when_no_log_slows_the_scan(team, scan, monkeypatch):
    monkeypatch.setattr(scanner, "VERTEX_CALLS_A_MINUTE", 10)
    for _ in range(15):
        team.box.logs.lose(team.submit(BROKEN))
    later(team, days=40)
    calls, made = team.box.calls, Counter()

    def sleep(seconds):
        made[len([name for name, _ in calls if name.endswith(VERTEX_NOUNS)])] += seconds
        team.box.skip(timedelta(seconds=seconds))

    monkeypatch.setattr(command, "sleep", sleep)
    assert len(scan("--json", "--since", "50d").rows[0]["failures"]) == 15
    assert made == {10: 61, 20: 61}


def test_the_lists_of_parents_and_successes_do_not_grow_with_the_failures(team, scan):
    def lists_after(failures):
        for _ in range(failures):
            team.submit(HUNGRY)
        later(team)
        scan("--json", "--fresh")
        return [name for name, _ in team.box.calls if re.fullmatch("List.*(Jobs|Pipelines)", name)]

    assert lists_after(1) == lists_after(4)


def test_a_429_is_waited_out_and_an_outage_is_a_gap_that_the_next_run_fills(team, scan, naps):
    team.sweep(3, BROKEN)
    later(team)
    team.box.faults.inject("ListLogEntries", "RESOURCE_EXHAUSTED", times=3)
    team.box.faults.inject("GetCustomJob", times=9)
    first = scan("--json")
    assert sorted(each["log"] for each in by_name(first).values()) == ["read", "unread", "unread"]
    assert "Waiting to try again" in first.err
    assert sum(naps) == 35 + 95
    assert {each["log"] for each in by_name(scan("--json")).values()} == {"read"}
    assert (len(team.calls("GetCustomJob")), team.calls("ListCustomJobs")) == (2, [])


def test_it_resumes_without_reading_anything_twice(team, scan, monkeypatch):
    team.sweep(4, BROKEN)
    later(team)
    whole, calls = scan("--json").rows, len(team.box.calls)
    interrupt(monkeypatch, after=2)
    stopped, before = scan("--json", "--fresh"), len(team.box.calls)
    assert (stopped.code, stopped.out) == (130, "")
    resumed = scan("--json")
    assert "2 of them read before" in resumed.err
    assert (resumed.rows, before + len(team.box.calls)) == (whole, calls)


def test_a_later_scan_sees_what_is_new_and_reads_only_that(team, scan):
    team.submit(BROKEN, name="first")
    later(team)
    scan()
    team.submit(BROKEN, name="second")
    later(team)
    assert set(by_name(scan("--json"))) == {"first", "second"}
    assert len(team.calls("GetCustomJob")) == 1
    assert set(by_name(scan("--json", "--since", "1h"))) == {"second"}


def test_the_cache_holds_no_secret_and_is_not_believed_when_damaged(team, scan, monkeypatch):
    secret = "hf_" + "aB3dE6gH9j" * 3 + "kLmn"
    crash = Needs(minutes=2, crash=Crash([f"ValueError: bad token {secret}"]))
    team.submit(crash, args=["--password=hunter2hunter2"], name=f"token={secret}")
    later(team)
    failures, kept = by_name(scan("--json")), cache_file(team).read_bytes().decode("latin-1")
    assert "user_code" in kept
    assert secret not in kept
    assert "hunter2" not in kept
    assert cache_file(team).stat().st_mode & 0o077 == 0
    for damaged in (kept.replace("user_code", "no_reason"), kept[:5000], "\xff\0[1]\n7\n{}"):
        cache_file(team).write_bytes(damaged.encode("latin-1"))
        assert by_name(scan("--json")) == failures
        assert team.calls("GetCustomJob")
        scan()
        assert by_name(scan("--json")) == failures
        assert not team.calls("GetCustomJob")


def test_a_cache_that_cannot_be_written_costs_only_the_resuming(team, scan, caplog):
    (team.folder / "cache").touch()
    assert scan().code == 0
    assert caplog.text.count("cannot be resumed") == 1


@pytest.mark.parametrize(
    "permission",
    ["logging.logEntries.list", "aiplatform.customJobs.get", "aiplatform.pipelineJobs.list"],
)
def test_a_missing_permission_is_named_and_the_rest_is_read(team, scan, permission):
    team.sweep(2, HUNGRY)
    later(team)
    result = scan("--json", without=[permission])
    (found,) = result.rows
    assert result.code == 2
    assert any(permission in gap for gap in found["gaps"])
    assert found["lost"]["count"] == 2
    assert found["lost"]["usd"] > 0
    assert scan("--json").rows[0]["gaps"] == []


def test_a_bucket_that_may_not_be_listed_is_a_gap_of_its_job(team, scan):
    team.submit(HUNGRY, args=["--output_dir=gs://acme-ml-runs/a", "--resume_from_checkpoint=true"])
    later(team)
    result = scan("--json", without=["storage.objects.list"])
    (gap,) = by_name(result)["trainer"]["gaps"]
    assert (result.code, "gs://acme-ml-runs/a" in gap) == (2, True)


def test_a_bug_on_one_job_does_not_cost_the_others(team, scan, monkeypatch):
    def judge(ctx, resource, *more):
        assert not odd.endswith(resource.id)
        return real(ctx, resource, *more)

    (odd, _), real = team.sweep(2, BROKEN), past_failure.propose_fixes
    later(team)
    monkeypatch.setattr(past_failure, "propose_fixes", judge)
    found = by_name(scan("--json"))
    assert found["sweep-0"]["gaps"] == ["The job could not be read. A bug: AssertionError."]
    assert found["sweep-1"]["cause"] == "user_code"


def test_a_child_whose_parent_has_not_failed_is_no_failure(team, scan):
    test_children.tune(team, {1: BROKEN, 2: Needs(minutes=600, log_every_minutes=600)})
    later(team)
    (found,) = scan("--json").rows
    assert (found["failures"], found["absorbed"]) == ([], 1)


def test_what_could_not_be_read_is_not_taken_for_nothing(scan):
    assert "Failures    None." in scan().out
    blind = scan(without=READ_PERMISSIONS).out
    assert "Failures    Not known." in blind
    assert "Could save  not known" in blind


def test_a_scan_that_could_read_nothing_fails_and_counts_nothing(team, scan):
    assert scan("--json").code == 0
    team.submit(BROKEN)
    later(team)
    result = scan("--json", "--fresh", without=READ_PERMISSIONS)
    assert result.code == 2
    assert "the scan is not complete" in result.err
    for total in ("lost", "could_save_a_month"):
        assert set(result.rows[0][total].values()) == {None}


def test_the_bar_is_only_for_a_terminal(team, scan, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    team.submit(BROKEN)
    later(team)
    assert len(scan().err.splitlines()) == 1
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    assert json.loads(scan("--json").out)["lost"]["count"] == 1
    assert "Diagnosing failures" in terminal.getvalue()


@pytest.mark.parametrize(
    "args", [("--since", "soon"), ("--since", "2999-01-01"), ("--html", "no/such/page.html")]
)
def test_a_bad_argument_is_one_line_before_anything_is_read(team, scan, args):
    result = scan(*args)
    assert (result.code, len(result.err.splitlines()), team.calls("ListCustomJobs")) == (2, 1, [])


@pytest.mark.parametrize(
    ("named", "code"), [("acme-ml", 0), ("{number}", 0), ("my-quota-project", 2), ("42", 2)]
)
def test_workbench_being_off_is_a_gap_only_if_it_is_off_in_another_project(team, scan, named, code):
    team.submit(Needs(minutes=600))
    project = named.format(number=team.box.project_number)
    off = f"Notebooks API has not been used in project {project} before or it is disabled."
    team.box.faults.inject("ListInstances", "PERMISSION_DENIED", times=9, message=off)
    result = scan("--json")
    assert (result.code, len(json.loads(result.out)["gaps"])) == (code, code // 2)


def test_a_job_with_the_launcher_is_diagnosed_and_its_code_is_not_cached(team, scan):
    team.box.jobs.submit(REGION, launched(custom_job("wrapped", N1, [])), HUNGRY)
    later(team)
    found = by_name(result := scan("--json"))["wrapped"]
    assert (found["cause"], found["fixes"][0]["playbook"]) == ("host_oom", "more_memory")
    assert "H4sI" not in result.out + cache_file(team).read_text(errors="replace")
