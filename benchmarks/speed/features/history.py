"""Measures the commands, slash commands and the digest that read a history of incidents."""

from collections.abc import Iterator
from contextlib import ExitStack
from datetime import timedelta
from functools import partial
from pathlib import Path

from benchmarks.rig.install import Install, installed
from benchmarks.rig.past import Original, add_history, copies, original
from benchmarks.rig.process import Process
from benchmarks.speed.figures import Figure
from benchmarks.speed.growth.tenfold import Measure, tenfold
from medic.cli.demo.setup import APPROVER
from medic.engine.notify import digest
from medic.model.digest import Digest

FIXED = 60
"""A fifth as many incidents wait for a decision."""
MOST_CALLS = 30
"""Each call to the store takes about 50 ms."""
_READING = ("status", "history memory", "show a-typo")


def figures(process: Process, rounds: int) -> Iterator[Figure]:
    source = original(process)
    with ExitStack() as stack:
        installs = {n: stack.enter_context(installed(process)) for n in (FIXED, 10 * FIXED)}
        for n, install in installs.items():
            _fill(install, source, n)

        def scenario(n: int, measure: Measure) -> dict[str, float]:
            install = installs[n]
            page = Path(install.environ["MEDIC_CONFIG"]).with_name("report.html")
            commands = {
                "report --html": [str(page)],
                "report --csv --by owner": [],
                "incidents memory": [],
                "audit --resource": ["a-typo"],
            }
            acts = {
                f"medic {line}": partial(install.medic, *line.split(), *more)
                for line, more in commands.items()
            }
            acts |= {f"/medic {line}": partial(_type, install, line) for line in _READING}
            return {f"`{line}`, {{n}} incidents": measure(act) for line, act in acts.items()}

        yield from tenfold(process, rounds, scenario, FIXED)

        large, size = installs[10 * FIXED], f"{10 * FIXED} incidents: store calls"
        for line in (*_READING, "pause", "resume"):
            _type(large, line)
            yield Figure(f"`/medic {line}`, {size}", "", [_calls(large)], at_most=MOST_CALLS)
        _post_digest(large)
        yield Figure(f"The digest, {size}", "", [_calls(large)], at_most=2 * MOST_CALLS)


def _fill(install: Install, source: Original, count: int) -> None:
    install.box.tick()
    add_history(install, source, count)
    waiting, later = copies(source.proposed, count // 5, install.box.now), timedelta(hours=1)
    install.store.commit(*(e.but(card=None, due_at=install.box.now + later) for e in waiting))


def _type(install: Install, line: str) -> None:
    install.served.clear()
    install.box.slack.command(line, user=APPROVER)
    install.box.settle()


def _post_digest(install: Install) -> None:
    box, due_at = install.box, install.store.require(Digest, digest.ID).due_at
    assert due_at
    box.skip(due_at - box.now)
    install.served.clear()
    box.pubsub.publish(box.pubsub.work_topic, digest.ID.encode(), work=Digest.kind)
    box.settle()
    assert sum(each.calls["chat.postMessage"] for each in install.served) == 1


def _calls(install: Install) -> int:
    return sum(each.counts["store calls"] for each in install.served)
