import pytest

from medic.diagnosis.logs.one_entry import has_finding
from medic.model.kinds import Workload


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.", True),
        ("Loading\nOut of memory: Killed process 812 (python3)", True),
        ("WARNING: ran out of memory, skipping batch", True),
        ("Avg generation throughput: 310.2 tokens/s, GPU KV cache usage: 41.0%", False),
        ("", False),
    ],
)
def test_only_an_entry_that_may_show_a_problem_is_worth_a_diagnosis(text, found):
    assert has_finding(text, Workload.NOTEBOOK) is found
