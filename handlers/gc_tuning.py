"""Python's garbage collector, which at its usual pace would slow a cold start down."""

import gc
from functools import cache

_USUAL = gc.get_threshold()


def hold_back() -> None:
    """Imports make objects by the hundred thousand, and keep them."""
    gc.set_threshold(500_000)


@cache
def resume() -> None:
    """After the first request. Garbage that is left to pile up slows the later ones."""
    gc.freeze()
    gc.set_threshold(*_USUAL)
