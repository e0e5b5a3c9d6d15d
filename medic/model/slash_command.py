"""A slash command, as it is stored."""

from pydantic import AwareDatetime

from medic.model.record import EXPIRES_AT, Indexed, Record
from medic.model.signal import Resource


class SlashCommand(Record):
    """Marks a command as taken, so that one delivered again acts once.

    That of a `diagnose` is due until it has been answered.
    """

    kind = "errand"

    at: AwareDatetime
    kept_until: AwareDatetime
    job: Resource | None = None
    response_url: str = ""
    """Dropped with the answer, as whoever has it can post as the bot."""
    tries: int = 0
    log_pages: int = 2
    due_at: AwareDatetime | None = None

    @property
    def is_unconfirmed(self) -> bool:
        """Whether it has changed a pause or a window, and Slack has not been told yet."""
        return bool(self.response_url) and self.job is None

    def indexed(self) -> Indexed:
        return {"due_at": self.due_at, EXPIRES_AT: None if self.due_at else self.kept_until}
