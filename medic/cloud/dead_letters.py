"""The subscription in which Pub/Sub keeps what it gave up delivering."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from google.api_core import exceptions
from google.pubsub_v1 import ReceivedMessage, SubscriberClient

from medic.cloud.pubsub import Connection, PubSubMessage, explained
from medic.errors import NotFoundError

PERMISSION = "pubsub.subscriptions.consume"
BATCH = 20
"""Few enough to be sent again before Pub/Sub's deadline for acknowledging them."""
TIMEOUT_SECONDS = 30
_ADDED = "CloudPubSubDeadLetter"
"""Starts the attributes that Pub/Sub adds on the way here."""


class DeadLetter(NamedTuple):
    receipt: str
    message: PubSubMessage


class DeadLetters:
    def __init__(self, name: str, *, emulator: str | None = None) -> None:
        self._name = name
        self._connection = Connection(SubscriberClient, emulator)

    def pull(self, wait: float) -> list[DeadLetter]:
        """Empty if none came in time. Pub/Sub never says that there are none."""
        request = {"subscription": self._name, "max_messages": BATCH}

        def pull(client: SubscriberClient, _: float) -> Sequence[ReceivedMessage]:
            try:
                return client.pull(request, retry=None, timeout=wait).received_messages
            except exceptions.DeadlineExceeded:
                return []

        with self._explaining():
            received = self._connection.call(pull, wait + TIMEOUT_SECONDS)
            if not received:
                # A pull also runs out of time when Pub/Sub cannot be reached.
                self._connection.check(self._name, PERMISSION, wait)
        return [_letter(each) for each in received]

    def acknowledge(self, letters: Sequence[DeadLetter]) -> None:
        request = {"subscription": self._name, "ack_ids": [each.receipt for each in letters]}
        with self._explaining():
            self._connection.call(
                lambda client, limit: client.acknowledge(request, retry=None, timeout=limit),
                TIMEOUT_SECONDS,
            )

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except exceptions.NotFound:
            raise NotFoundError(
                f"{self._name} does not exist: give the module's `name` as --name"
            ) from None
        except exceptions.GoogleAPICallError as error:
            raise explained(error, f"reading {self._name}", PERMISSION) from None


def _letter(received: ReceivedMessage) -> DeadLetter:
    message = received.message
    attributes = {
        key: value for key, value in message.attributes.items() if not key.startswith(_ADDED)
    }
    return DeadLetter(received.ack_id, PubSubMessage(message.data, attributes))
