"""Many entries about one job, and many jobs at once."""

import json

import pytest

from medic.model.attempt import Verdict
from medic.sandbox import Crash, Needs
from medic.slack.card import CardContext
from medic.slack.shared_card import render_shared_card
from tests.support.payloads import job_entry
from tests.support.team import HUNGRY, SWEEP


def crash(last_line):
    frame = '  File "/app/train.py", line 7, in <module>'
    return Needs(minutes=10, crash=Crash(["Traceback (most recent call last):", frame, last_line]))


def test_ten_thousand_entries_give_one_incident_one_card_and_few_log_reads(team):
    team.box.logs.empty_pages = 0
    team.configure(people={"U0DEV": "dev@acme.example"})
    name = team.submit()
    team.box.tick(5)
    job, sink = name.rpartition("/")[2], team.box.pubsub.log_topic
    for minute in range(10):
        for number in range(1000):
            text = f"RuntimeError: worker {minute}.{number} lost its peer"
            team.box.logs.write(job, "workerpool0-0", "ERROR", text)
            entry = job_entry(text, job, "workerpool0-0", severity="ERROR", insertId=text)
            team.box.pubsub.publish(sink, json.dumps(entry).encode())
        team.box.tick()
    assert (team.incident.state, team.events.count("diagnosed")) == ("proposed", 1)
    assert team.card
    assert len(team.calls("ListLogEntries")) <= 5


def test_two_hundred_jobs_share_a_card_and_the_log_quota_and_take_one_click(team):
    team.configure(limits={"log_reads_per_minute": 40})
    team.sweep(200)
    reads = []
    for _ in range(22):
        team.box.tick()
        reads.append(len(team.calls("ListLogEntries")) - sum(reads))
    assert max(reads) == 40
    assert len(team.calls("GetCustomJob")) < 5 * 200
    assert team.states == {"proposed": 200}
    assert "Out of RAM: 200 jobs like sweep-" in team.card.text
    assert len(team.card.versions) < 25
    assert len(team.card.replies) <= 2

    team.click("Approve all 200")
    team.box.tick(16)  # The bot leaves most of Vertex AI's requests a minute to the team.
    seeds = [each.request["customJob"]["displayName"] for each in team.box.changes]
    assert len(seeds) == len(set(seeds)) == 200


@pytest.fixture
def sweep(team):
    team.sweep(4)
    team.box.tick(12)
    assert team.states == {"proposed": 4}
    return team


def test_a_shared_card_follows_its_jobs_to_the_end(sweep):
    assert sweep.card_text.count("n1-standard-8 → n1-highmem-8") == 1
    sweep.click("Approve all 4")
    assert "accepted for 4" in sweep.whisper
    sweep.box.tick(30)
    assert sweep.card.text.startswith("✅ Fixed")
    assert "✅ Fixed: 4" in sweep.card_text
    assert "Fixes approved by <@U0ONCALL>" in sweep.card_text
    assert not sweep.choices


def test_one_click_approves_only_as_many_as_fit_the_day(sweep):
    sweep.configure(limits={"usd_per_day": sweep.latest().offers[0].plan.usd_charged * 3.5})
    sweep.click("Approve all 4")
    assert "accepted for 2 of the jobs. It was refused for 2" in sweep.whisper
    assert "limits.usd_per_day" in sweep.whisper
    assert (len(sweep.box.changes), sweep.states["proposed"]) == (2, 2)


def test_a_click_does_not_approve_a_job_that_joined_after_it_was_drawn(sweep):
    old = sweep.button("Approve all 4")
    sweep.submit(name="sweep-9", image=SWEEP, args=["--seed=9"])
    sweep.box.tick(12)
    sweep.click(button=old)
    assert (len(sweep.box.changes), sweep.latest().state) == (4, "proposed")


def test_the_button_of_a_card_that_has_since_become_shared_approves_its_own_job(team):
    team.sweep(1)
    first = team.until("proposed")
    old = team.button()
    team.submit(name="sweep-9", image=SWEEP, args=["--seed=9"])
    team.box.tick(12)
    team.click(button=old)
    assert [each.id for each in team.incidents if each.attempts] == [first.id]


def test_two_approvers_are_needed_by_the_total_of_the_click(sweep):
    usd = sweep.latest().offers[0].plan.usd_charged
    sweep.configure_slack(
        {"approvers": ["U0ADA", "U0BOB"]}, limits={"two_approvers_above_usd": usd * 2}
    )
    sweep.box.tick(16)
    assert "That needs two approvers" in sweep.card_text
    sweep.click("Approve all 4", user="U0ADA")
    assert "needs a second approver" in sweep.card_text
    assert "A second approver is needed" in sweep.whisper
    assert not sweep.box.changes
    sweep.click("Approve all 4", user="U0BOB")
    assert len(sweep.box.changes) == 4


def test_an_owners_allowance_is_held_against_the_total_of_the_click(sweep):
    usd = sweep.latest().offers[0].plan.usd_charged
    sweep.configure(rules=[{"owner": "U0ADA", "owner_may_approve_usd": usd * 2}])
    sweep.click("Approve all 4", user="U0ADA")
    assert not sweep.box.changes


