"""Publishing to Pub/Sub, with Google's client.

This is `google.pubsub_v1`, whose `publish` returns when Pub/Sub has the messages. The client in
`google.cloud.pubsub_v1` sends them from a thread, and a function has no CPU between requests.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import grpc
from google.api_core import exceptions
from google.pubsub_v1 import PublisherClient

from medic.cloud.credentials import credentials
from medic.cloud.pubsub_message import PubSubMessage
from medic.errors import TemporaryError
from medic.sign_in import credentials_error

PERMISSION = "pubsub.topics.publish"
MOST_MESSAGES = 1000
MOST_BYTES = 9_000_000
"""One request may have 10 MB. The rest is room for its encoding."""
PAUSES = (0.05, 0.2)
"""Seconds before the second try and the third, which is the last."""
_TEMPORARY = (
    exceptions.Aborted,
    exceptions.Cancelled,
    exceptions.DeadlineExceeded,
    exceptions.InternalServerError,
    exceptions.ResourceExhausted,
    exceptions.ServiceUnavailable,
    exceptions.Unknown,
)
"""The errors after which Google's client tries a publish again."""
_CHANNEL_OPTIONS = [
    # Without this, gRPC gives a new channel the same connection as the old one.
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.max_receive_message_length", -1),
]

T = TypeVar("T")


class Connection:
    """One of Pub/Sub's clients, which is replaced when a call fails.

    A connection can die without notice while an instance is idle. The client's own retry would
    use that connection again, so every call passes `retry=None` and is tried again here.
    """

    def __init__(self, client_class: Any, emulator: str | None) -> None:
        self._client_class = client_class
        self._emulator = emulator
        self._credentials = credentials(local=bool(emulator))[0]
        self._client = self._connect()

    def call(self, send: Callable[[Any, float], T], seconds: float) -> T:
        """`send` gets the client and the seconds for one try. All tries end within `seconds`."""
        deadline = time.monotonic() + seconds
        limit = seconds / 2  # A dead connection uses all of it, and the next try needs time too.
        for pause in PAUSES:
            try:
                return send(self._client, limit)
            except _TEMPORARY as error:
                # The old channel is not closed, because another request may still be using it.
                self._client = self._connect()
                limit = deadline - time.monotonic() - pause
                if limit <= 0 or credentials_error(error):
                    raise
            time.sleep(pause)
        return send(self._client, limit)

    def check(self, resource: str, permission: str, seconds: float) -> None:
        """Checks the connection with a call that changes nothing, and that any account may make."""
        request = {"resource": resource, "permissions": [permission]}
        # Google's emulator does not have the method, but its error shows that the connection works.
        with suppress(exceptions.MethodNotImplemented):
            self.call(
                lambda client, limit: client.test_iam_permissions(
                    request, retry=None, timeout=limit
                ),
                seconds,
            )

    def _connect(self) -> Any:
        transport = self._client_class.get_transport_class("grpc")
        if self._emulator:
            options = [*_CHANNEL_OPTIONS, ("grpc.enable_http_proxy", 0)]
            channel = grpc.insecure_channel(self._emulator, options)
        else:
            channel = transport.create_channel(
                credentials=self._credentials, options=_CHANNEL_OPTIONS
            )
        return self._client_class(transport=transport(channel=channel))


class Topic:
    def __init__(self, name: str, *, emulator: str | None = None) -> None:
        self._name = name
        self._connection = Connection(PublisherClient, emulator)

    def publish(self, messages: Sequence[PubSubMessage], *, timeout: float = 10) -> None:
        """Returns once Pub/Sub has the messages. After a retry, it may have them twice."""
        for batch in _batches(messages):
            self._publish(batch, timeout)

    def connect(self, *, timeout: float = 10) -> None:
        """Opens the connection and renews the token, so that the next publish need not."""
        try:
            self._connection.check(self._name, PERMISSION, timeout)
        except exceptions.GoogleAPICallError as error:
            raise explained(error, f"connecting to {self._name}", PERMISSION) from None

    def _publish(self, batch: Sequence[PubSubMessage], timeout: float) -> None:
        messages = [{"data": data, "attributes": dict(attributes)} for data, attributes in batch]
        request = {"topic": self._name, "messages": messages}
        try:
            self._connection.call(
                lambda client, limit: client.publish(request, retry=None, timeout=limit), timeout
            )
        except exceptions.GoogleAPICallError as error:
            raise explained(error, f"publishing to {self._name}", PERMISSION) from None


def explained(error: exceptions.GoogleAPICallError, doing: str, permission: str) -> Exception:
    """Returns the error to raise. A refusal is temporary too, so the work waits until it is fixed.

    Do not chain `error` to the result, because it can hold the whole response of a token server.
    """
    needs = "" if isinstance(error, _TEMPORARY) else f", which needs {permission}"
    return credentials_error(error) or TemporaryError(f"{doing}{needs}: {str(error)[:300]}")


def _batches(messages: Sequence[PubSubMessage]) -> Iterator[list[PubSubMessage]]:
    batch: list[PubSubMessage] = []
    total = 0
    for message in messages:
        size = len(message.data) + len(repr(message.attributes).encode())
        if batch and (len(batch) == MOST_MESSAGES or total + size > MOST_BYTES):
            yield batch
            batch, total = [], 0
        batch.append(message)
        total += size
    if batch:
        yield batch
