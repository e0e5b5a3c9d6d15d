"""However the drill ends, its own jobs end with it, and nobody else's."""

import signal
from datetime import timedelta

import pytest

from medic.cli.drill.report import DrillReport
from medic.errors import TemporaryError
from medic.sandbox import Needs


@pytest.fixture(autouse=True)
def signals_as_at_a_terminal():
    """Under nohup or in the background they are ignored, and the drill respects that."""
    handlers = {signal.SIGINT: signal.default_int_handler, signal.SIGHUP: signal.SIG_DFL}
    inherited = {each: signal.signal(each, handler) for each, handler in handlers.items()}
    yield
    for each, handler in inherited.items():
        signal.signal(each, handler)


def stop_when(site, condition, how=signal.SIGINT):
    site.when(condition, lambda: signal.raise_signal(how))


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_cancels_the_first_job_and_no_other(deployed, how):
    usual = signal.getsignal(how)
    deployed.team.submit(Needs(minutes=20))
    stop_when(deployed, lambda: len(deployed.jobs) == 2, how)
    assert deployed.drill() == 130
    assert (
        f"Cancelled job {deployed.jobs[1]['name'].rpartition('/')[2]}."
        in deployed.rows["cleanup"]["message"]
    )
    assert signal.getsignal(how) == usual
    deployed.assert_nothing_is_left()
    assert deployed.states == ["SUCCEEDED", "CANCELLED"]


def test_a_job_that_has_failed_unheard_gets_no_card_later(deployed):
    deployed.configure(playbooks={"more_memory": "auto"})
    deployed.down.add("on_log")
    stop_when(deployed, lambda: deployed.states == ["FAILED"])
    assert deployed.drill() == 130
    deployed.assert_nothing_is_left()
    assert (deployed.states, deployed.box.slack.messages) == (["FAILED"], [])


def test_an_open_card_can_no_longer_be_approved(deployed):
    stop_when(deployed, "proposed")
    assert deployed.drill() == 130
    deployed.press()  # Before the card has been drawn again.
    deployed.assert_nothing_is_left()
    assert deployed.states == ["FAILED"]
    assert deployed.team.incident.dismissed_by == f"google:{deployed.box.user}"
    assert deployed.medic("audit", "verify").code == 0


def test_the_rerun_is_cancelled_and_a_copy_of_it_is_not(deployed):
    def copy_the_rerun():
        fields = {key: deployed.jobs[1][key] for key in ("displayName", "labels", "jobSpec")}
        deployed.box.jobs.submit("us-central1", fields)

    deployed.when("proposed", deployed.press)
    deployed.when("verifying", copy_the_rerun)
    stop_when(deployed, lambda: len(deployed.jobs) == 3)
    assert deployed.drill() == 130
    deployed.assert_nothing_is_left()
    assert deployed.states == ["FAILED", "CANCELLED", "SUCCEEDED"]


def lose_the_answer(site, listed_after):
    site.box.jobs.list_lag = timedelta(minutes=listed_after)
    site.box.faults.inject("CreateCustomJob", "DEADLINE_EXCEEDED", after=True)


def stop_at_an_unconfirmed_rerun(site, listed_after):
    site.when("proposed", lambda: (lose_the_answer(site, listed_after), site.press()))
    stop_when(site, lambda: len(site.jobs) == 2)


def test_a_rerun_that_vertex_has_not_confirmed_is_found_and_cancelled(deployed):
    stop_at_an_unconfirmed_rerun(deployed, listed_after=3)
    assert deployed.drill() == 130
    deployed.assert_nothing_is_left()
    assert deployed.states == ["FAILED", "CANCELLED"]


