from itertools import repeat

import pytest

from medic.diagnosis.logs.workloads import first_entries
from medic.model.evidence import LogLine


@pytest.mark.parametrize(("length", "held"), [(100, 300), (1_000_000, 8)])
def test_a_guess_holds_only_the_start_of_a_log_and_loses_no_entry(length, held):
    log = repeat(LogLine("x" * length), 1000)
    assert len(list(first_entries(log))) == held
    assert len(list(log)) == 1000 - held
