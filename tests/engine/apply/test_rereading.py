"""What is read again at the click, and what is reported when Vertex refuses or stalls."""

import pytest

from medic.cli.demo.stories import REGION, custom_job
from medic.cloud.calls import CHANGE_PERMISSIONS, OWN_PERMISSIONS, READ_PERMISSIONS
from medic.sandbox import Needs
from tests.stories.test_pipelines import RAM, start
from tests.support.team import HUNGRY

ARGS = ["--lr=0.1", "--batch_size=32"]
LARGER = {"machineType": "n1-highmem-16"}


@pytest.fixture
def proposed(team):
    team.submit(args=ARGS)
    team.until("proposed")
    return team


def test_a_job_that_somebody_has_resubmitted_is_not_resubmitted_again(proposed):
    theirs = proposed.submit(args=ARGS, machine=LARGER)
    proposed.click()
    assert f"resubmitted it, as job {theirs.rpartition('/')[2]}" in proposed.card_text
    assert (proposed.incident.state, proposed.box.changes) == ("superseded", [])


def test_one_that_may_have_been_is_sent_only_if_a_person_says_so_again(proposed):
    proposed.submit(args=["--lr=0.1", "--batch_size=16"], machine=LARGER)
    proposed.click()
    assert "Somebody may have resubmitted it" in proposed.card.replies[-1].text
    assert not proposed.box.changes
    proposed.click()
    assert len(proposed.box.changes) == 1


def test_a_person_is_asked_again_if_the_job_that_they_were_told_of_is_gone(proposed):
    first = proposed.submit(args=[*ARGS, "--dry_run"], machine=LARGER)
    proposed.click()
    proposed.box.jobs.cancel(first)
    second = proposed.submit(args=["--lr=0.1", "--batch_size=16"], machine=LARGER)
    proposed.click()
    assert second.rpartition("/")[2] in proposed.card.replies[-1].text
    assert not proposed.box.changes


def test_a_pipeline_that_its_owner_has_started_with_more_memory_is_not_rerun_unasked(team):
    start(team, "parameter_limits", {"train": RAM})
    team.until("proposed", of="pipeline")
    start(team, "parameter_limits", {"train": Needs(minutes=600)}, "by-hand", memory="52G")
    team.click()
    assert "by-hand is much like it" in team.card_text
    assert not team.box.changes


def test_its_offer_is_withdrawn_without_a_click(proposed):
    proposed.submit(args=ARGS, machine=LARGER)
    proposed.until("superseded", minutes=31)
    assert not proposed.choices


def test_a_later_run_with_other_settings_is_other_work(proposed):
    proposed.submit(args=["--lr=0.2", "--batch_size=32"], machine=LARGER)
    proposed.click()
    assert proposed.box.changes


def test_nor_does_a_resubmission_count_that_was_cancelled(proposed):
    proposed.box.jobs.cancel(proposed.submit(args=ARGS, machine=LARGER))
    proposed.click()
    assert proposed.box.changes


def test_one_made_while_the_bots_retry_ran_stops_the_next_attempt(team):
    needs = Needs(minutes=10, ram_gb=60)
    team.submit(needs)
    team.until("proposed")
    team.click()
    team.box.tick(2)
    team.submit(needs, machine=LARGER)
    team.until("proposed")
    team.click()
    assert (team.incident.state, len(team.box.changes)) == ("superseded", 1)


def test_if_the_list_is_refused_nothing_is_sent_and_the_card_says_what_is_missing(proposed):
    proposed.box.permissions = (READ_PERMISSIONS | CHANGE_PERMISSIONS | OWN_PERMISSIONS) - {
        "aiplatform.customJobs.list"
    }
    proposed.click()
    assert "needs aiplatform.customJobs.list" in proposed.card_text
    assert (proposed.incident.state, proposed.box.changes) == ("proposed", [])


def test_a_refusal_to_act_as_the_jobs_account_comes_with_its_remedy(team):
    account = "trainer@acme-ml.iam.gserviceaccount.com"
    job = custom_job("trainer", {"machineType": "n1-standard-8"}, [])
    job["jobSpec"]["serviceAccount"] = account
    team.box.jobs.submit(REGION, job, HUNGRY)
    team.until("proposed")
    team.box.permissions = READ_PERMISSIONS | CHANGE_PERMISSIONS | OWN_PERMISSIONS
    team.click()
    assert f"roles/iam.serviceAccountUser on {account}" in team.card_text
    team.box.permissions = None
    team.click()
    team.until("fixed")


def test_a_retry_stuck_in_the_queue_is_reported_once_and_still_followed(proposed):
    proposed.box.jobs.stockout_minutes = 100
    proposed.click()
    proposed.box.tick(58)
    assert not proposed.card.replies
    proposed.box.tick(30)
    (reply,) = proposed.card.replies
    assert "still pending" in reply.text
    proposed.until("fixed")


def test_an_operation_that_hangs_is_reported(team):
    team.box.endpoints.operations_hang = True
    team.deploy()
    team.until("proposed")
    team.click()
    team.until("unconfirmed")
    assert "operation has not ended" in team.card.replies[-1].text
    assert len(team.box.changes) == 1
