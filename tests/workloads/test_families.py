import pytest

from medic.workloads.families import family_of
from tests.support.specs import job, pool


def family(name="ranker-llama-7b", image="r.io:5000/p/train:1", script="train.py"):
    container = {"imageUri": image, "command": ["python", script, "--lr=1"]}
    return family_of(job(pool(containerSpec=container), name=name))


@pytest.mark.parametrize(
    "other",
    [
        {"name": "ranker-llama-7b-20261201-093000"},
        {"name": "Ranker_llama_7b 2026-12-01T09:30:00Z"},
        {"name": "ranker-llama-7b-run12-medic-2"},
        {"name": "ranker-llama-7b-9fa3c01"},
        {"name": "ranker-llama-7b-123e4567-e89b-12d3-a456-426614174000"},
        {"image": "r.io:5000/p/train:2"},
        {"image": "r.io:5000/p/train@sha256:ab"},
    ],
)
def test_another_run_or_build_is_of_the_same_family(other):
    assert family(**other) == family()


@pytest.mark.parametrize(
    "other", [{"name": "ranker-llama-70b"}, {"image": "r.io:5000/p/other:1"}, {"script": "tune.py"}]
)
def test_another_program_is_not(other):
    assert family(**other) != family()
