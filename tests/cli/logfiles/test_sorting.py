import random
import tempfile

import pytest

from medic.cli.logfiles import sorting
from medic.errors import InputError

ROWS = [(n // 3, n, "é\ud83d" * (n % 50)) for n in range(3000)]
ORDERS = {
    "in order": ROWS,
    "reversed": ROWS[::-1],
    "one sorted file after another": ROWS[::2] + ROWS[1::2],
    "from the middle outwards": ROWS[1500:] + ROWS[1499::-1],
    "shuffled": random.Random(0).sample(ROWS, len(ROWS)),
}


@pytest.fixture(autouse=True)
def little_memory(monkeypatch):
    """It holds about twenty rows, which makes more runs than can be merged at once."""
    monkeypatch.setattr(sorting, "IN_MEMORY", 5000)


@pytest.mark.parametrize("order", ORDERS)
def test_rows_that_do_not_fit_in_memory_are_sorted(order):
    assert list(sorting.sorted_rows(ORDERS[order], text=2)) == ROWS


def test_only_a_large_log_needs_a_folder_for_temporary_files(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    assert list(sorting.sorted_rows(ROWS[4::-1], text=2)) == ROWS[:5]
    with pytest.raises(InputError, match="set TMPDIR"):
        sorting.sorted_rows(ROWS, text=2)
