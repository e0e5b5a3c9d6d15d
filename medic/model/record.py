"""What can be stored, and the small records that support incidents."""

from datetime import datetime, timedelta
from typing import ClassVar, Self

from pydantic import AwareDatetime, Field

from medic.model.base import Model

Indexed = dict[str, str | int | bool | datetime | None]

EXPIRES_AT = "expires_at"
"""The indexed field after which a record is deleted: late, and in no order."""
SHORTEST_HISTORY = timedelta(days=45)
"""Longer than the patrol looks back, and than Pub/Sub keeps a message."""
GRACE = timedelta(days=30)
"""How much longer than an incident its card and its audit chain are kept."""


class Record(Model):
    kind: ClassVar[str]
    version: ClassVar[int] = 1
    """Any new field raises it: functions deploy one by one, and an old one must not drop it."""

    id: str
    revision: str | None = Field(default=None, exclude=True)
    """What the store held when this was read, and must still hold when it is written.

    None for a record that must not exist yet.
    """

    def indexed(self) -> Indexed:
        """The fields that queries can see. A None is left out."""
        return {}


class Pointer(Record):
    """Leads from a signal's key to its latest incident. A retry's leads to the job it repeats.

    One keyed by a resource and a cause names the incident that has taken on fixing it. One
    keyed by a group names its latest card. None expires, or an incident's id could be used again.
    """

    kind = "subject"

    incident: str = ""
    episode: int = 0


class Card(Record):
    """One Slack message. It is redrawn from its incidents until `drawn` reaches `wanted`."""

    kind = "card"
    version = 4

    members: tuple[str, ...]
    group: str | None = None
    joined_at: AwareDatetime | None = None
    """When it last gained a member."""
    wanted: int = 0
    drawn: int = 0
    notices: tuple[str, ...] = ()
    """Thread replies still to be sent, as an edit notifies nobody."""
    told_at: AwareDatetime | None = None
    """When it last notified anybody."""
    mentioned: tuple[str, ...] = ()
    """The owners who have been notified."""
    escalated_at: AwareDatetime | None = None
    channel: str | None = None
    ts: str | None = None
    posting_since: AwareDatetime | None = None
    """Set before a post, so that one whose answer was lost is looked for, not repeated."""
    fault: str = ""
    """Why Slack did not take the last drawing."""
    not_before: AwareDatetime | None = None
    """The end of a drawer's lease, or of a rest."""
    is_leased: bool = False
    lease_lapsed_at: AwareDatetime | None = None
    """When it was last taken from a worker that had not finished, and may still post or update."""
    late_posts_since: AwareDatetime | None = None
    """Set if such a worker was about to post it."""
    due_at: AwareDatetime | None = None
    kept_until: AwareDatetime | None = None
    """Set by a drawing that found all of its incidents at rest."""

    def due(self, now: datetime) -> Self:
        return self.but(due_at=max(now, self.not_before or now))

    def indexed(self) -> Indexed:
        return {"due_at": self.due_at, EXPIRES_AT: None if self.due_at else self.kept_until}


class OfferBatch(Record):
    """The offers behind one button of a shared card, so that a click decides only what it saw."""

    kind = "slate"
    version = 2

    offers: dict[str, str]
    """Each incident's offer, by its digest."""
    usd: float | None
    """Their total, if all have a price."""
    kept_until: AwareDatetime | None = None

    def indexed(self) -> Indexed:
        return {EXPIRES_AT: self.kept_until}


class Backoff(Record):
    """Slack has asked the app as a whole to wait."""

    kind = "backoff"

    id: str = "slack"
    until: AwareDatetime


class LogQuota(Record):
    """When one project's logs were last read, by any instance."""

    kind = "allowance"

    reads: tuple[AwareDatetime, ...] = ()


class KnownFix(Record):
    """What last cured one cause in one family of jobs."""

    kind = "precedent"
    version = 3

    settings: dict[str, float]
    """Each playbook's `Plan.setting`, in the order in which they were applied."""
    at: AwareDatetime
    hours: float | None
    """How long the run that succeeded took, together with the runs that it resumed."""
    work: str = ""
    """A digest of what that run had to do. `hours` holds only for a job with the same."""
    incident: str = ""
    """The one that taught it."""
