import pytest

from medic.diagnosis.rules import diagnose
from tests.support.serving import evidence, latency, model, on, series

L4 = on("g2-standard-8", "NVIDIA_L4")
LLM = L4 | {"displayName": "chat-vllm"}


def serving(cores=0.4, gpu=None, minutes=30):
    return series({"200": 100}, cores, gpu, ages=range(minutes))


@pytest.mark.parametrize(
    ("metrics", "deployed", "cause"),
    [
        pytest.param(serving() + latency(12_000), model(), "serving_timeout", id="slow"),
        pytest.param(serving() + latency(400), model(), "none", id="fast"),
        pytest.param(serving() + latency(12_000, range(4)), model(), "none", id="a spike"),
        pytest.param(serving(None) + latency(12_000), model(), "unknown", id="no load"),
        pytest.param(serving(gpu=0.3) + latency(12_000), L4, "none", id="usual for a GPU"),
        pytest.param(serving(gpu=0.02) + latency(12_000), L4, "serving_timeout", id="not its work"),
        pytest.param(
            serving(gpu=0.3) + latency(12_000) + latency(11_000, part="overhead"),
            L4,
            "serving_timeout",
            id="overhead is no GPU's work",
        ),
        pytest.param(serving(gpu=0.3) + latency(40_000), L4, "serving_timeout", id="slow for one"),
        pytest.param(serving(gpu=0.95) + latency(40_000), L4, "serving_overload", id="queueing"),
        pytest.param(serving(gpu=0.3) + latency(40_000), LLM, "none", id="usual for an LLM"),
        pytest.param(
            serving(gpu=0.3) + latency(lambda age: 40_000 if age < 12 else 6000),
            LLM,
            "serving_timeout",
            id="an LLM that has slowed",
        ),
    ],
)
def test_latency_is_judged_by_the_load_and_the_kind_of_model(metrics, deployed, cause):
    assert diagnose(evidence(metrics, deployed)).cause == cause


@pytest.mark.parametrize(
    ("inside", "outside", "words"), [(11_000, 90, "container"), (90, 11_000, "outside the model")]
)
def test_model_time_is_set_against_overhead(inside, outside, words):
    parts = latency(inside, part="model") + latency(outside, part="overhead")
    found = diagnose(evidence(serving() + latency(11_100) + parts))
    assert words in found.advice[0]
    assert "Cloud Profiler" in found.advice[1]


@pytest.mark.parametrize(("cores", "words"), [(3.9, "all 4 cores"), (0.98, "one core of 4")])
def test_one_busy_core_is_told_apart_from_all(cores, words):
    found = diagnose(evidence(serving(cores)))
    assert found.cause == "cpu_bound"
    assert words in found.evidence[0]
    assert "$0.62 on n1-standard-4 with 1 x NVIDIA_TESLA_T4" in found.advice[-1]
    assert "2026-10-13" in found.advice[-1]


@pytest.mark.parametrize(
    ("metrics", "deployed"),
    [(serving(3.9, minutes=15), model()), (serving(2.4), model()), (serving(7.9, 0.6), L4)],
    ids=["not for long", "at its target", "it has a GPU"],
)
def test_look_alikes_are_not_cpu_bound(metrics, deployed):
    assert diagnose(evidence(metrics, deployed)).cause == "none"