def test_a_click_on_a_shared_card_needs_authority_and_counts_once(sweep):
    sweep.box.pubsub.repeat = True
    sweep.click("Approve all 4", user="U0INTERN")
    assert not sweep.box.changes
    sweep.click("Dismiss all 4")
    assert (sweep.states, len(sweep.box.slack.private)) == ({"dismissed": 4}, 2)


@pytest.mark.parametrize(
    ("first", "second", "fields", "cards"),
    [
        (crash("KeyError: 'label_17'"), crash("KeyError: 'label_23'"), {}, 1),
        (crash("KeyError: 'label'"), crash("ZeroDivisionError: division by zero"), {}, 2),
        (HUNGRY, Needs(minutes=10, disk_gb=500), {}, 2),
        (HUNGRY, HUNGRY, {"name": "tagger-1"}, 2),
        (HUNGRY, HUNGRY, {"image": "gcr.io/acme-ml/other:1"}, 2),
    ],
)
def test_only_the_same_failure_of_the_same_program_is_merged(team, first, second, fields, cards):
    team.submit(first, name="sweep-1", image=SWEEP)
    team.submit(second, **{"name": "sweep-2", "image": SWEEP} | fields)
    team.box.tick(20)
    assert (len(team.incidents), len(team.box.slack.messages)) == (2, cards)


def test_reruns_that_are_stuck_in_the_queue_are_reported_on_a_shared_card_too(sweep):
    sweep.box.jobs.stockout_minutes = 200
    sweep.click("Approve all 4")
    sweep.box.tick(20)
    before = len(sweep.card.replies)
    sweep.box.tick(60)
    assert len(sweep.card.replies) > before
    assert "still pending" in sweep.card_text


def test_an_owner_whose_job_joins_a_card_is_notified_once(team):
    owners = [{"name": "sweep-0", "owner": "U0ADA"}, {"name": "sweep-9", "owner": "U0BOB"}]
    team.configure(rules=owners)
    team.sweep(1)
    team.until("proposed")
    team.submit(name="sweep-9", image=SWEEP, args=["--seed=9"])
    team.box.tick(50)
    calls = [each.text for each in team.card.replies if "<@" in each.text]
    assert calls == ["<@U0BOB> this is about your job."]


def test_a_job_that_resumes_is_shown_apart_from_one_that_may_not(team):
    needs = Needs(minutes=30, ram_gb=41, checkpoint_every_minutes=1)
    resuming = ["--seed=1", "--output_dir=gs://acme-runs/1", "--resume_from_checkpoint=true"]
    team.submit(needs, name="sweep-1", image=SWEEP, args=resuming)
    team.submit(needs, name="sweep-2", image=SWEEP, args=["--seed=2"])
    team.box.tick(20)
    assert "should resume from a checkpoint" in team.card_text
    assert "may start from the beginning" in team.card_text


def test_a_failure_long_after_the_others_gets_a_card_of_its_own(sweep):
    sweep.box.tick(30)
    sweep.submit(name="sweep-9", image=SWEEP, args=["--seed=9"])
    sweep.box.tick(12)
    assert len(sweep.box.slack.messages) == 2


def test_a_retry_that_fails_in_another_way_leaves_the_shared_card(team):
    team.sweep(2, Needs(minutes=10, ram_gb=41, crash=Crash(["ModuleNotFoundError: No module x"])))
    team.box.tick(12)
    team.click("Approve all 2")
    team.box.tick(30)
    assert team.states == {"gave_up": 2}
    texts = [each.text for each in team.box.slack.messages]
    assert all("Missing or mismatched package" in text for text in texts)
    assert len({each.card for each in team.incidents}) == len(texts) == 2


@pytest.mark.parametrize("filler", ["x", "&", "💥", "<!channel>"])
def test_the_largest_shared_card_is_one_that_slack_accepts(sweep, filler):
    incident, long = sweep.latest(), filler * 5000
    diagnosis = incident.diagnosis.but(evidence=(long,) * 9, gaps=(long,))
    best = incident.offers[0]
    diff = (best.plan.diff[0].but(field=long),) * 9
    members = [
        incident.but(
            id=f"{incident.id}{n}",
            display_name=long,
            resource=incident.resource.but(project="p" * 60, id="r" * 128),
            note=long,
            diagnosis=diagnosis,
            offers=(
                best.but(
                    plan=best.plan.but(summary=long, playbook=str(n), diff=diff, notes=(long,)),
                    verdict=Verdict(mode="approve", reasons=(long,)),
                ),
            ),
        )
        for n in range(50)
    ]
    owners = [f"U0OWNER{n:04}" for n in range(50)]
    drawing = render_shared_card(members, CardContext(sweep.box.now, owners))
    sweep.bot.context.slack.post(sweep.box.slack.channel, "large", drawing)
    assert "<!channel>" not in json.dumps([drawing.text, drawing.blocks])
    assert [len(offer_batch.offers) for offer_batch in drawing.offer_batches] == [4, 50]
