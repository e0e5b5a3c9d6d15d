"""Errors are of two kinds: temporary ones, which may pass on another try, and permanent ones."""


class TemporaryError(Exception):
    """The same call may work later. A change that raised this may still have happened."""

    def __init__(self, message: str, *, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class CredentialsError(TemporaryError):
    """The credentials are missing, damaged or refused. The work waits until they are fixed."""


class PermanentError(Exception):
    """The call was refused and will be refused again. The message says what to do."""


class NotFoundError(PermanentError):
    """The service says that the resource does not exist. A refusal to answer is another error."""


class RejectedError(PermanentError):
    """The request itself is invalid. The caller's permissions and the timing are not the cause."""


class BusyError(PermanentError):
    """A change was not made, for a reason that may pass, such as another operation under way."""


class InputError(PermanentError):
    """A file, payload or setting cannot be used."""
