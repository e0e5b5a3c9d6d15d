import re
from datetime import date
from pathlib import Path

import pytest

from medic.app.config import load_config
from medic.errors import InputError
from medic.model.machines import CatalogueSettings
from medic.workloads.machines import catalogue

BUILT_IN = catalogue(CatalogueSettings())
T4 = "NVIDIA_TESLA_T4"


def spec(machine_type, gpu=None, count=None):
    return {"machineType": machine_type, "acceleratorType": gpu, "acceleratorCount": count}


@pytest.fixture
def amended(tmp_path):
    def load(*lines):
        path = tmp_path / "medic.yaml"
        path.write_text("\n  ".join(["catalogue:", *lines]))
        return catalogue(load_config(path).catalogue)

    return load


def offered(known, service="training"):
    return {(shape.machine.name, shape.gpus) for shape in known.shapes(service)}


def test_a_machine_has_its_size_and_series():
    found = BUILT_IN.machines["n1-highmem-8"]
    assert (found.vcpus, found.ram_gb, found.series) == (8, 52, "n1")


def test_attached_gpus_are_charged_on_top_of_the_machine():
    two_t4s = spec("n1-standard-8", T4, 2)
    assert BUILT_IN.usd_per_hour(two_t4s, "training") == pytest.approx(0.437 + 2 * 0.4025)
    assert BUILT_IN.usd_per_hour(two_t4s, "prediction") == pytest.approx(0.438 + 2 * 0.402)


def test_built_in_gpus_are_not_charged_twice():
    two_a100s = spec("a2-highgpu-2g", "NVIDIA_TESLA_A100", 2)
    assert BUILT_IN.usd_per_hour(two_a100s, "training") == 8.8505


@pytest.mark.parametrize(
    "machine_spec",
    [{}, spec("cloud-tpu"), spec("n2d-standard-8"), spec("n1-standard-8", "NVIDIA_TESLA_K80", 1)],
)
def test_a_price_that_is_not_listed_is_unknown_rather_than_partial(machine_spec):
    assert BUILT_IN.usd_per_hour(machine_spec, "training") is None


def test_each_service_has_its_own_shapes():
    assert ("n1-highmem-64", None) in offered(BUILT_IN) - offered(BUILT_IN, "prediction")
    assert ("n2d-highmem-8", None) in offered(BUILT_IN, "prediction") - offered(BUILT_IN)


def test_prices_are_dated():
    assert date.fromisoformat(BUILT_IN.prices_as_of).year >= 2026


def test_a_team_changes_only_what_it_names(amended):
    known = amended(
        "prices_as_of: 2027-01-15",
        "machines: {n1-standard-8: {usd: {training: 0.4}}, n1-highmem-8: {ram_gb: 50}}",
        f"gpus: {{{T4}: {{usd: {{training: 0.3}}}}}}",
    )
    assert known.prices_as_of == "2027-01-15"
    assert known.usd_per_hour(spec("n1-standard-8", T4, 1), "training") == 0.7
    assert known.usd_per_hour(spec("n1-standard-8", T4, 1), "prediction") == 0.84
    assert known.machines["n1-highmem-8"].ram_gb == 50
    assert offered(known) == offered(BUILT_IN)
    assert amended().usd_per_hour(spec("n1-standard-8"), "training") == 0.437


def test_a_team_adds_machines_and_gpus(amended):
    known = amended(
        "prices_as_of: 2027-01-15",
        "gpus: {NVIDIA_X1: {vram_gb: 288}}",
        "machines:",
        "  x1-big-1g: {vcpus: 8, ram_gb: 99, usd: {training: 9}, gpu: NVIDIA_X1, gpu_count: 1}",
        f"  x1-small-4: {{vcpus: 4, ram_gb: 9, usd: {{training: 1}}, attach: {{{T4}: [2]}}}}",
    )
    assert offered(known) - offered(BUILT_IN) == {
        ("x1-big-1g", ("NVIDIA_X1", 1)),
        ("x1-small-4", None),
        ("x1-small-4", (T4, 2)),
    }
    assert known.shape(spec("x1-big-1g")).vram_gb == 288


def test_the_manuals_example_is_valid(amended):
    manual = (Path(__file__).parents[2] / "docs/playbooks.md").read_text()
    known = amended(*re.search("catalogue:\n(.*?)```", manual, re.DOTALL)[1].splitlines())
    assert known.machines["c4-highmem-8"].boot_disks == ["hyperdisk-balanced"]


def test_what_is_withdrawn_is_not_offered_but_is_still_priced(amended):
    known = amended(f"withdrawn: [a2-*, {T4}]")
    assert offered(known) == {
        (name, gpus)
        for name, gpus in offered(BUILT_IN)
        if not name.startswith("a2-") and not (gpus and gpus.type == T4)
    }
    assert known.usd_per_hour(spec("a2-highgpu-1g"), "training") == 4.4252


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("machines: {n1-himem-8: {ram_gb: 50}}", "n1-himem-8 is not in .* add its vcpus, usd"),
        ("gpus: {NVIDIA_X1: {retired: true}}", "NVIDIA_X1 is not in .* add its vram_gb"),
        ("machines: {n1-highmem-8: {usd: {training: 1}}}", "date them with prices_as_of"),
        ("machines: {n1-highmem-8: {ram_gb: -1}}", "ram_gb is -1"),
        ("machines: {n1-highmem-8: {ram: 50}}", "ram is not a setting.*ram_gb"),
        ("machines: {n1-highmem-8: {usd: {train: 1}}}", "train is not a setting.*training"),
        ("machines: {n1-highmem-8: {gpu: NVIDIA_L4}}", "gpu and gpu_count together"),
        ("machines: {n1-highmem-8: {attach: {NVIDIA_T4: [1]}}}", "unknown GPU NVIDIA_T4"),
        ("withdrawn: A100", "'A100', which is no machine or GPU"),
        ("prices_as_of: last week", "prices_as_of is 'last week'"),
    ],
)
def test_a_bad_amendment_is_named(amended, line, complaint):
    with pytest.raises(InputError, match=complaint):
        amended(line)


def test_a_machine_that_prediction_does_not_list_is_priced_but_never_proposed():
    known = catalogue(CatalogueSettings())
    assert known.usd_per_hour({"machineType": "n1-highcpu-2"}, "prediction")
    proposed = {shape.machine.name for shape in known.shapes("prediction")}
    assert not {"n1-highcpu-2", "a3-megagpu-8g"} & proposed
