"""The counts and the bill, against their targets."""

from collections.abc import Iterator

from benchmarks.cost import burst
from benchmarks.cost.incidents import FIXED, RAISED
from benchmarks.cost.quotas import quotas
from benchmarks.cost.workload import Workload
from benchmarks.speed.figures import Figure

VERTEX_SHARE = 600 // 4
"""The bot may use a quarter of Vertex AI's requests a minute."""
MOST = {
    FIXED: {"Vertex calls": 20, "store reads": 100, "store writes": 45},
    RAISED: {"metric queries": 120, "store reads": 250},
}


def figures(work: Workload, usd: float) -> Iterator[Figure]:
    for story, _, usage in work.played:
        for name, most in MOST.get(story, {}).items():
            yield Figure(f"{story.title}: {name}", "", [usage[name]], at_most=most)
    fleet = min(each.multiple for each in quotas(work) if each.name.startswith("Vertex"))
    yield Figure("The fleet that fits the bot's share of Vertex AI", "times", [fleet], at_least=100)
    name = (
        f"Vertex calls in the busiest minutes of a sweep of {burst.JOBS} and of the patrol, added"
    )
    yield Figure(name, "", [work.sweep_minute + work.pace.busiest_minute], at_most=VERTEX_SHARE)
    yield Figure("The monthly bill", "USD", [usd], at_most=2)
