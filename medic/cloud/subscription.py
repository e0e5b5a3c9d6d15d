"""Pulls messages from a Pub/Sub subscription."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import NamedTuple, cast

from google.api_core import exceptions
from google.pubsub_v1 import ReceivedMessage, SubscriberClient

from medic.cloud.pubsub import Connection, explained
from medic.cloud.pubsub_message import PubSubMessage
from medic.errors import NotFoundError, PermanentError
from medic.sign_in import credentials_error

PERMISSION = "pubsub.subscriptions.consume"
BATCH = 20
"""The messages in one pull. They must be handled before their acknowledgement deadline."""
TIMEOUT_SECONDS = 30


class NotAllowedError(PermanentError):
    """The caller lacks `PERMISSION`."""


class NotPullError(PermanentError):
    """The subscription pushes or exports its messages, or is detached from its topic."""


class Pulled(NamedTuple):
    receipt: str
    message: PubSubMessage
    published_at: datetime | None


class Subscription:
    def __init__(self, name: str, *, emulator: str | None = None) -> None:
        self._name = name
        self._connection = Connection(SubscriberClient, emulator)

    def pull(self, wait: float) -> list[Pulled]:
        """Returns an empty list on a timeout. Pub/Sub never reports that there are no messages."""
        request = {"subscription": self._name, "max_messages": BATCH}

        def pull(client: SubscriberClient, _: float) -> Sequence[ReceivedMessage]:
            try:
                return client.pull(request, retry=None, timeout=wait).received_messages
            except exceptions.DeadlineExceeded:
                return []

        with self._translate_errors():
            received = self._connection.call(pull, wait + TIMEOUT_SECONDS)
            if not received:
                # A pull also runs out of time when Pub/Sub cannot be reached.
                self._connection.check(self._name, PERMISSION, wait)
        return [_pulled(each) for each in received]

    def acknowledge(self, handled: Sequence[Pulled]) -> None:
        request = {"subscription": self._name, "ack_ids": [each.receipt for each in handled]}
        with self._translate_errors():
            self._connection.call(
                lambda client, limit: client.acknowledge(request, retry=None, timeout=limit),
                TIMEOUT_SECONDS,
            )

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except exceptions.NotFound:
            raise NotFoundError(f"{self._name} does not exist") from None
        except exceptions.FailedPrecondition as error:
            raise NotPullError(f"{self._name} cannot be pulled from: {error.message}") from None
        except exceptions.GoogleAPICallError as error:
            problem = explained(error, f"reading {self._name}", PERMISSION)
            if isinstance(error, exceptions.PermissionDenied) and not credentials_error(error):
                raise NotAllowedError(str(problem)) from None
            raise problem from None


def _pulled(received: ReceivedMessage) -> Pulled:
    message = received.message
    content = PubSubMessage(message.data, dict(message.attributes))
    return Pulled(received.ack_id, content, cast("datetime | None", message.publish_time))
