"""Times the diagnosis of a log file, and compares it with two other projects and a longer log."""

import os
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed import peers, training_log
from benchmarks.speed.figures import Figure, in_turn
from medic.cli.logfiles.read import read_log
from medic.diagnosis.rules import diagnose
from medic.model.diagnosis import Cause
from medic.model.evidence import Evidence
from medic.model.kinds import Workload
from medic.model.templates import forget_templates

LINES = 10_000
SHORT_LINES = 60

_ROOT = Path(__file__).parents[2]
_MEDIC = "from medic.cli import main; main()"
# Anything beyond the import would look for credentials.
_CUSTODIAN = """
import c7n_gcp.handler
from c7n.resources import load_resources
load_resources(("gcp.vertex-ai-custom-job", "gcp.vertex-ai-endpoint"))
"""


def figures(rounds: int) -> Iterator[Figure]:
    with TemporaryDirectory() as folder:
        yield from _compare_with_resiliency(Path(folder), rounds)
        yield _compare_with_custodian(Path(folder), rounds)
        yield from _growth(Path(folder), rounds)


def ours(log: Path) -> None:
    forget_templates()  # Those of the last round would make this one faster.
    with log.open("rb") as stream:
        found = diagnose(Evidence(workload=Workload.TRAINING, log=read_log(stream)))
    assert found.cause is Cause.GPU_OOM, found


def resiliency(log: Path, expected: str | None = "cuda_oom") -> None:
    """Runs NVIDIA's agent with rules only. Its command line would call a remote model."""
    peer = import_module("nvidia_resiliency_ext.attribution.restart_agent")
    request = peer.RestartAgentRequest(log_path=str(log))
    found = peer.RestartAgent().run(request).result.primary_failure
    assert found, "resiliency-ext found no failure"
    assert expected in (None, found["failure_class"]), found


def _compare_with_resiliency(folder: Path, rounds: int) -> Iterator[Figure]:
    sys.path.append(str(peers.resiliency()))
    # Each round has logs of its own, so that neither side has seen their lines before.
    seeds = range(1 + rounds)
    mixed, troubled, steady = (
        [_saved(folder / f"{kind.__name__}-{seed}", kind(LINES, seed)) for seed in seeds]
        for kind in (training_log.mixed, training_log.troubled, training_log.steady)
    )
    exports = [
        _saved(log.with_suffix(".json"), [training_log.as_export(log.read_text("utf-8"))])
        for log in mixed
    ]
    ms = in_turn(
        rounds,
        {
            "mixed": _timer(ours, mixed),
            "their mixed": _timer(resiliency, mixed),
            "steady": _timer(ours, steady),
            "their steady": _timer(resiliency, steady),
            "troubled": _timer(ours, troubled),
            # NVIDIA's agent blames the first error in such a log, which the job survived.
            "their troubled": _timer(partial(resiliency, expected=None), troubled),
            "export": _timer(ours, exports),
        },
    )
    peer, many = "NVIDIA resiliency-ext", f"Diagnosis of {LINES:,}"
    for kind, lines, target in (
        ("mixed", "mixed lines", 0.1),
        ("steady", "lines of progress", 0.2),
        ("troubled", "lines, mostly errors", 0.2),
    ):
        yield Figure(f"{many} {lines}", "ms", ms[kind], peer, ms[f"their {kind}"], at_most=target)
    name = f"{many} mixed entries in JSON"
    yield Figure(name, "ms", ms["export"], "as text", ms["mixed"], at_most=2)


def _compare_with_custodian(folder: Path, rounds: int) -> Figure:
    log = _saved(folder / "short", training_log.mixed(SHORT_LINES))
    # The first round compiles all that either side imports, as installing it would.
    environ = {key: value for key, value in os.environ.items() if not key.startswith("PYTHON")}
    environ["PYTHONPYCACHEPREFIX"] = str(folder / "bytecode")

    def run(home: Path, *arguments: str, prints: str = "") -> float:
        command, env = [sys.executable, *arguments], environ | {"PYTHONPATH": str(home)}
        started = time.perf_counter()
        printed = subprocess.check_output(command, cwd=folder, env=env, text=True)
        assert prints in printed, printed
        return 1000 * (time.perf_counter() - started)

    ms = in_turn(
        rounds,
        {
            "ours": partial(run, _ROOT, "-c", _MEDIC, "diagnose", str(log), prints=Cause.GPU_OOM),
            # -S hides this project's packages from Cloud Custodian.
            "theirs": partial(run, peers.custodian(), "-S", "-c", _CUSTODIAN),
        },
    )
    name = f"`medic diagnose` on {SHORT_LINES} lines, whole process"
    peer = "importing Cloud Custodian's GCP handler"
    return Figure(name, "ms", ms["ours"], peer, ms["theirs"], at_most=0.5)


def _growth(folder: Path, rounds: int) -> Iterator[Figure]:
    logs = {n: _saved(folder / f"times-{n}", training_log.mixed(n * LINES)) for n in (1, 10)}
    ms = in_turn(rounds, {f"{n}": _timer(ours, [log] * (1 + rounds)) for n, log in logs.items()})
    mb = {n: [_peak_megabytes(log)] for n, log in logs.items()}
    name, tenth = f"Diagnosis of {10 * LINES:,} mixed lines", f"{LINES:,} lines"
    yield Figure(name, "ms", ms["10"], tenth, ms["1"], at_most=12)
    yield Figure(f"{name}, memory taken", "MB", mb[10], tenth, mb[1], at_most=12)


def _timer(diagnoser: Callable[[Path], None], logs: list[Path]) -> Callable[[], float]:
    """Returns a function that diagnoses the next log and returns the milliseconds taken."""
    unseen = iter(logs)

    def measure() -> float:
        started = time.perf_counter()
        diagnoser(next(unseen))
        return 1000 * (time.perf_counter() - started)

    return measure


def _peak_megabytes(log: Path) -> float:
    """Counts only Python's objects. The memory that RE2 uses has a fixed limit."""
    tracemalloc.start()
    try:
        ours(log)
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def _saved(path: Path, lines: list[str]) -> Path:
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path
