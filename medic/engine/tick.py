"""The tick, which runs every minute and publishes a message for each record that is due.

It does no other work. So a lost message costs one minute, and a crash costs one lease.
"""

from itertools import islice

from medic.cloud.clock import Clock
from medic.engine.queue import Queue
from medic.store.base import Store

MAX_PER_TICK = 1000
"""The most messages in one publish call. The most overdue go first, and the rest wait a minute."""


def tick(store: Store, clock: Clock, queue: Queue) -> None:
    queue.enqueue(islice(store.due(clock()), MAX_PER_TICK))
