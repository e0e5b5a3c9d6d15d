"""A Pub/Sub message. It is apart from the client, which is slow to load."""

from collections.abc import Mapping
from typing import NamedTuple


class PubSubMessage(NamedTuple):
    data: bytes
    attributes: Mapping[str, str]
