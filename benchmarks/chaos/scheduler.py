"""Runs one thread at a time, so that the seed decides the order of their steps."""

import threading
from collections.abc import Callable, Iterator

_BLOCKED_AFTER_SECONDS = 120


class Scheduler:
    """The running thread chooses the next one. It often chooses itself, which saves a switch."""

    def __init__(self) -> None:
        self._turns: Iterator[Runner] = iter(())
        self._count = 0
        self._error: BaseException | None = None
        self._finished = threading.Semaphore(0)

    def run(self, turns: "Iterator[Runner]") -> None:
        """Gives each runner its turn, and returns when there are no more."""
        self._turns, seen = turns, -1
        self.switch(None)
        while not self._finished.acquire(timeout=_BLOCKED_AFTER_SECONDS):
            if seen == self._count:
                raise RuntimeError("A worker is blocked, probably on a waiting worker's lock.")
            seen = self._count
        error, self._error = self._error, None
        if error:
            raise error

    def switch(self, current: "Runner | None") -> None:
        """Lets the next runner run, and returns at the next turn of `current`."""
        self._count += 1
        try:
            runner = next(self._turns, None)
        except BaseException as error:
            runner, self._error = None, error
        if runner is None:
            self._finished.release()
        elif runner is current:
            return
        else:
            runner.turn.release()
        if current:
            current.turn.acquire()


class Runner:
    """A thread that runs only during its turn."""

    def __init__(self, scheduler: Scheduler) -> None:
        self.turn = threading.Lock()
        self.turn.acquire()
        self._scheduler = scheduler
        self._task: Callable[[], None] | None = None
        self._thread = threading.Thread(target=self._serve, name="chaos-worker", daemon=True)
        self._thread.start()

    @property
    def is_busy(self) -> bool:
        return self._task is not None

    def assign(self, task: Callable[[], None]) -> None:
        """`task` must not raise."""
        self._task = task

    def end_turn(self) -> None:
        """The task calls this to end its turn. It returns at the task's next turn."""
        self._scheduler.switch(self)

    def close(self) -> None:
        while self.is_busy:
            self._scheduler.run(iter([self]))
        self.turn.release()
        self._thread.join()

    def _serve(self) -> None:
        self.turn.acquire()
        while self._task:
            self._task()
            self._task = None
            self.end_turn()
