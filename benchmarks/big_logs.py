"""Peak memory and time of `medic diagnose` on a large log in each format. Linux and macOS.

Usage: .venv/bin/python benchmarks/big_logs.py [--megabytes 100] [FORMAT ...]

Every log ends in a GPU OOM. Exits 1 if a run misses that or takes 200 MB.
"""

import argparse
import csv
import gzip
import io
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from typing import NamedTuple

MEDIC = Path(sys.executable).with_name("medic")
MEMORY_LIMIT_MB = 200
FAILURE = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB."
START = datetime(2026, 1, 5, tzinfo=UTC)


class Row(NamedTuple):
    number: int
    text: str

    @property
    def at(self) -> str:
        return f"{START + timedelta(milliseconds=self.number // 2 * 50):%Y-%m-%dT%H:%M:%S.%f}123Z"

    @property
    def replica(self) -> str:
        return f"workerpool1-{self.number % 4}"

    @property
    def id(self) -> str:
        return f"{self.number * 2654435761 % 16**12:012x}"


def as_json(row: Row, indent: int | None = None) -> str:
    labels = {"job_id": "4569671626135699456", "project_id": "acme-ml", "task_name": row.replica}
    entry = {
        "insertId": row.id,
        "jsonPayload": {"levelname": "INFO", "message": row.text},
        "logName": f"projects/acme-ml/logs/{row.replica}",
        "receiveTimestamp": row.at,
        "resource": {"labels": labels, "type": "ml_job"},
        "severity": "INFO",
        "timestamp": row.at,
    }
    return json.dumps(entry, indent=indent)


def as_short_json(row: Row) -> str:
    return json.dumps({"textPayload": row.text, "timestamp": row.at}) + "\n"


def as_yaml(row: Row) -> str:
    return f"""---
insertId: {row.id}
jsonPayload:
  levelname: INFO
  message: '{row.text}'
logName: projects/acme-ml/logs/{row.replica}
receiveTimestamp: '{row.at}'
resource:
  labels:
    job_id: '4569671626135699456'
    project_id: acme-ml
    task_name: {row.replica}
  type: ml_job
severity: INFO
timestamp: '{row.at}'
"""


def as_csv(row: Row) -> str:
    out = io.StringIO()
    csv.writer(out).writerow([row.id, row.replica, "INFO", row.text, row.at])
    return out.getvalue()


def as_streamed(row: Row) -> str:
    return f"INFO\t{row.at[:10]} {row.at[11:19]} +0000\t{row.replica}\t{row.text}\n"


class Format(NamedTuple):
    write: Callable[[Row], str]
    newest_first: bool = True
    opening: str = ""
    separator: str = ""
    closing: str = ""
    encoding: str = "utf-8"
    gzip_on_stdin: bool = False


JSON = Format(lambda row: as_json(row, indent=2), opening="[\n", separator=",\n", closing="\n]\n")
FORMATS = {
    "text": Format(lambda row: f"{row.text}\n", newest_first=False),
    "one-line": Format(lambda row: f"{row.text} ", newest_first=False),
    "progress-bar": Format(lambda row: f"\r{row.text}", newest_first=False),
    "stream-logs": Format(as_streamed, newest_first=False),
    "value": Format(lambda row: f"{row.at}\t{row.text}\n"),
    "table": Format(
        lambda row: f"{row.at}  {row.text}\n", opening=f"{'TIMESTAMP':32}TEXT_PAYLOAD\n"
    ),
    "json": JSON,
    "json-utf-16": JSON._replace(encoding="utf-16"),
    "json-gzip-stdin": JSON._replace(gzip_on_stdin=True),
    "json-minified": Format(as_json, opening="[", separator=",", closing="]"),
    "jsonl-short": Format(as_short_json),
    "yaml": Format(as_yaml),
    "csv": Format(
        as_csv, opening="insertId,resource.labels.task_name,severity,textPayload,timestamp\r\n"
    ),
}


def generate(form: Format, path: Path, size: int) -> int:
    """Writes `size` bytes, before any compression, and returns the number of entries."""
    numbers = count(10**8, -1 if form.newest_first else 1)
    with (
        gzip.open(path, "wb", compresslevel=1) if form.gzip_on_stdin else path.open("wb") as raw,
        io.TextIOWrapper(raw, form.encoding, newline="") as out,
    ):
        out.write(form.opening)
        if form.newest_first:
            out.write(form.write(Row(next(numbers), FAILURE)) + form.separator)
        entries, left = 1, size // (2 if form.encoding == "utf-16" else 1)
        while left > 0:
            number = next(numbers)
            text = (
                f"step {number} loss={number % 997 / 997:.4f} lr=0.0003 grad_norm=1.25 tok/s=5120"
            )
            left -= out.write(form.separator * (entries > 1) + form.write(Row(number, text)))
            entries += 1
        if not form.newest_first:
            out.write(form.write(Row(next(numbers), FAILURE)))
        out.write(form.closing)
    return entries


def diagnose(form: Format, path: Path) -> tuple[str, float, float]:
    """Returns the cause, the peak resident memory in MB, and the time in seconds."""
    command = [str(MEDIC), "diagnose", "-" if form.gzip_on_stdin else str(path), "--json"]
    started = time.perf_counter()
    with (
        path.open("rb") as log,
        subprocess.Popen(command, stdin=log, stdout=subprocess.PIPE) as process,
    ):
        report = process.stdout.read() if process.stdout else b""
        _, _, usage = os.wait4(process.pid, 0)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return (
        json.loads(report)["cause"] if report else "no answer",
        peak,
        time.perf_counter() - started,
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("formats", nargs="*", metavar="FORMAT", help=", ".join(FORMATS))
    parser.add_argument("--megabytes", type=float, default=100)
    options = parser.parse_args()
    if unknown := set(options.formats) - FORMATS.keys():
        parser.error(f"no format {min(unknown)}; choose from {', '.join(FORMATS)}")

    print("| Format | Entries | Peak RSS (MB) | Seconds | Cause |\n|---|--:|--:|--:|---|")
    passed = True
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log")
        for name in options.formats or FORMATS:
            entries = generate(FORMATS[name], path, int(options.megabytes * 1e6))
            cause, peak, seconds = diagnose(FORMATS[name], path)
            print(f"| {name} | {entries:,} | {peak:.0f} | {seconds:.0f} | {cause} |", flush=True)
            passed &= cause == "gpu_oom" and peak < MEMORY_LIMIT_MB
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
