"""The services and other inputs that a simulated run needs, apart from its job."""

from collections.abc import Generator
from datetime import timedelta
from typing import NamedTuple, TypeAlias

from medic.sandbox.billing import Billing
from medic.sandbox.logs import Logs
from medic.sandbox.metrics import Metrics
from medic.sandbox.pubsub import PubSub
from medic.sandbox.storage import FakeStorage
from medic.sandbox.world import World

# A program that the platform supplies. It returns the error that it fails with, if any.
Script: TypeAlias = Generator[timedelta, None, str]


class Site(NamedTuple):
    """The services that a run or a notebook uses."""

    world: World
    logs: Logs
    metrics: Metrics
    storage: FakeStorage
    pubsub: PubSub
    billing: Billing


class Trial(NamedTuple):
    """A trial is logged and measured under the id of its tuning job."""

    job_id: str
    id: str
