"""A fix that is on offer, its approval, and the attempt to carry it out."""

from enum import StrEnum

from pydantic import AwareDatetime, Field

from medic.model.base import Json, Model, is_empty
from medic.model.ceiling import CeilingWatch
from medic.model.changes.endpoints import Replicas
from medic.model.cost import RunCost
from medic.model.diagnosis import Diagnosis
from medic.model.launcher import BatchUsed
from medic.model.plan import Plan
from medic.model.playbook import Mode
from medic.model.signal import Resource, Signal, Source


class Verdict(Model):
    """What policy lets the bot do with one plan, and why if that is less than configured."""

    mode: Mode
    reasons: tuple[str, ...] = ()
    approvals: int = 1
    """How many different people must approve it."""
    refusal: str = ""
    """Names the limit that the plan would exceed, if any. Ordinary approval is then not enough."""
    may_be_exceeded: bool = False
    """Whether that is a spending limit, which `limits.approvers_above_limit` may exceed."""
    is_above_limit: bool = False
    """Whether the plan alone exceeds that limit, so that nobody else can ever approve it."""
    wait: str = ""
    """Why the plan cannot be sent right now, although it may be approved."""


class Offer(Model):
    digest: str
    plan: Plan
    verdict: Verdict


class Approval(Model):
    """An approval of one offer, by one person or by the bot itself."""

    offer: str
    actor: str
    groups: tuple[str, ...] = ()
    at: AwareDatetime
    above_limit: bool = False


class Outcome(StrEnum):
    WORKED = "worked"
    FAILED = "failed"
    REFUSED = "refused"
    """Vertex did not accept the change."""
    DROPPED = "dropped"
    """The change was not sent, or somebody cancelled its job."""
    UNKNOWN = "unknown"


class StepProgress(Model):
    step: str
    since: AwareDatetime
    sent_at: AwareDatetime | None = None
    """The time of the intent to send. It is committed before each call."""
    sends: int = 0
    is_taken: bool = False
    """Whether Google is known to have accepted the last call."""
    operation: str | None = None
    is_awaited: bool = Field(default=False, exclude_if=is_empty)
    """Whether the worker that was to send the last call has not yet recorded any response."""
    etag: str = Field(default="", exclude_if=is_empty)
    """The resource's etag when the last call was prepared."""
    refusals: int = 0
    refusal: str = ""

    @property
    def is_unclear(self) -> bool:
        """Whether any call of this step has had no clear response."""
        return self.sends > self.refusals + self.is_taken


class LateCall(Model):
    """A call to Google that may take effect after the incident has moved on."""

    attempt: int
    at: AwareDatetime
    operation: str | None = None
    is_presumed: bool = False
    """Whether its worker recorded no response, and so may never have sent it."""
    reported: str = Field(default="", exclude_if=is_empty)
    """The last message that people got about changes that this call may have overwritten."""


class Attempt(Model):
    """One approved plan, with the progress and the outcome of its change."""

    number: int
    offer: Offer
    diagnosis: Diagnosis
    approved_by: str
    approved_at: AwareDatetime
    seconded_by: str | None = None
    groups: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """The Slack user groups of each approver, so that their rights can be checked again."""
    above_limit: bool = False
    """Whether all approvers chose to exceed the spending limits."""
    not_before: AwareDatetime | None = None
    sent_at: AwareDatetime | None = None
    """The time of the intent, which is committed before any call of the change is sent."""
    usd_reserved: float = 0
    """What counts against the daily spending limit. For a rerun, its ceiling and later its cost."""
    cost: RunCost | None = Field(default=None, exclude_if=is_empty)
    """What the rerun cost, once it has ended. Earlier releases stored only `usd_reserved`."""
    watch: CeilingWatch | None = None
    job: Resource | None = None
    announced_at: AwareDatetime | None = Field(default=None, exclude_if=is_empty)
    """The time of the rerun's first log line, while the bot relies on the sink for its end."""
    overdue: bool = False
    """Whether the bot has reported that the rerun is stuck in the queue."""
    overspent: bool = False
    """Whether the rerun cost more than one fix may. Only older reruns with no ceiling have this."""
    operation: str | None = None
    ready_at: AwareDatetime | None = None
    """When the change was first seen to be in place, such as when new replicas became available."""
    move: StepProgress | None = None
    """The current step and its progress."""
    skipped: tuple[str, ...] = ()
    """The steps that were found to be done, so that the bot sent nothing for them."""
    setback: str = ""
    """Why a step failed. Once this is set, the attempt runs its rollback steps."""
    spare: Json = Field(default_factory=dict)
    """The DeployedModel to deploy again if its endpoint is left with no model."""
    overwrote: Replicas | None = None
    """The replica counts that somebody set between the bot's last read and its call."""
    outcome: Outcome | None = None
    is_rejected: bool = False
    """Whether Vertex rejected the change itself as invalid. It is then never offered again."""
    judged_at: AwareDatetime | None = None
    lifted_at: AwareDatetime | None = None
    """When the bot found that somebody else had changed what this attempt set."""
    result: str = ""
    batch_used: BatchUsed | None = Field(default=None, exclude_if=is_empty)
    """What the launcher settled on in a rerun that succeeded. It may be less than was planned."""

    @property
    def plan(self) -> Plan:
        return self.offer.plan

    @property
    def deciders(self) -> tuple[str, ...]:
        return (self.approved_by, self.seconded_by) if self.seconded_by else (self.approved_by,)

    @property
    def was_made(self) -> bool:
        return self.outcome not in (Outcome.REFUSED, Outcome.DROPPED)

    @property
    def is_scale_down(self) -> bool:
        """Whether the change leaves a model serving with less capacity, whatever the prices."""
        is_to_save = self.diagnosis.cause.is_waste != bool(self.plan.reversal)
        return self.plan.change.lowers_capacity(is_to_save=is_to_save)

    def is_disproved_by(self, signal: Signal) -> bool:
        """Whether the signal is a log line that was written after the change was in place."""
        is_later = signal.at and self.ready_at and signal.at > self.ready_at
        return signal.source is Source.LOG and bool(is_later)
