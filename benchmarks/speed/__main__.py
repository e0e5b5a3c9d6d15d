"""Measures the figures of docs/benchmarks.md, and prints them as its table: make bench"""

import argparse
import sys
from collections.abc import Iterator
from importlib import import_module

from benchmarks.emulators import NoEmulatorError
from benchmarks.speed.figures import Figure, print_and_judge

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
    print_and_judge(measure(asked.only or list(GROUPS), asked.rounds))


if __name__ == "__main__":
    main()
