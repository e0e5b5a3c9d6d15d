"""How well a fleet of simulated failures gets fixed, by the bot and by the textbook rule.

Usage: .venv/bin/python -m benchmarks.fleet [--jobs 300] [--seed 1]

Exits 1 unless the bot fixes 90% of what can be fixed, in fewer attempts than the textbook rule.
"""

import argparse
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from rich.console import Console

from benchmarks.fleet import fixers
from benchmarks.fleet.jobs import CATALOGUE, Case, fleet, is_fixable
from medic.cli.output import table
from medic.model import Json
from medic.sandbox import Sandbox
from medic.workloads.jobs import hours_run, pools, stem

FIXERS: dict[str, Callable[[Sandbox, Sequence[Case]], None]] = {
    "Vertex Medic": fixers.medic,
    "Textbook": fixers.textbook,
    "Textbook, then doubling": partial(fixers.textbook, doubles=True),
}
HEADINGS = ("Jobs", "Fixer", "Fixable", "Fixed", "Attempts a fix", "Dollars a fix")


class Result(NamedTuple):
    fixed: bool
    attempts: int
    usd: float


class Score(NamedTuple):
    """Attempts and dollars include every rerun, even those of jobs that were never fixed."""

    fixable: int
    share: float
    attempts: float
    usd: float

    @classmethod
    def of(cls, results: Sequence[Result], fixable: int) -> "Score":
        fixed = sum(each.fixed for each in results)
        attempts, usd = (sum(each[at] for each in results) for at in (1, 2))
        if not fixed:
            return cls(fixable, 0, float("nan"), float("nan"))
        return cls(fixable, fixed / fixable, attempts / fixed, usd / fixed)

    def cells(self) -> tuple[str, ...]:
        per_fix = (f"{self.attempts:.2f}", f"{self.usd:.2f}") if self.share else ("", "")
        return (str(self.fixable), f"{self.share:.1%}", *per_fix)


def play(fixer: Callable[[Sandbox, Sequence[Case]], None], cases: Sequence[Case]) -> list[Result]:
    with Sandbox() as box:
        box.quotas.is_unlimited = True  # A job counts as fixable if any machine would run it.
        fixer(box, cases)
        runs: dict[str, list[Json]] = {}
        for job in box.jobs.all():
            runs.setdefault(stem(job["displayName"]), []).append(job)
    reruns = (runs[case.job["displayName"]][1:] for case in cases)
    return [
        Result(
            any(j["state"] == "JOB_STATE_SUCCEEDED" for j in jobs), len(jobs), sum(map(_usd, jobs))
        )
        for jobs in reruns
    ]


def _usd(job: Json) -> float:
    (pool,) = pools(job)
    return (CATALOGUE.usd_per_hour(pool.machine_spec, "training") or 0) * (hours_run(job) or 0)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--jobs", type=int, default=300)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args(argv)
    with Sandbox() as box:
        cases = fleet(options.jobs, options.seed, box)
        fixable = [is_fixable(case, box) for case in cases]
    results = {name: play(fixer, cases) for name, fixer in FIXERS.items()}

    everything = range(len(cases))
    groups = {
        "All": list(everything),
        "Fixed by all three": [
            at for at in everything if all(r[at].fixed for r in results.values())
        ],
        **{
            problem: [at for at in everything if cases[at].problem == problem]
            for problem in sorted({case.problem for case in cases})
        },
    }
    scores = {
        (group, name): Score.of([each[at] for at in members], sum(fixable[at] for at in members))
        for group, members in groups.items()
        for name, each in results.items()
    }
    rows = ((*key, *score.cells()) for key, score in scores.items())
    Console(width=110).print(table(HEADINGS, rows, wrap=()))
    print(f"A simulation of {len(cases)} jobs, seed {options.seed}.")
    ours, theirs = scores["All", "Vertex Medic"], scores["All", "Textbook"]
    return int(not (ours.share >= 0.9 and ours.attempts < theirs.attempts))


if __name__ == "__main__":
    sys.exit(main())
