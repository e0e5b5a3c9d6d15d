"""Runs the four functions as real `functions-framework` processes, on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

import handlers
from medic.errors import TemporaryError

TARGETS = ("on_alert", "on_log", "on_work", "on_slack")
SOURCE = Path(handlers.__file__).parent.parent / "main.py"
START_SECONDS = 60


@contextmanager
def serve_functions(environ: Mapping[str, str], logs: Path) -> Iterator[dict[str, str]]:
    """Yields each target's URL. Its output goes to `logs/TARGET.log`."""
    ports = dict(zip(TARGETS, free_ports(len(TARGETS)), strict=True))
    with ExitStack() as running:
        processes = {}
        for target, port in ports.items():
            command = [sys.executable, "-m", "functions_framework", f"--source={SOURCE}"]
            command += [f"--target={target}", "--host=127.0.0.1", f"--port={port}"]
            process = child(command, {**os.environ, **environ}, logs / f"{target}.log")
            processes[target] = running.enter_context(process)
        for target, port in ports.items():
            wait_for_port(port, processes[target], logs / f"{target}.log")
        yield {target: f"http://127.0.0.1:{port}/" for target, port in ports.items()}


@contextmanager
def child(
    command: list[str], environ: Mapping[str, str], log: Path
) -> Iterator[subprocess.Popen[bytes]]:
    """Runs a process, and kills it and its children when the `with` block ends."""
    with log.open("wb") as output:
        process = subprocess.Popen(
            command,
            env=environ,
            cwd=log.parent,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


def wait_for_port(port: int, process: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.05)
    raise TemporaryError(f"{log.stem} did not start: {log.read_text(errors='replace')[-500:]}")
