"""Remembers the secrets of the jobs that have been read, until the current piece of work ends.

The secrets are never stored, and those of one incident are not used for another.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from traceback import format_exception

from medic.errors import PermanentError, TemporaryError
from medic.model.masking.escapes import Span, masked_spans, printable
from medic.model.masking.specs import secret_values
from medic.model.masking.values import Values

_known: ContextVar[Values | None] = ContextVar("known_secrets", default=None)


@contextmanager
def masking_secrets(*jobs: object) -> Iterator[None]:
    """Makes `mask` also hide the secrets of these jobs, and of any job read from Vertex AI."""
    token = _known.set(Values())
    try:
        learn_secrets(*jobs)
        yield
    # Mask exceptions now, because the secrets are forgotten by the time that a caller logs one.
    except (PermanentError, TemporaryError) as error:
        if _contains_secret(error):
            error.args = (_without_known(str(error)),)
            raise error from None
        raise
    except Exception as error:
        if _contains_secret(error):
            raise masked_exception(error) from None
        raise
    finally:
        _known.reset(token)


def learn_secrets(*jobs: object) -> None:
    learn_values(printable(value) for job in jobs for value in secret_values(job))


def learn_values(secrets: Iterable[str]) -> None:
    if values := _known.get():
        values.add(secrets)


def by_value(text: str) -> Iterator[Span]:
    if values := _known.get():
        yield from values.spans(text)


def masked_exception(bug: Exception) -> Exception:
    """Returns the exception, or a new one with its masked traceback if it contains a secret."""
    if not _contains_secret(bug):
        return bug
    return RuntimeError(_without_known("".join(format_exception(bug))))


def _without_known(text: str) -> str:
    return masked_spans(text, by_value(text))


def _contains_secret(error: Exception) -> bool:
    return any(by_value("".join(format_exception(error))))