@pytest.mark.parametrize(
    ("lose", "code"), [(lose_the_answer, 2), (stop_at_an_unconfirmed_rerun, 130)]
)
def test_a_job_that_was_sent_and_is_not_found_may_exist(deployed, lose, code):
    lose(deployed, listed_after=30)
    assert deployed.drill() == code
    row, label = deployed.rows["cleanup"], deployed.jobs[-1]["labels"]["medic-drill"]
    assert (row["status"], "it may exist" in row["message"]) == ("unchecked", True)
    (command,) = row["commands"]
    assert command.startswith("gcloud ai custom-jobs list")
    assert f"labels.medic-drill={label}" in command


def test_it_says_that_it_cleans_up_before_it_does(deployed, monkeypatch):
    def tell(_, text, *commands):
        told.append((text.partition(":")[0], deployed.states))
        if "Cleaning" in text:
            raise BrokenPipeError  # As when the terminal has been closed.

    told = []
    monkeypatch.setattr(DrillReport, "tell", tell)
    stop_when(deployed, lambda: deployed.states == ["RUNNING"])
    assert deployed.drill() == 130
    assert (told[-1], deployed.states) == (("Cleaning up", ["RUNNING"]), ["CANCELLING"])


@pytest.mark.parametrize(("jobs", "link"), [(1, "job"), (2, "verdict")])
def test_a_job_that_somebody_cancels_is_no_fault_of_the_install(deployed, jobs, link):
    deployed.configure(playbooks={"more_memory": "auto"})
    deployed.when(
        lambda: len(deployed.jobs) == jobs,
        lambda: deployed.box.jobs.cancel(deployed.jobs[-1]["name"]),
    )
    assert deployed.drill() == 2
    assert "Somebody cancelled job" in deployed.rows[link]["message"]


def test_a_lost_answer_to_the_drills_own_create_makes_no_second_job(deployed):
    lose_the_answer(deployed, listed_after=4)
    deployed.when("proposed", deployed.press)
    assert deployed.drill() == 0
    assert deployed.states == ["FAILED", "SUCCEEDED"]


def test_a_second_signal_does_not_cut_the_cleanup_short(deployed):
    def stop_twice():
        deployed.box.faults.inject("CancelCustomJob")
        stop_when(deployed, lambda: True)
        signal.raise_signal(signal.SIGINT)

    deployed.when(lambda: deployed.jobs, stop_twice)
    assert deployed.drill() == 130
    assert len(deployed.team.calls("CancelCustomJob")) == 2
    assert deployed.states == ["CANCELLING"]


def test_a_job_that_cannot_be_cancelled_comes_with_the_command(deployed):
    deployed.box.faults.inject("CancelCustomJob", "PERMISSION_DENIED")
    stop_when(deployed, lambda: deployed.jobs)
    deployed.drill()
    id = deployed.jobs[0]["name"].rpartition("/")[2]
    command = f"gcloud ai custom-jobs cancel {id} --project=acme-ml --region=us-central1"
    assert (deployed.broken["check"], deployed.broken["commands"]) == ("cleanup", [command])


def test_the_job_is_cancelled_even_if_the_store_is_down(deployed, monkeypatch):
    def refuse(*_):
        raise TemporaryError("Firestore is down.")

    def break_the_store():
        deployed.down |= {"on_log", "on_work"}
        monkeypatch.setattr(deployed.team.bot.store, "_read", refuse)

    deployed.when(lambda: deployed.jobs, break_the_store)
    stop_when(deployed, lambda: deployed.jobs)
    deployed.drill()
    assert deployed.states == ["CANCELLING"]
    assert "the bot may still rerun" in deployed.broken["message"]


def test_a_passing_outage_is_waited_out_and_a_lasting_one_is_not(deployed):
    deployed.down |= {"on_log", "on_work"}
    deployed.pending_minutes = 0
    deployed.box.faults.inject("GetCustomJob", times=31)
    assert deployed.drill() == 2
    assert "The drill cannot go on" in deployed.rows["job"]["message"]
    assert deployed.statuses("job", "sink", "cleanup") == ["unchecked", "skipped", "ok"]
    assert len(deployed.team.calls("GetCustomJob")) == 32
