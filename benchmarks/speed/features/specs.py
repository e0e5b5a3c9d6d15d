"""Measures the commands that read a pipeline or files of logs."""

import json
from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from pathlib import Path

import yaml

from benchmarks.rig import REGION, inside
from benchmarks.rig.install import NO_PATROL, installed
from benchmarks.rig.process import Process
from benchmarks.speed.features.pipeline import compiled
from benchmarks.speed.figures import Figure, in_turn
from benchmarks.speed.growth.tenfold import Measure, tenfold
from medic.sandbox import Needs

STEPS = 20
_FAILURES = {
    "gpu_oom": "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate {n}.00 MiB",
    "dependency": "ModuleNotFoundError: No module named 'timm{n}'",
    "disk_full": "OSError: [Errno 28] No space left on device: '/tmp/shard-{n}'",
}


def figures(process: Process, rounds: int) -> Iterator[Figure]:
    with installed(process, patrol=NO_PATROL) as install:
        box, folder = install.box, Path(install.environ["MEDIC_CONFIG"]).parent
        runs = {}
        for n in (STEPS, 10 * STEPS):
            spec = compiled(n)
            (folder / f"{n}.json").write_text(json.dumps(spec, indent=2))
            (folder / f"{n}.yaml").write_text(yaml.safe_dump(spec))
            (folder / f"{n}.jsonl").write_text("\n".join(map(_labelled_log, range(n))))
            run = {"pipelineSpec": spec, "runtimeConfig": {"gcsOutputDirectory": "gs://acme-runs"}}
            runs[n] = box.pipelines.submit(REGION, run, {f"step-{n - 1}": Needs(ram_gb=24)})
        box.skip(timedelta(days=5))

        def medic(*words: object) -> None:
            process.run(inside.medic, list(map(str, words)))

        for form in ("json", "yaml"):
            path = folder / f"{10 * STEPS}.{form}"
            acts = partial(medic, "check", path), partial(process.run, parse_as_the_sdk_does, path)
            sides = {str(n): partial(process.milliseconds, act) for n, act in enumerate(acts)}
            ours, theirs = in_turn(min(rounds, 3), sides).values()
            name = f"`medic check`, {10 * STEPS} steps as {form.upper()}: CPU"
            yield Figure(name, "ms", ours, "Only parsing it into the official type", theirs)

        def scenario(n: int, measure: Measure) -> dict[str, float]:
            box.skip(timedelta(minutes=1))  # Wait for Logging's quota.
            acts = {
                "`medic check`, {n} steps": partial(medic, "check", folder / f"{n}.yaml"),
                "`medic score`, {n} logs": partial(medic, "score", folder / f"{n}.jsonl"),
                "`medic diagnose --job`, {n} steps": partial(
                    install.medic, "diagnose", "--job", runs[n]
                ),
                "`medic export --diff`, {n} steps": partial(
                    install.medic, "export", runs[n], "--diff"
                ),
            }
            return {name: measure(act) for name, act in acts.items()}

        yield from tenfold(process, rounds, scenario, STEPS)


def parse_as_the_sdk_does(path: Path) -> None:
    from google.cloud.aiplatform_v1beta1 import PipelineJob
    from google.protobuf.json_format import ParseDict

    load = json.loads if path.suffix == ".json" else yaml.safe_load
    ParseDict({"pipelineSpec": load(path.read_text())}, PipelineJob.pb()())


def _labelled_log(n: int) -> str:
    cause = list(_FAILURES)[n % len(_FAILURES)]
    lines = [f"epoch {n} step {k} loss {1 / (k + 1):.4f}" for k in range(50)]
    return json.dumps({"cause": cause, "lines": [*lines, _FAILURES[cause].format(n=n)]})
