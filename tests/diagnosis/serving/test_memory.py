import pytest

from medic.diagnosis.rules import diagnose
from medic.model.evidence import LogLine
from tests.support.serving import evidence, memory, metric, model, on, series

AGES = range(30)
CRASHING = series({"200": 800, "503": 200}, cores=1.5, gpu=0.3, ages=AGES)
T4 = on("n1-standard-4", "NVIDIA_TESLA_T4")
FILLING = memory(lambda age: 15 - age % 6 * 2, AGES, gpu=True)


@pytest.mark.parametrize(
    ("metrics", "deployed", "cause"),
    [
        pytest.param(CRASHING + memory(14.6, AGES), T4, "host_oom", id="RAM is full"),
        pytest.param(CRASHING + memory(9, AGES), T4, "unknown", id="RAM has room"),
        pytest.param(series() + memory(14.6), model(), "serving_overload", id="full, and swamped"),
        pytest.param(series({"200": 900}) + memory(14.6), model(), "none", id="full, and well"),
        pytest.param(CRASHING + FILLING, T4, "gpu_oom", id="the GPU fills"),
        pytest.param(CRASHING + memory(14.6, AGES, gpu=True), T4, "unknown", id="reserved"),
        pytest.param(CRASHING + FILLING, T4 | {"displayName": "tgi"}, "unknown", id="TGI"),
    ],
)
def test_memory_at_its_limit_explains_errors(metrics, deployed, cause):
    assert diagnose(evidence(metrics, deployed)).cause == cause


def test_a_container_that_is_killed_now_and_then_is_caught_between_kills():
    errors = metric(
        "response_count", lambda age: 90 * (age % 15 in (4, 5)), AGES, response_code="503"
    )
    sawtooth = memory(lambda age: 14.8 - (age - 6) % 15 * 0.7, AGES)
    metrics = [*series({"200": 300}, cores=1.5, ages=AGES), errors, *sawtooth]
    assert diagnose(evidence(metrics)).cause == "host_oom"


@pytest.mark.parametrize(
    ("models", "metrics", "named", "blamed"),
    [
        ("1", [], None, "1"),
        ("12", [], "2", "2"),
        ("12", memory(5) + memory(14.5, id="2"), None, "2"),
        ("12", [], None, None),
    ],
    ids=["the only one", "the log says", "its memory is full", "nothing says"],
)
def test_a_logged_oom_is_laid_to_one_model(models, metrics, named, blamed):
    log = [LogLine("MemoryError")]
    found = diagnose(evidence(metrics, *map(model, models), log=log, deployed_model=named))
    assert (found.cause, found.deployed_model) == ("host_oom", blamed)


@pytest.mark.parametrize(("after", "cause"), [(2, "host_oom"), (14.6, "none")])
def test_one_short_burst_is_a_kill_if_full_memory_then_dropped(after, cause):
    errors = metric("response_count", 90, range(4, 7), response_code="503")
    used = memory(lambda age: 14.6 if age > 6 else after, AGES)
    metrics = [*series({"200": 300}, cores=1.5, ages=AGES), errors, *used]
    assert diagnose(evidence(metrics)).cause == cause
