"""What every call to Google shares: a timeout, declared permissions and two kinds of error."""

import functools
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from copy import deepcopy
from datetime import datetime
from typing import Any, NamedTuple, ParamSpec, TypeVar

from medic.errors import BusyError, NotFoundError, PermanentError, RejectedError, TemporaryError
from medic.model.base import Json
from medic.model.masking import mask
from medic.sign_in import credentials_error

P = ParamSpec("P")
T = TypeVar("T")

ONCE: dict[str, Any] = {"retry": None, "timeout": 30.0}
"""Call options that turn off the client's own retries.

The engine decides when to try again, because a create call must not be repeated and each log read
is counted.
"""

READ_PERMISSIONS: set[str] = set()
CHANGE_PERMISSIONS: set[str] = set()
OWN_PERMISSIONS: set[str] = set()
OPINION_PERMISSIONS: set[str] = set()

_MAX_OPERATION_PAGES = 20
_REFUSED = frozenset({400, 403})
_NOT_ACCEPTED = frozenset({401, 409, 429})
"""After these statuses a read may work later, and a change is known not to have happened."""
_BUSY = frozenset({409, 429})
_count_vertex_call: ContextVar[Callable[[], None]] = ContextVar("count", default=lambda: None)


@contextmanager
def counting_vertex_calls(count: Callable[[], None]) -> Iterator[None]:
    token = _count_vertex_call.set(count)
    try:
        yield
    finally:
        _count_vertex_call.reset(token)


def reads(*permissions: str) -> Callable[[Callable[P, T]], Callable[P, T]]:
    READ_PERMISSIONS.update(permissions)
    return functools.partial(_translate_errors, permissions, _REFUSED)


def changes(*permissions: str) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Marks a call that changes a resource.

    A `PermanentError` from it means that the change was not made. A `TemporaryError` means that the
    outcome is unknown.
    """
    CHANGE_PERMISSIONS.update(permissions)
    return functools.partial(_translate_errors, permissions, _REFUSED | _NOT_ACCEPTED)


def writes(*permissions: str) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Marks a call that adds to the bot's own records, and may be repeated."""
    OWN_PERMISSIONS.update(permissions)
    return functools.partial(_translate_errors, permissions, _REFUSED)


def asks(*permissions: str) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Marks a call to a model. Its permissions are granted only if the config names one."""
    OPINION_PERMISSIONS.update(permissions)
    return functools.partial(_translate_errors, permissions, _REFUSED)


def _translate_errors(
    permissions: tuple[str, ...], permanent: frozenset[int], call: Callable[P, T]
) -> Callable[P, T]:
    @functools.wraps(call)
    def translated(*args: P.args, **kwargs: P.kwargs) -> T:
        from google.api_core.exceptions import FailedPrecondition, GoogleAPIError, InvalidArgument
        from google.auth.exceptions import GoogleAuthError

        if any(each.startswith("aiplatform.") for each in permissions):
            _count_vertex_call.get()()
        try:
            return call(*args, **kwargs)
        except (GoogleAPIError, GoogleAuthError, OSError) as error:
            status = getattr(error, "code", None)
            if auth_error := credentials_error(error):
                if status in permanent:
                    raise PermanentError(str(auth_error)) from None
                raise auth_error from None
            message = mask(getattr(error, "message", None) or str(error)).rstrip(".") + "."
            if status == 404:
                raise NotFoundError(message) from error
            hint = _permission_hint(status, message, permissions)
            if isinstance(error, InvalidArgument) and not hint:
                raise RejectedError(message) from error
            is_busy = isinstance(error, FailedPrecondition) or status in _BUSY
            if is_busy and status in permanent and not hint:
                raise BusyError(message) from error
            kind = PermanentError if status in permanent else TemporaryError
            raise kind(message + hint) from error

    return translated


def _permission_hint(status: object, message: str, permissions: tuple[str, ...]) -> str:
    if re.search(r"act ?as", message, re.IGNORECASE):
        account = re.search(r"[\w.-]+@[\w.-]+\.gserviceaccount\.com", message)
        account_name = account[0] if account else "the job's service account"
        return f" Grant the bot's account roles/iam.serviceAccountUser on {account_name}."
    # A disabled API also gives 403, with this text.
    if status == 403 and "has not been used in project" not in message:
        return f" The calling account needs {', '.join(permissions)}."
    return ""


class Operation(NamedTuple):
    done: bool
    error: str | None
    ended: datetime | None = None
    """The time when the operation ended. Only a notebook's operation has it."""

    @classmethod
    def of(cls, message: Any) -> "Operation":
        error = message.error.message or f"error code {message.error.code}"
        return cls(message.done, mask(error) if message.error.code else None)


def list_operations(client: Any, name: str) -> Iterator[Any]:
    """Yields the operations under a resource or a zone. Google documents no filter for them."""
    from google.api_core.exceptions import MethodNotImplemented

    token = ""
    for _ in range(_MAX_OPERATION_PAGES):
        request = {"name": name, "page_size": 100, "page_token": token}
        try:
            page = client.list_operations(request, **ONCE)
        except MethodNotImplemented as error:
            raise PermanentError(f"Google does not list the operations of {name}.") from error
        yield from page.operations
        if not (token := page.next_page_token):
            return
    raise PermanentError(f"There are too many operations to read in {name}.")


def rest_json(message: Any) -> Json:
    """Returns a client's message as REST JSON, without any details whose type is unknown."""
    from google.protobuf.json_format import MessageToDict
    from google.protobuf.message import DecodeError

    proto = type(message).pb(message)
    try:
        return MessageToDict(proto)
    except (TypeError, DecodeError):
        proto = deepcopy(proto)
        _drop_unknown(proto)
        return MessageToDict(proto)


def _drop_unknown(message: Any) -> bool:
    """Removes each `Any` value that cannot be unpacked. Returns False if `message` is one."""
    from google.protobuf.message import DecodeError, Message
    from google.protobuf.message_factory import GetMessageClass

    if message.DESCRIPTOR.full_name == "google.protobuf.Any":
        try:
            known = message.DESCRIPTOR.file.pool.FindMessageTypeByName(message.TypeName())
            inner = GetMessageClass(known).FromString(message.value)
        except (KeyError, DecodeError):
            return False
        is_readable = _drop_unknown(inner)
        message.value = inner.SerializeToString()
        return is_readable
    for field, value in message.ListFields():
        if isinstance(value, Message):
            if not _drop_unknown(value):
                message.ClearField(field.name)
        elif field.message_type:
            is_map = field.message_type.GetOptions().map_entry
            for key in reversed(list(value) if is_map else range(len(value))):
                if isinstance(value[key], Message) and not _drop_unknown(value[key]):
                    del value[key]
    return True
