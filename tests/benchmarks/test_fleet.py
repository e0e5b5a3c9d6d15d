"""The fleet benchmark counts what happened in the sandbox."""

from benchmarks.fleet import fixers
from benchmarks.fleet.__main__ import Score, play
from benchmarks.fleet.jobs import Case, fleet, is_fixable
from medic.cli.demo.stories import custom_job
from medic.sandbox import Crash, Needs, Sandbox


def case(name, trouble, **needs):
    job = custom_job(name, {"machineType": "n1-standard-8"}, [])
    return Case(trouble, job, Needs(minutes=10, **needs))


CASES = [
    case("near", "host OOM", ram_gb=41),
    case("far", "host OOM", ram_gb=100),
    case("broken", "bug", crash=Crash(["KeyError: 'label'"])),
]


def test_each_fixer_is_charged_for_all_of_its_reruns():
    ours, theirs = play(fixers.medic, CASES), play(fixers.textbook, CASES)
    assert [each[:2] for each in ours] == [(True, 1), (True, 2), (False, 0)]
    assert [each[:2] for each in theirs] == [(True, 1), (False, 1), (False, 0)]
    assert Score.of(theirs, fixable=2)[1:3] == (0.5, 2)
    assert ours[0].usd == theirs[0].usd > 0


def test_a_seed_gives_one_fleet_and_a_bug_is_not_fixable():
    with Sandbox() as box:
        assert fleet(20, 1, box) == fleet(20, 1, box) != fleet(20, 2, box)
        assert [is_fixable(each, box) for each in CASES] == [True, True, False]
