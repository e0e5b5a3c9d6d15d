"""Measures how long Chromium takes to show a report's page."""

import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import chromium
from benchmarks.rig.install import installed
from benchmarks.rig.past import copies, original
from benchmarks.rig.process import Process
from benchmarks.speed.figures import Figure, in_turn

SIZES = 30, 3000


def figures(rounds: int) -> Iterator[Figure]:
    if not chromium.PATH:
        print("The report's page was not measured, as there is no Chromium.", file=sys.stderr)
        return
    with Process() as process:
        source, pages = original(process), {"empty": "<!doctype html><title>Empty</title>"}
        for n in SIZES:
            with installed(process) as install:
                path = Path(install.environ["MEDIC_CONFIG"]).with_name("report.html")
                install.store.commit(*copies(source.fixed, n, install.box.now))
                install.medic("report", "--html", str(path))
                pages[f"{n:,}"] = path.read_text()
    with chromium.launched() as browser:

        def show(html: str) -> float:
            with browser.new_page() as page:
                began = time.perf_counter()
                page.set_content(html)
                page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
                return 1000 * (time.perf_counter() - began)

        taken = in_turn(rounds, {name: partial(show, html) for name, html in pages.items()})
    empty = taken.pop("empty")
    for size, times in taken.items():
        yield Figure(f"Showing a report of {size} incidents", "ms", times, "An empty page", empty)
