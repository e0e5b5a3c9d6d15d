"""The clock. It does no work itself, so a lost message costs a minute and a crash one lease."""

from itertools import islice

from medic.cloud.clock import Clock
from medic.engine.queue import Queue
from medic.store.base import Store

MAX_PER_TICK = 1000
"""What one publish takes. The longest overdue go first, and the rest wait a minute."""


def tick(store: Store, clock: Clock, queue: Queue) -> None:
    queue.enqueue(islice(store.due(clock()), MAX_PER_TICK))
