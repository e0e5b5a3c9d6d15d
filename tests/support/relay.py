"""A TCP relay on loopback whose connections can go silent, as when a router forgets them."""

import socket
import threading
from contextlib import contextmanager, suppress


class Relay:
    def __init__(self, listener, target):
        self.address = f"127.0.0.1:{listener.getsockname()[1]}"
        self.connections = 0
        self.sockets = [listener]
        self._silent_up_to = 0
        host, _, port = target.rpartition(":")
        _start(self._accept, listener, (host, int(port)))

    def drop_packets(self, *, of_new_connections):
        self._silent_up_to = float("inf") if of_new_connections else self.connections

    def _accept(self, listener, target):
        while True:
            near = listener.accept()[0]
            far = socket.create_connection(target)
            self.sockets += [near, far]
            self.connections += 1
            _start(self._copy, self.connections, near, far)
            _start(self._copy, self.connections, far, near)

    def _copy(self, number, source, destination):
        while data := source.recv(65536):
            if number > self._silent_up_to:
                destination.sendall(data)


@contextmanager
def relay(target):
    running = Relay(socket.create_server(("127.0.0.1", 0)), target)
    try:
        yield running
    finally:
        for each in running.sockets:
            with each, suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)


def _start(task, *args):
    def run():
        with suppress(OSError):  # The relay has been closed.
            task(*args)

    threading.Thread(target=run, daemon=True).start()
