from contextlib import suppress

import pytest
from google.cloud.notebooks_v2 import GceSetup

from medic.model import Cause, NoFixError, Tried
from medic.model.evidence import LogLine
from medic.sandbox.workbench.shapes import shape_of
from playbooks.resize_notebook import ResizeShortNotebook
from tests.playbooks.cases import KNOWN, L4, T4, V100
from tests.playbooks.measured import plans
from tests.support.usage import machine, notebook

RAM, CPU, BOTH = (machine(*use, period=5) for use in ((0.3, 95), (0.99, 30), (0.99, 95)))
KILLED = [LogLine("Out of memory: Killed process 1234 (python)")]


def offers(instance, metrics, **more):
    return [plan.change.after for plan in plans(ResizeShortNotebook, instance, metrics, **more)]


@pytest.mark.parametrize(
    ("instance", "metrics", "expected"),
    [
        (notebook(), RAM, ["e2-highmem-4", "e2-highmem-8"]),
        (notebook(), CPU, ["e2-standard-8", "e2-standard-16"]),
        (notebook("e2-highmem-4"), BOTH, ["e2-highmem-8", "e2-highmem-16"]),
        (notebook("e2-highmem-16"), RAM, ["n2-highmem-32", "n2-highmem-48"]),
        (notebook("n1-standard-8", V100), RAM, ["n1-highmem-8"]),
        (notebook("g2-standard-16", L4), RAM, ["g2-standard-32"]),
    ],
)
def test_it_adds_what_is_short(instance, metrics, expected):
    assert offers(instance, metrics) == expected


def test_every_offer_takes_the_instances_gpus():
    made = 0
    for old in (e for e in KNOWN.shapes("training") if e.gpus and e.machine.series in ("n1", "g2")):
        with suppress(NoFixError):
            for after in offers(notebook(old.machine.name, *old.gpus), BOTH):
                gpus = [{"type_": old.gpus.type, "core_count": old.gpus.number}]
                new = shape_of(GceSetup.pb(GceSetup(machine_type=after, accelerator_configs=gpus)))
                assert new.vcpus >= old.machine.vcpus
                made += 1
    assert made > 50


def test_a_kill_needs_no_metrics_and_a_named_allocation_sets_the_size():
    assert offers(notebook(), [], log=KILLED)[0] == "e2-highmem-4"
    failed = "numpy.core._exceptions._ArrayMemoryError: Unable to allocate 74.5 GiB for an array"
    assert offers(notebook(), [], log=[LogLine(failed)])[0] == "e2-highmem-16"


def test_a_machine_that_was_tried_is_not_offered_again():
    first = plans(ResizeShortNotebook, notebook(), RAM)[0]
    tried = [Tried(Cause.NOTEBOOK_UNDERSIZED, first)]
    assert offers(notebook(), RAM, tried=tried)[0] == "e2-standard-8"


@pytest.mark.parametrize(
    ("instance", "why"),
    [
        (notebook("a2-highgpu-1g"), "has more RAM than a2-highgpu-1g"),
        (notebook("n1-custom-4-8192", T4), "not in the catalogue"),
        (notebook(state="STOPPED"), "STOPPED"),
        (
            notebook(reservationAffinity={"consumeReservationType": "RESERVATION_SPECIFIC"}),
            "reservation",
        ),
    ],
)
def test_an_instance_that_cannot_move_is_told_why(instance, why):
    with pytest.raises(NoFixError, match=why):
        offers(instance, [], log=KILLED)
