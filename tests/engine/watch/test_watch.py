"""What gets a card, and when."""

from datetime import timedelta

import pytest

from medic.engine.advance import advance
from medic.errors import TemporaryError
from medic.sandbox import Crash, Needs
from tests.support import payloads

NOISY = Needs(minutes=10, noise=["RuntimeError: CUDA out of memory. Tried to allocate 2.00 GiB"])


def test_a_job_that_succeeds_despite_errors_in_its_log_gets_no_card(team):
    team.box.logs.sink = "errors"
    team.submit(NOISY)
    team.until("recovered")
    assert team.box.slack.messages == []
    assert team.calls("ListLogEntries") == []


def test_a_cancelled_job_gets_no_card(team):
    team.box.logs.sink = "errors"
    name = team.submit(NOISY)
    team.until("watching")
    team.box.jobs.cancel(name)
    team.until("dismissed")
    assert team.box.slack.messages == []


def test_a_line_that_says_failed_is_not_believed_while_the_job_runs(team):
    name = team.submit(Needs(minutes=10))
    team.publish(payloads.job_entry("Job failed.", name))
    team.until("recovered")
    assert team.box.slack.messages == []


def test_the_final_diagnosis_waits_for_the_jobs_error_and_its_log(team):
    name = team.submit()
    while team.box.jobs.get(name)["state"] != "JOB_STATE_FAILED":
        team.box.skip(timedelta(seconds=5))
    assert "error" not in team.box.jobs.get(name)
    team.publish(payloads.job_entry("Job failed.", name))
    assert team.incident.state == "watching"
    assert "diagnosed" not in team.events
    assert team.until("proposed").diagnosis.cause == "host_oom"


def test_a_bug_in_the_job_gets_advice_and_no_button(team):
    trace = ["Traceback (most recent call last):", '  File "/app/t.py", line 7, in <module>']
    team.submit(Needs(crash=Crash([*trace, "KeyError: 'label'"])))
    assert team.until("advised").diagnosis.cause == "user_code"
    assert "KeyError: 'label'" in team.card_text
    assert not team.choices


def test_a_step_whose_pipeline_is_gone_is_diagnosed_and_not_resubmitted(team):
    team.submit(labels={"vertex-ai-pipelines-run-billing-id": "42"})
    assert team.until("advised").diagnosis.cause == "host_oom"
    assert "step of a pipeline" in team.card_text


def test_an_alert_on_a_running_job_gets_a_card_that_later_shows_its_failure(team):
    team.publish(payloads.job_alert(team.submit()))
    assert "The job has not ended" in team.card_text
    assert "Watchdog" in team.card_text
    team.until("proposed")
    assert "Out of RAM" in team.card_text
    assert len(team.card.replies) == 1


def test_an_alert_gets_a_card_though_the_job_was_already_watched_quietly(team):
    name = team.submit(Needs(minutes=60))
    team.publish(payloads.job_entry("a warning", name, "workerpool0-0", severity="ERROR"))
    assert team.box.slack.messages == []
    team.publish(payloads.job_alert(name))
    assert "Watchdog" in team.card_text


@pytest.mark.parametrize(
    ("type", "labels"),
    [
        ("aiplatform.googleapis.com/Endpoint", {"project_id": "acme-ml"}),
        ("aiplatform.googleapis.com/Endpoint", payloads.ENDPOINT_LABELS),
        ("aiplatform.googleapis.com/IndexEndpoint", {"index_endpoint_id": "5"}),
        ("aiplatform.googleapis.com/PipelineJob", {"pipeline_job_id": "nightly-1"}),
        ("gce_instance", {"instance_id": "9", "notebooks-product": "workbench-instances"}),
        ("cloudml_job", {"job_id": "404"}),
        ("consumer_quota", {"service": "aiplatform.googleapis.com"}),
    ],
    ids=["aggregated", "deleted", "index", "pipeline", "notebook", "no such job", "quota"],
)
def test_any_open_alert_on_vertex_gets_a_card(team, type, labels):
    team.publish(payloads.alert(type, labels, metric_type=""))
    assert team.until("advised").diagnosis.cause == "unknown"
    assert "Watchdog: Something is above its threshold." in team.card_text


def test_a_job_that_is_no_custom_job_gets_a_card_only_once_it_fails(team):
    team.publish(payloads.job_entry("a warning", "404", "workerpool0-0", severity="ERROR"))
    assert (team.incident.state, team.box.slack.messages) == ("expired", [])

    team.box.logs.write("404", "service", "ERROR", "Replicas low on memory: workerpool0.")
    assert team.until("advised").diagnosis.cause == "host_oom"
    assert "No job has this id" in team.card_text


def test_a_refusal_to_read_the_job_is_not_taken_for_its_absence(team):
    team.box.permissions = set()
    team.submit()
    assert team.until("advised").diagnosis.cause == "host_oom"
    assert "aiplatform.customJobs.get" in team.card_text
    assert not team.choices


@pytest.mark.parametrize("error", ["PERMISSION_DENIED", "UNAVAILABLE"])
def test_a_fault_in_one_region_does_not_hide_a_job_in_another(team, error):
    team.box.faults.inject("GetCustomJob", error=error)
    team.submit()
    assert team.until("proposed").resource.location == "us-central1"


