from datetime import timedelta
from types import SimpleNamespace

import pytest

from handlers import signals
from medic.errors import TemporaryError
from medic.sandbox import Needs
from tests.support import payloads


def work_messages(team):
    """Leaves out the message that every job sends when it is submitted."""
    published = (each for each in team.box.pubsub.published if b"provisioning" not in each.data)
    return [each for each in published if each.topic == team.box.pubsub.work_topic]


def test_repeats_cost_no_write_and_no_work(team):
    name = team.submit(Needs(minutes=60))
    entries = [
        payloads.job_entry("Job failed.", name),
        payloads.job_entry("The replica workerpool0-1 exited with a non-zero status of 1.", name),
        payloads.job_entry("Traceback", name, "workerpool0-0", severity="ERROR"),
    ]
    team.publish(entries[0])
    before = (team.incident.revision, len(team.calls("GetCustomJob")))
    for entry in entries * 2:
        team.configure()  # A new instance each time, so that no cache helps.
        team.publish(entry)
    assert (team.incident.revision, len(team.calls("GetCustomJob"))) == before


def test_the_end_of_a_job_wakes_an_incident_that_is_polling_slowly(team):
    name = team.submit(Needs(minutes=600))
    team.publish(payloads.job_entry("a warning", name, "workerpool0-0", severity="ERROR"))
    team.box.tick(60)
    looks = len(team.calls("GetCustomJob"))
    assert looks < 30
    team.publish(payloads.job_entry("Job failed.", name, timestamp=team.box.now.isoformat()))
    assert len(team.calls("GetCustomJob")) == looks + 1


def test_a_line_about_a_job_whose_incident_has_ended_opens_nothing(team):
    name = team.submit()
    team.until("proposed")
    team.click("Dismiss")
    later = team.box.now + timedelta(days=1)
    team.publish(payloads.job_entry("Job failed.", name, timestamp=later.isoformat()))
    assert team.incident.state == "dismissed"


def test_a_signal_that_could_not_be_published_is_delivered_again(team):
    team.expects_nacks = True
    team.box.faults.inject("Publish", error="UNAVAILABLE", times=3)
    team.publish(payloads.budget(alertThresholdExceeded=0.5))
    assert len(team.box.pubsub.nacks) == 1
    assert team.box.slack.messages == []
    team.box.tick()
    assert team.card


def test_an_idle_tick_publishes_nothing(team):
    team.submit()
    team.until("proposed")
    team.box.tick(11 - team.box.now.minute % 10)  # Until a patrol has just been made.
    before = len(work_messages(team))
    team.box.tick(5)
    assert [each.data for each in work_messages(team)[before:]] == [b"tick"] * 5


def test_a_project_is_one_project_by_number_and_by_id(team):
    team.configure(projects=[{"id": "acme-ml", "number": 123456789012, "regions": "us-central1"}])
    for container in ("projects/123456789012", "123456789012", "acme-ml"):
        labels = payloads.ENDPOINT_LABELS | {"resource_container": container}
        team.publish(
            payloads.alert(labels=labels, scoping_project_id="hub", scoping_project_number=1)
        )
    assert team.incident.resource.project == "acme-ml"


def test_a_storm_of_a_jobs_error_lines_is_one_message(team):
    name = team.submit(Needs(minutes=600))
    for minute in range(50):
        at = (team.box.now - timedelta(minutes=50 - minute)).isoformat()
        hear(
            team, payloads.job_entry("Boom", name, "workerpool0-0", severity="ERROR", timestamp=at)
        )
    assert len(work_messages(team)) == 1
    hear(team, job_end(team, name=name))
    assert team.incident.woken_at == team.box.now


def oom_line(team, seconds_ago=0):
    at = team.box.now - timedelta(seconds=seconds_ago)
    text = f"torch.OutOfMemoryError: CUDA out of memory. Tried to allocate {seconds_ago} MiB"
    return payloads.entry(
        payloads.ENDPOINT, payloads.ENDPOINT_LABELS, text, timestamp=at.isoformat()
    )


def job_end(team, seconds_ago=0, name="123"):
    at = team.box.now - timedelta(seconds=seconds_ago)
    return payloads.job_entry("Job failed.", name, timestamp=at.isoformat())


def hear(team, entry):
    signals.receive(team.bot, {"message": payloads.message(entry)})
    team.box.settle()


@pytest.mark.parametrize("line", [oom_line, job_end])
def test_a_storm_of_lines_is_one_message_for_each_half_minute_of_it(team, line):
    for ago in [*range(100, 0, -1), 200, 50]:
        hear(team, line(team, ago))
    assert (len(work_messages(team)), len(team.incidents)) == (4, 1)


def test_a_line_that_could_not_be_published_is_no_repeat_when_it_comes_again(team):
    team.box.faults.inject("Publish", error="UNAVAILABLE", times=3)
    with pytest.raises(TemporaryError):
        hear(team, job_end(team))
    hear(team, job_end(team))
    assert team.incident.woken_at


def test_a_later_line_still_wakes_the_incident(team):
    name = team.submit(Needs(minutes=600))
    hear(team, job_end(team, 300, name))
    hear(team, job_end(team, 5, name))
    assert team.incident.woken_at == team.box.now - timedelta(seconds=5)
    assert len(work_messages(team)) == 2


def test_a_much_later_line_still_starts_a_new_episode(team):
    first = oom_line(team)
    team.publish(first)
    team.box.tick(2)
    assert not team.incident.state.is_open
    team.box.skip(timedelta(hours=2))
    team.configure()
    hear(team, first)
    hear(team, oom_line(team, 5))
    assert len(team.incidents) == 2


def test_a_repeat_is_known_by_its_resource_and_so_hides_no_other(team):
    hear(team, oom_line(team))
    other = oom_line(team)
    other["resource"]["labels"] = payloads.ENDPOINT_LABELS | {"endpoint_id": "78"}
    hear(team, other)
    assert {each.resource.id for each in team.incidents} == {"77", "78"}


def test_a_line_that_only_mentions_memory_does_not_hide_a_real_one(team):
    hear(team, oom_line(team) | {"textPayload": "INFO GPU KV cache usage: 3.1%"})
    assert team.incidents == []
    hear(team, oom_line(team))
    assert team.incident.signal.cause == "gpu_oom"


def test_a_storm_of_ignored_entries_makes_one_line_for_each_reason(team, caplog, monkeypatch):
    monkeypatch.setattr(signals, "time", SimpleNamespace(monotonic=lambda: seconds))
    caplog.set_level("INFO", "handlers")
    for seconds in (0, 1, 2, 60):
        hear(team, payloads.job_entry(f"step {seconds}", task="workerpool0-0"))
        hear(team, payloads.entry("k8s_container", {}, "reset"))
    assert len(caplog.messages) == 4
    assert len(set(caplog.messages)) == 2
