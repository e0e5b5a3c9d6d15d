"""A slash command, as it is stored."""

from pydantic import AwareDatetime

from medic.model.record import EXPIRES_AT, Indexed, Record
from medic.model.signal import Resource


class SlashCommand(Record):
    """Records that a command was received, so that it acts once even if it is delivered twice.

    The record of a `diagnose` command stays due until the command has been answered.
    """

    kind = "errand"

    at: AwareDatetime
    kept_until: AwareDatetime
    job: Resource | None = None
    response_url: str = ""
    """The URL is removed after the answer, because anybody who has it can post as the bot."""
    tries: int = 0
    log_pages: int = 2
    due_at: AwareDatetime | None = None

    @property
    def is_unconfirmed(self) -> bool:
        """Whether the command changed a pause or a window, and has not been answered yet."""
        return bool(self.response_url) and self.job is None

    def indexed(self) -> Indexed:
        return {"due_at": self.due_at, EXPIRES_AT: None if self.due_at else self.kept_until}
