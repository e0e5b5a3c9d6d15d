"""The base class of stored records, and the small records that support incidents."""

from datetime import datetime, timedelta
from typing import ClassVar, Self

from pydantic import AwareDatetime, Field

from medic.model.base import Model, is_empty

Indexed = dict[str, str | int | bool | datetime | None]

EXPIRES_AT = "expires_at"
"""The indexed field with a record's expiry time. Records are deleted late, and in any order."""
SHORTEST_HISTORY = timedelta(days=45)
"""This is longer than the patrol looks back, and longer than Pub/Sub keeps a message."""
GRACE = timedelta(days=30)
"""How much longer a card and an audit chain are kept than their incident."""


class Record(Model):
    kind: ClassVar[str]
    version: ClassVar[int] = 1
    """Raise this for every new field.

    Functions are deployed one by one. An old one refuses a newer version, and so drops no field.
    """

    id: str
    revision: str | None = Field(default=None, exclude=True)
    """The store's revision when the record was read. A write fails if that has changed.

    It is None for a record that must not exist yet.
    """

    def indexed(self) -> Indexed:
        """Returns the fields that queries can use. A field whose value is None is left out."""
        return {}


class Pointer(Record):
    """Maps a key to an incident or a card.

    A signal's key points to its latest incident, and a rerun's key to the incident of the job that
    it repeats. The key of a resource and a cause points to the incident that is fixing it. A
    group's key points to its latest card, whose id is then in `incident`.

    Pointers never expire, because an incident's id could then be used again.
    """

    kind = "subject"

    incident: str = ""
    episode: int = 0
    """The number of the latest incident with this key. It is part of that incident's id."""


class Card(Record):
    """One Slack message. It is rendered from its incidents until `drawn` reaches `wanted`."""

    kind = "card"
    version = 6

    members: tuple[str, ...]
    """The ids of the incidents that the card shows."""
    group: str | None = None
    joined_at: AwareDatetime | None = None
    wanted: int = 0
    """A counter that goes up whenever the card needs to be rendered again."""
    audit_length: int = Field(default=0, exclude_if=is_empty)
    """The incident's `audit_length` when it last changed this card.

    A worker whose copy of the incident has another length must read the incident again.
    """
    drawn: int = 0
    """The value of `wanted` that the message in Slack shows."""
    notices: tuple[str, ...] = ()
    """The thread replies that are still to be sent. Editing a card notifies nobody."""
    told_at: AwareDatetime | None = None
    """When the card or its thread last notified anybody."""
    mentioned: tuple[str, ...] = ()
    creators: dict[str, str] = Field(default_factory=dict, exclude_if=is_empty)
    """The account that created each incident's job, or "" if the audit log does not say."""
    slack_ids: dict[str, str] = Field(default_factory=dict, exclude_if=is_empty)
    """The Slack member with each Google address, or "" if there is none."""
    owners_told: tuple[str, ...] = Field(default=(), exclude_if=is_empty)
    """The owners who are in the card's channel, or have had a direct message."""
    escalated_at: AwareDatetime | None = None
    channel: str | None = None
    ts: str | None = None
    posting_since: AwareDatetime | None = None
    """Set before a post. If Slack's response is lost, the bot searches before it posts again."""
    fault: str = ""
    """Why Slack did not accept the last post or update."""
    not_before: AwareDatetime | None = None
    """The end of a worker's lease, or of a wait between renders."""
    is_leased: bool = False
    lease_lapsed_at: AwareDatetime | None = None
    """When the lease was last taken from an unfinished worker, which may still post or edit."""
    late_posts_since: AwareDatetime | None = None
    """If that worker was about to post the card, the time from which to search for its post."""
    due_at: AwareDatetime | None = None
    kept_until: AwareDatetime | None = None
    """When the record may be deleted. A render that finds all its incidents finished sets it."""

    def due(self, now: datetime) -> Self:
        return self.but(due_at=max(now, self.not_before or now))

    def indexed(self) -> Indexed:
        return {"due_at": self.due_at, EXPIRES_AT: None if self.due_at else self.kept_until}


class OfferBatch(Record):
    """The offers behind one button of a shared card. A click decides only these."""

    kind = "slate"
    version = 2

    offers: dict[str, str]
    """Maps each incident's id to the digest of its offer."""
    usd: float | None
    """The total cost of the offers, if all of them have a price."""
    kept_until: AwareDatetime | None = None

    def indexed(self) -> Indexed:
        return {EXPIRES_AT: self.kept_until}


class Backoff(Record):
    """Records that Slack has asked the whole app to wait."""

    kind = "backoff"

    id: str = "slack"
    until: AwareDatetime


class LogQuota(Record):
    """The times of the recent reads of one project's logs, by any instance."""

    kind = "allowance"
    version = 2

    reads: tuple[AwareDatetime, ...] = ()
    early_reads: tuple[AwareDatetime, ...] = Field(default=(), exclude_if=is_empty)
    """Those of them that were for early cards."""


class VertexUsage(Record):
    """The calls to Vertex AI that one project's incidents have made or reserved in one minute."""

    kind = "vertex_usage"

    minute: AwareDatetime
    calls: int = 0


class KnownFix(Record):
    """The settings that last fixed one cause in one family of jobs."""

    kind = "precedent"
    version = 3

    settings: dict[str, float]
    """Each playbook's `Plan.setting`, in the order in which they were applied."""
    at: AwareDatetime
    hours: float | None
    """How long the successful run took, together with the runs that it resumed."""
    work: str = ""
    """A digest of that run's work. `hours` is valid only for a job with the same digest."""
    incident: str = ""
