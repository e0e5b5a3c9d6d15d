"""Tunes Python's garbage collector, whose default settings would slow down a cold start."""

import gc
from functools import cache

_DEFAULT_THRESHOLDS = gc.get_threshold()


def suspend() -> None:
    """Makes collections rare, because imports create and keep hundreds of thousands of objects."""
    gc.set_threshold(500_000)


@cache
def resume() -> None:
    """Restores the defaults after the first request, because garbage would slow later requests."""
    gc.freeze()
    gc.set_threshold(*_DEFAULT_THRESHOLDS)
