"""The counts that keep the bot's work in proportion. benchmarks/speed has the times."""

from datetime import timedelta

import pytest

from benchmarks.rig.store import CountedStore
from medic.cloud import inventory
from medic.cloud.inventory import Inventory
from medic.engine.quota_queue import MINUTE, QuotaQueue
from tests.engine.patrol.patrol_runner import BROKEN
from tests.support import history


@pytest.fixture
def used(team):
    """Gives the use of the store that an act causes."""

    def count(act):
        team.bot.store.counts.clear()
        act()
        return team.bot.store.counts.copy()

    team.bot.store = CountedStore(team.bot.sqlite_path)
    return count


def test_an_idle_tick_is_one_read_however_long_the_history(team, used):
    team.box.tick()
    team.bot.store.commit(*history.busy_month(500)[0])
    assert used(team.box.tick) == {"store calls": 1, "store reads": 1}


def test_a_click_uses_the_store_no_more_as_history_grows(team, used):
    team.submit(name="early")
    team.submit(name="late")
    team.box.tick(12)
    early, late = team.box.slack.messages

    def approve(card):
        team.box.slack.click(card, card.buttons[0], user="U0ONCALL")
        team.box.settle()

    young = used(lambda: approve(early))
    team.bot.store.commit(*history.busy_month(500)[0])
    old = used(lambda: approve(late))
    assert team.sent == ["CreateCustomJob"] * 2
    for count in "store calls", "store reads", "store writes":
        assert old[count] == young[count]


def test_jobs_that_wait_for_log_reads_do_not_all_ask_at_every_tick(team):
    team.configure(limits={"log_reads_per_minute": 10})
    team.sweep(80)
    team.until("watching")
    team.box.tick(80 // 5 + 2)
    assert team.states == {"proposed": 80}
    hints = [
        each for each in team.box.pubsub.published if each.attributes.get("work") == "incident"
    ]
    assert len(hints) < 7 * 80


def test_a_line_is_of_one_project_and_empties_with_time():
    line, now = QuotaQueue(), history.NOW
    waits = [line.join("a", now, share=1) // MINUTE for _ in range(5)]
    assert waits == [0, 0, 1, 1, 2]
    assert not line.join("b", now, share=1)
    assert not line.join("a", now + 3 * MINUTE, share=1)


def test_the_reruns_of_a_sweep_do_not_list_each_other(team, monkeypatch):
    team.sweep(4)
    team.box.tick(12)
    search, listed = Inventory.search, []

    def noted(*query):
        listed.extend(found := search(*query))
        return found

    monkeypatch.setattr(Inventory, "search", noted)
    team.click("Approve all 4")
    assert (len(team.sent), listed) == (4, [])


def test_a_resubmission_is_seen_even_if_vertex_refuses_the_filter_on_labels(team):
    team.submit()
    team.until("proposed")
    team.submit()
    team.box.faults.inject("ListCustomJobs", "INVALID_ARGUMENT")
    team.click()
    assert (team.incident.state, team.sent) == ("superseded", [])


def test_pages_of_old_failures_cost_the_patrol_no_write(team, used, monkeypatch):
    monkeypatch.setattr(inventory, "PAGE_SIZE", 1)
    team.box.tick(11)
    empty = used(lambda: team.wait(minutes=10))
    for name in team.sweep(5, BROKEN):
        team.box.logs.lose(name)
    team.box.skip(timedelta(hours=1))
    team.box.tick(30)
    assert used(lambda: team.wait(minutes=10))["patrol writes"] == empty["patrol writes"]
