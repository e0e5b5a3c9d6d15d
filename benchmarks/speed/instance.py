"""One instance of a function: a real `functions-framework` process, and a client for it."""

import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from medic.cli.demo.functions import START_SECONDS, child, free_ports

AS_JSON = {"Content-Type": "application/json"}

_LENGTH = re.compile(rb"content-length: (\d+)", re.IGNORECASE)


@dataclass(frozen=True)
class Instance:
    started: float
    process: subprocess.Popen[bytes]
    port: int
    log: Path

    @property
    def milliseconds(self) -> float:
        """The time since just before the process was started."""
        return 1000 * (time.perf_counter() - self.started)

    @property
    def megabytes(self) -> float:
        """The worker's peak memory, plus the memory that its parent does not share with it."""
        parent = self.process.pid
        (worker,) = Path(f"/proc/{parent}/task/{parent}/children").read_text().split()
        own = _kilobytes(f"/proc/{parent}/smaps_rollup", "Private_(?:Clean|Dirty)")
        return (_kilobytes(f"/proc/{worker}/status", "VmHWM") + own) * 1024 / 1e6

    def send(self, *requests: bytes) -> None:
        """Uses a plain socket, because a client library's own time would pull a ratio towards 1."""
        with self._connect() as connection:
            for each in requests:
                connection.sendall(each)
                reply = b""
                while not _is_whole(reply) and (more := connection.recv(65536)):
                    reply += more
                if not reply.startswith(b"HTTP/1.1 200"):
                    raise self._error(f"answered {reply[:100]!r}")

    def _connect(self) -> socket.socket:
        deadline = time.monotonic() + START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                return socket.create_connection(("127.0.0.1", self.port))
            except ConnectionRefusedError:
                time.sleep(0.002)
        raise self._error("did not start")

    def _error(self, what: str) -> RuntimeError:
        return RuntimeError(f"{self.log.stem} {what}: {self.log.read_text()[-1500:]}")


def request(body: bytes, headers: Mapping[str, str] = AS_JSON) -> bytes:
    fields = {"Host": "127.0.0.1", "Content-Length": len(body), **headers}
    head = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
    return f"POST / HTTP/1.1\r\n{head}\r\n".encode() + body


@contextmanager
def started(source: Path, target: str, environ: Mapping[str, str]) -> Iterator[Instance]:
    """`source` has a main.py. As the working folder, it comes before an installed copy."""
    (port,) = free_ports(1)
    command = [sys.executable, "-m", "functions_framework", f"--target={target}"]
    command += ["--host=127.0.0.1", f"--port={port}"]
    log, began = source / f"{target}.log", time.perf_counter()
    with child(command, {**os.environ, **environ}, log) as process:
        yield Instance(began, process, port, log)


def _is_whole(reply: bytes) -> bool:
    head, gap, body = reply.partition(b"\r\n\r\n")
    length = _LENGTH.search(head)
    return bool(gap and length and len(body) >= int(length[1]))


def _kilobytes(path: str, field: str) -> int:
    return sum(map(int, re.findall(rf"^{field}:\s+(\d+) kB", Path(path).read_text(), re.MULTILINE)))
