from datetime import UTC, datetime, timedelta

from medic.model import job_history
from medic.model.job_history import Busy, JobHistory
from medic.model.limits import HOUR
from medic.savings import history_of
from tests.savings.estate import CONFIG, NOW, job

START = datetime(2026, 12, 1, tzinfo=UTC)


def busy(start, end, hours):
    return Busy(start=START + start * HOUR, end=START + end * HOUR, time=timedelta(hours=hours))


def test_time_in_which_two_parts_overlap_counts_once():
    assert (busy(0, 10, 9) + busy(8, 20, 12)).time == 19 * HOUR
    assert (busy(12, 20, 8) + busy(0, 10, 9)).time == 17 * HOUR
    assert (busy(0, 20, 20) + busy(2, 18, 3)).time == 20 * HOUR


def test_a_history_that_is_too_large_to_store_keeps_the_costliest_families(monkeypatch):
    jobs = [job(name="x" * hours, hours=hours, day=3) for hours in range(1, 40)]
    history = history_of("acme-ml", jobs, [], CONFIG, NOW)
    assert JobHistory.unpacked(history.packed()) == history

    monkeypatch.setattr(job_history, "_MOST_BYTES", most := len(history.packed()) // 2)
    assert len(history.packed()) <= most
    kept = JobHistory.unpacked(history.packed()).families.values()
    hours = sorted(each.longest_hours for each in kept)
    assert 5 < len(hours) < 39
    assert hours == list(range(40 - len(hours), 40))
