"""Measures the figures of docs/benchmarks.md, and prints them as its table: make bench"""

import argparse
import sys
from collections.abc import Iterator
from importlib import import_module

from benchmarks.emulators import NoEmulatorError
from benchmarks.speed.figures import HEADINGS, Figure

GROUPS = ("starts", "tick", "cards", "storm", "diagnosis", "growth", "features")
"""Each is a module beside this one, with a function `figures(rounds)`."""


def measure(groups: list[str], rounds: int) -> Iterator[Figure]:
    for group in groups:
        try:
            yield from import_module(f"benchmarks.speed.{group}").figures(rounds)
        except NoEmulatorError as missing:
            sys.exit(f"The group {group} {missing}. Choose other groups with --only.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=GROUPS, action="append", help="may be repeated")
    parser.add_argument("--rounds", type=int, default=9)
    asked = parser.parse_args()
    if asked.rounds < 1:
        parser.error("--rounds must be 1 or more")

    print("|", " | ".join(HEADINGS), "|")
    print("|" + "---|" * len(HEADINGS))
    missed = []
    for figure in measure(asked.only or list(GROUPS), asked.rounds):
        print("|", " | ".join(figure.row()), "|", flush=True)
        if figure.is_missed:
            missed.append(figure.name)
    if missed:
        sys.exit(f"Missed: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