def test_a_temporary_fault_is_logged_and_the_incident_goes_on(team, failed_work):
    team.expects_nacks = True
    team.box.faults.inject("GetCustomJob", error="UNAVAILABLE", times=4)
    team.box.faults.inject("ListLogEntries", error="RESOURCE_EXHAUSTED")
    team.submit()
    assert team.until("proposed").stall is None
    assert (len(failed_work), team.box.pubsub.nacks) == (3, [])
    assert "stalled" not in team.events


def test_a_fault_that_lasts_is_put_on_a_card_until_it_passes(team):
    team.expects_nacks = True
    failing = [True]

    def series(*query):
        if failing:
            raise TemporaryError("Monitoring is down.")
        return monitoring.series(*query)

    monitoring = team.overlay("monitoring", series=series)
    team.deploy()
    team.box.tick(15)
    assert "keeps trying. Monitoring is down." in team.card_text
    assert team.events.count("stalled") == 1
    failing.clear()
    team.until("proposed")
    assert "Monitoring is down" not in team.card_text


@pytest.mark.parametrize("alerted", [False, True])
def test_a_passing_refusal_does_not_lose_the_jobs_later_failure(team, alerted):
    name = team.submit()
    team.box.permissions = set()
    warning = payloads.job_entry("a warning", name, "workerpool0-0", severity="ERROR")
    team.publish(payloads.job_alert(name) if alerted else warning)
    assert len(team.box.slack.messages) == alerted
    team.box.permissions = None
    assert team.until("proposed").diagnosis.cause == "host_oom"


def test_the_log_is_read_again_when_its_last_lines_can_be(team):
    job = team.submit()
    team.box.skip(timedelta(hours=1))
    real = team.overlay("jobs", get=lambda job: just_ended(real.get(job)))
    ended = {"endTime": team.box.now.isoformat()}

    def just_ended(found):
        return found._replace(json=found.json | ended)

    team.publish(payloads.job_entry("Job failed.", job))
    assert team.incident.state == "watching"
    team.box.calls.clear()
    team.box.tick()
    assert team.calls("ListLogEntries")
    assert team.incident.state == "proposed"


def test_a_second_delivery_does_not_read_the_log_again(team):
    def job_log(*query):
        advance(team.bot.context, team.incident.id)
        return log_reader.job_log(*query)

    log_reader = team.overlay("log_reader", job_log=job_log)
    team.submit()
    team.until("proposed")
    reads = (each for each in team.calls("ListLogEntries") if not each.page_token)
    assert sum("ml_job" in each.filter for each in reads) == 2  # One early read, and one final.


def test_reads_that_run_side_by_side_do_not_starve_each_other(team):
    team.configure(limits={"log_reads_per_minute": 10})
    team.box.logs.empty_pages = 3
    for number in range(6):
        team.submit(name=f"job-{number}")
    team.until("watching")

    def job_log(*query):
        """Every other worker gets its turn before this one's next page."""
        for each in team.incidents:
            advance(team.bot.context, each.id)
        return log_reader.job_log(*query)

    log_reader = team.overlay("log_reader", job_log=job_log)
    team.box.tick(10)
    assert [each.state for each in team.incidents] == ["proposed"] * 6


@pytest.mark.parametrize("trouble", ["refused", "endless"])
def test_a_log_that_cannot_be_read_is_said_to_be_missing(team, trouble):
    if trouble == "refused":
        team.box.permissions = {"aiplatform.customJobs.get"}
    else:
        team.box.logs.empty_pages = 50
    team.submit(Needs(crash=Crash(["KeyError: 'label'"])))
    assert team.until("advised").diagnosis.cause == "unknown"
    assert ("logging.logEntries.list" if trouble == "refused" else "partly read") in team.card_text


def test_a_fix_made_without_the_log_says_so(team):
    team.box.permissions = {"aiplatform.customJobs.get"}
    team.submit()
    team.until("proposed")
    assert "The log could not be read" in team.card_text


def test_many_failures_at_once_stay_within_the_log_allowance(team):
    team.configure(limits={"log_reads_per_minute": 10})
    for number in range(12):
        team.submit(name=f"job-{number}")
    reads = []
    for _ in range(20):
        team.box.tick()
        reads.append(len(team.calls("ListLogEntries")) - sum(reads))
    assert max(reads) == 10
    assert [each.state for each in team.incidents] == ["proposed"] * 12


def test_a_clone_that_carries_the_bots_labels_is_an_incident_of_its_own(team):
    team.submit()
    first = team.until("proposed")
    team.submit(labels={"medic-incident": first.id, "medic-attempt": "1"})
    team.box.tick(15)
    assert [each.state for each in team.incidents] == ["proposed", "proposed"]


def test_a_budget_gets_one_card_for_each_threshold_and_period(team):
    for fields in [
        {},
        {"alertThresholdExceeded": 0.9},
        {"alertThresholdExceeded": 0.9, "costAmount": 990},
        {"alertThresholdExceeded": 1.0},
        {"alertThresholdExceeded": 0.9},
        {"alertThresholdExceeded": 0.9, "costIntervalStart": "2027-01-01T08:00:00Z"},
    ]:
        team.publish(payloads.budget(**fields), budgetId="b-1")
    assert [each.diagnosis.cause for each in team.incidents] == ["budget"] * 3
    assert team.box.slack.messages[0].text.endswith(": ML research")
    assert "has passed 90%: 930.50 of 1,000.00 EUR" in str(team.box.slack.messages[0].blocks)
