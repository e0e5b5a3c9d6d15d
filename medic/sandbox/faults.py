"""Injects the faults that a test asks for."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from medic.sandbox.world import World

T = TypeVar("T")


@dataclass
class InjectedError(Exception):
    """An injected fault. Each server reports it in its own protocol."""

    error: str
    message: str
    after: bool
    struck: bool = False


class Faults:
    def __init__(self, world: World, methods: Iterable[str]) -> None:
        self._world = world
        self._waiting: dict[str, deque[InjectedError]] = {method: deque() for method in methods}
        self._next: deque[InjectedError] = deque()
        self._holds: dict[str, Callable[[], object]] = {}

    def inject(
        self,
        method: str,
        error: str = "UNAVAILABLE",
        times: int = 1,
        after: bool = False,
        message: str = "The sandbox injected this fault.",
    ) -> None:
        """Fails the next `times` calls. With `after`, each takes effect before it fails."""
        if method not in self._waiting:
            raise ValueError(f"No method {method!r}; choose from {', '.join(self._waiting)}")
        with self._world.lock:
            self._waiting[method].extend(InjectedError(error, message, after) for _ in range(times))

    @contextmanager
    def next_call(self, error: str, after: bool = False) -> Iterator[InjectedError]:
        """Fails the first call within the block, whatever its method."""
        fault = InjectedError(error, "The sandbox injected this fault.", after)
        self._next.append(fault)
        try:
            yield fault
        finally:
            self._next.clear()

    def hold(self, method: str, meanwhile: Callable[[], object]) -> None:
        """Lets the next call take effect, but delays its response until `meanwhile` returns."""
        self._holds[method] = meanwhile

    def around(self, method: str, call: Callable[[], T]) -> T:
        with self._world.lock:
            if waiting := self._waiting[method] or self._next:
                fault = waiting.popleft()
                if fault.after:
                    call()
                fault.struck = True
                raise fault
            answer, meanwhile = call(), self._holds.pop(method, None)
        if meanwhile:
            meanwhile()
        return answer
