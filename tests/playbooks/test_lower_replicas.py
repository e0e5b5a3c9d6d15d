import pytest

from medic.diagnosis.rules import diagnose
from medic.model import NoFixError
from playbooks.lower_replicas import LowerReplicas, LowerReplicasOptions
from tests.support.serving import days, evidence, model, on, series


def plans(deployed, cores=0.1, gpu=None, **options):
    floor = deployed["dedicatedResources"]["minReplicaCount"]
    seen = evidence(series({"200": 900}, cores, gpu, running=floor, ages=days(7)), deployed)
    return list(LowerReplicas(LowerReplicasOptions(**options)).plans(diagnose(seen), seen))


def test_the_floor_covers_the_peak_with_headroom_and_the_ceiling_stays():
    # Ten replicas at 2 of 16 cores are 1.25 full ones: 2.1 at the target, and 2.5 with headroom.
    (plan,) = plans(on("n1-standard-16", floor=10, ceiling=12), cores=2.0)
    assert str(plan.change.after) == "min 3, max 12"
    assert plan.usd_saved_a_month == pytest.approx(7 * 0.876 * 730)
    assert "hide peaks" in plan.needs_approval[0]


@pytest.mark.parametrize(
    ("resources", "options", "floor"),
    [({}, {}, 1), ({"requiredReplicaCount": 3}, {}, 3), ({}, {"min_replicas": 2}, 2)],
)
def test_the_floor_has_lower_bounds(resources, options, floor):
    (plan,) = plans(model(floor=8, ceiling=8, **resources), cores=0.0, **options)
    assert plan.change.after.min == floor


def test_a_bound_that_leaves_nothing_to_cut_is_named():
    with pytest.raises(NoFixError, match="requiredReplicaCount"):
        plans(model(floor=8, ceiling=8, requiredReplicaCount=8))


def test_a_gpu_that_is_too_large_is_no_reason_to_cut_replicas():
    assert plans(on("a2-highgpu-1g", floor=2), gpu=0.05) == []
