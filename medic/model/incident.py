"""An incident is the stored record of one problem with one resource."""

from datetime import datetime
from enum import StrEnum
from itertools import takewhile
from typing import Any, Self

from pydantic import AwareDatetime, Field

from medic.model.base import Json, Model, digest, is_empty
from medic.model.ceiling import Ceiling, CeilingStage, CeilingWatch
from medic.model.changes import CreateJob, Redeploy, Replicas, SetReplicas
from medic.model.diagnosis import Cause, Diagnosis
from medic.model.masking import masked_name
from medic.model.plan import Plan
from medic.model.playbook import Mode
from medic.model.quota import Shortage
from medic.model.record import EXPIRES_AT, Indexed, Record
from medic.model.rules import Profile
from medic.model.signal import Kind, Resource, Signal, Source

BOT = "medic"
"""The actor of every step that no person took."""


class State(StrEnum):
    WATCHING = "watching"
    PROPOSED = "proposed"
    APPLYING = "applying"
    VERIFYING = "verifying"

    FIXED = "fixed"
    ADVISED = "advised"
    RECOVERED = "recovered"
    SUPERSEDED = "superseded"
    DISMISSED = "dismissed"
    EXPIRED = "expired"
    UNCONFIRMED = "unconfirmed"
    GAVE_UP = "gave_up"
    UNDONE = "undone"

    @property
    def is_open(self) -> bool:
        return self in (State.WATCHING, State.PROPOSED, State.APPLYING, State.VERIFYING)


class Verdict(Model):
    """What policy lets the bot do with one plan, and why if that is less than configured."""

    mode: Mode
    reasons: tuple[str, ...] = ()
    approvals: int = 1
    """How many different people must approve it."""
    refusal: str = ""
    """Names the limit that the plan would exceed, if there is one.

    Ordinary approval is not enough.
    """
    may_be_exceeded: bool = False
    """Whether that is a spending limit, which `limits.approvers_above_limit` may exceed."""
    is_above_limit: bool = False
    """Whether the plan alone exceeds that limit, so that nobody else can ever approve it."""
    wait: str = ""
    """Why the plan cannot be sent right now, although it may be approved."""


class Offer(Model):
    """A plan that is shown on a card, with policy's verdict on it."""

    digest: str
    plan: Plan
    verdict: Verdict


class Approval(Model):
    """An approval of one offer, by one person or by the bot itself."""

    offer: str
    actor: str
    groups: tuple[str, ...] = ()
    """The Slack user groups that the approver was found to be in."""
    at: AwareDatetime
    above_limit: bool = False
    """Whether the approver chose to exceed the spending limits."""


class Outcome(StrEnum):
    WORKED = "worked"
    FAILED = "failed"
    REFUSED = "refused"
    """Vertex did not accept the change."""
    DROPPED = "dropped"
    """The change was not sent, or somebody cancelled its job."""
    UNKNOWN = "unknown"


class StepProgress(Model):
    """The progress of the current step, in a change that takes steps."""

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
    """The resource's etag when the last call was prepared, if it has one."""
    refusals: int = 0
    refusal: str = ""
    """Why Google refused the last call, if it did."""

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
    """Whether the call is only presumed.

    Its worker recorded nothing, and may never have sent it.
    """
    reported: str = Field(default="", exclude_if=is_empty)
    """The last message that people got about changes that this call may have overwritten."""


class Attempt(Model):
    """One approved plan, with the progress and the outcome of its change."""

    number: int
    offer: Offer
    diagnosis: Diagnosis
    """The diagnosis that this attempt is meant to fix."""
    approved_by: str
    approved_at: AwareDatetime
    seconded_by: str | None = None
    groups: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """The Slack user groups of each approver, so that their rights can be checked again."""
    above_limit: bool = False
    """Whether all approvers chose to exceed the spending limits."""
    not_before: AwareDatetime | None = None
    """The end of the plan's wait. The change is not sent before this time."""
    sent_at: AwareDatetime | None = None
    """The time of the intent, which is committed before the change is sent.

    Once it is set, a one-call change is never sent again. Only a step of a procedure can be.
    """
    usd_reserved: float = 0
    """What counts against the daily spending limit. For a rerun, its ceiling and later its cost."""
    watch: CeilingWatch | None = None
    """The state of the rerun's spending ceiling."""
    job: Resource | None = None
    overdue: bool = False
    """Whether the bot has reported that the rerun is stuck in the queue."""
    overspent: bool = False
    """Whether the rerun cost more than one fix may. Only older reruns with no ceiling have this."""
    operation: str | None = None
    ready_at: AwareDatetime | None = None
    """When the change was first seen to be in place, such as when new replicas became available."""
    move: StepProgress | None = None
    """The current step and its progress, if the change takes steps."""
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
    """When the attempt was found to have worked or failed."""
    lifted_at: AwareDatetime | None = None
    """When the bot found that somebody else had changed what this attempt set."""
    result: str = ""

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
        change = self.plan.change
        if isinstance(change, Redeploy):
            return self.diagnosis.cause.is_waste != bool(self.plan.reversal)
        return isinstance(change, SetReplicas) and change.only_saves

    def is_disproved_by(self, signal: Signal) -> bool:
        """Whether the signal is a log line that was written after the change was in place."""
        is_later = signal.at and self.ready_at and signal.at > self.ready_at
        return signal.source is Source.LOG and bool(is_later)


class Expiry(Model):
    """When a raised minimum replica count is lowered again, and to which counts."""

    to: Replicas
    at: AwareDatetime
    is_announced: bool = False
    is_held: bool = False
    """Whether the bot has reported that the expiry is overdue, and why."""
    remind_at: AwareDatetime | None = Field(default=None, exclude_if=is_empty)
    """When to remind people, if the count may be committed to Terraform.

    Only a person lowers it.
    """

    def as_json(self) -> Json:
        """Returns the expiry in the form that commands print."""
        flags = {"overdue": self.is_held, "automatic": self.remind_at is None}
        return self.model_dump(mode="json", include={"to", "at"}) | flags


class ActiveChange(Model):
    """A change that the bot has made, that is still in effect and that can be reversed."""

    subject: str
    """The key of the model or notebook that was changed."""
    undo: Plan
    until: AwareDatetime
    """Until when the change has an Undo button, and is checked for somebody else's changes."""
    expiry: Expiry | None = None
    kept_by: str | None = None
    has_undo: bool = Field(default=True, exclude_if=bool)
    """Whether the Undo button remains. If not, `until` is when reports stop counting the change."""


class Stall(Model):
    """Records that an incident's step keeps raising an error."""

    since: AwareDatetime
    why: str = ""
    """The message for people. It is set once the errors have lasted long enough to report."""


class Dispute(Model):
    """Records that somebody has marked a diagnosis as wrong."""

    cause: Cause
    by: str
    at: AwareDatetime


class Incident(Record):
    kind = "incident"
    version = 6

    resource: Resource
    display_name: str | None = None
    labels: dict[str, str] = Field(default_factory=dict)
    creator: str | None = None
    """The account that created the job, or "" if a search of the audit log found none."""
    signal: Signal
    state: State = State.WATCHING
    since: AwareDatetime
    """When the incident entered its current state."""
    opened_at: AwareDatetime
    due_at: AwareDatetime | None
    """When `advance` next has work. A worker takes a lease by moving this ahead."""
    woken_at: AwareDatetime | None = None
    """The time of the last signal which said that the job had ended."""
    end_seen: bool = False
    """Whether the API has shown the job to have ended."""
    alerts: tuple[str, ...] = ()
    """The latest alerts received, for this incident and for earlier ones with the same key."""
    log_pages: int = 2
    """How many of the project's log reads to reserve before the bot starts to read the log."""
    stall: Stall | None = None
    note: str = ""
    """A sentence for the card about the incident's current status."""
    diagnosis: Diagnosis | None = None
    family: str | None = None
    """A digest of the job's image, entry point and name stem, which identifies similar jobs."""
    group: str | None = None
    """A digest of the family, the cause and the channel. Incidents of one group share a card."""
    offers: tuple[Offer, ...] = ()
    shortages: tuple[Shortage, ...] = ()
    """The quota that is missing for each fix that could not be offered, the best fix first."""
    awaits_quota_until: AwareDatetime | None = None
    """Set while the incident has ended with no fix, but the bot keeps checking for free quota."""
    approvals: tuple[Approval, ...] = ()
    """First approvals of offers that need a second approver."""
    passed_over: tuple[Plan, ...] = ()
    """The other plans that were on offer.

    They are offered again if the last attempt cannot be made.
    """
    attempts: tuple[Attempt, ...] = ()
    late_calls: tuple[LateCall, ...] = ()
    standings: tuple[ActiveChange, ...] = ()
    """The incident's active changes."""
    resting: State | None = None
    """The final state that the incident had, while it is open again to reverse a change."""
    covered_by: str | None = None
    """The other incident, or the parent job, through which this problem is handled."""
    dismissed_by: str | None = None
    answered_by: str | None = None
    """The person who has taken on a problem that the bot could not fix."""
    dispute: Dispute | None = None
    snoozed_until: AwareDatetime | None = None
    quiet_until: AwareDatetime | None = None
    """The end of the latest snooze or maintenance window that has held the incident."""
    card: str | None = None
    clicks: tuple[str, ...] = ()
    """The ids of the latest clicks, so that a click that is delivered again counts once."""
    audit_length: int = 0
    audit_hash: str = ""
    kept_until: AwareDatetime | None = None
    """When the record may be deleted. Each step that leaves the incident finished sets this."""

    @property
    def attempt(self) -> Attempt:
        return self.attempts[-1]

    @property
    def target(self) -> Resource:
        """The resource to check now: the job's latest rerun, or else the original resource."""
        ran = (each for each in reversed(self.attempts) if each.outcome is not Outcome.REFUSED)
        return next((each.job for each in ran if each.job), self.resource)

    @property
    def profile(self) -> Profile:
        return Profile(
            project=self.resource.project,
            region=self.resource.location,
            name=self.display_name or self.resource.id,
            labels=self.labels,
        )

    @property
    def is_unsent(self) -> bool:
        """Whether the incident has an approved change that can still be cancelled."""
        return self.state is State.APPLYING and self.attempt.sent_at is None

    @property
    def is_waiting(self) -> bool:
        """Whether an unsent change is delayed. If no note says why, it is being sent right now."""
        return self.is_unsent and bool(self.note)

    @property
    def can_plan_again(self) -> bool:
        """Whether a new diagnosis could find other fixes, if the last attempt cannot be made.

        It could not for a reversal, or for the copy of a slow job that the bot may have cancelled
        already.
        """
        attempt, change = self.attempt, self.attempt.plan.change
        is_begun = isinstance(change, CreateJob) and (attempt.sent_at or not change.replaces)
        return not (attempt.plan.reversal or (is_begun and attempt.diagnosis.cause.is_slowness))

    @property
    def is_restoring_overwritten(self) -> bool:
        """Whether the last attempt restores replica counts that the bot had overwritten."""
        plan = self.attempt.plan
        if not (plan.is_safeguard and isinstance(plan.change, SetReplicas)):
            return False
        return any(each.overwrote == plan.change.after for each in self.attempts)

    @property
    def was_refused(self) -> bool:
        """Whether Vertex has refused a change since the last change that was made."""
        unmade = takewhile(lambda each: not each.was_made, reversed(self.attempts))
        return any(each.outcome is Outcome.REFUSED for each in unmade)

    @property
    def is_unanswered(self) -> bool:
        """Whether somebody has to respond. Advice on a job needs no response from its owner."""
        has_failed = bool(self.attempts) and self.attempt.outcome is Outcome.FAILED
        is_chronic = self.diagnosis is not None and self.diagnosis.cause.is_chronic
        is_serious = has_failed or (self.resource.kind is Kind.ENDPOINT and not is_chronic)
        is_left_to_people = self.state in (
            State.GAVE_UP,
            State.UNCONFIRMED,
            *[State.ADVISED] * is_serious,
        )
        is_waste = self.diagnosis is not None and self.diagnosis.cause.is_waste and not has_failed
        return not is_waste and (
            self.state is State.PROPOSED or (is_left_to_people and not self.answered_by)
        )

    @property
    def needs_attention(self) -> bool:
        asks = (State.PROPOSED, State.ADVISED, State.GAVE_UP, State.UNCONFIRMED)
        is_stuck_in_queue = self.state is State.VERIFYING and self.attempt.overdue
        is_stalled = bool(self.stall and self.stall.why)
        return self.state in asks or is_stuck_in_queue or is_stalled or self.is_near_ceiling

    @property
    def watched(self) -> Attempt | None:
        """The latest attempt whose rerun is still running under a spending ceiling."""
        running = (each for each in reversed(self.attempts) if each.job and each.watch)
        return next(
            (e for e in running if e.watch and e.watch.stage is not CeilingStage.CLOSED), None
        )

    @property
    def is_near_ceiling(self) -> bool:
        attempt = self.watched
        return bool(attempt and attempt.watch and attempt.watch.notice)

    @property
    def was_snoozed(self) -> bool:
        """Whether a snooze or a maintenance window has held the incident in its current state."""
        return self.quiet_until is not None and self.quiet_until > self.since

    @property
    def urgent(self) -> bool:
        """Whether people should be notified even if the bot can find out nothing."""
        return bool(self.signal.urgent or self.woken_at or self.end_seen or self.card)

    @property
    def ended_at(self) -> datetime | None:
        return None if self.state.is_open else self.since

    @property
    def disputable(self) -> Cause | None:
        """The cause that can be marked as wrong. That can be done only once for each incident."""
        cause = self.diagnosis.cause if self.diagnosis and not self.dispute else None
        return cause if cause and cause.is_judgement else None

    @property
    def is_finished(self) -> bool:
        """Whether the incident has ended, and has no change that can still be undone."""
        return not (self.state.is_open or self.undoable)

    @property
    def undoable(self) -> tuple[ActiveChange, ...]:
        """The active changes that still have an Undo button."""
        return tuple(each for each in self.standings if each.has_undo)

    def enter(self, state: State, now: datetime, note: str) -> Self:
        """Returns the incident in another state, with no offers.

        It is due now if it has work left.
        """
        return self.but(
            state=state,
            since=now,
            note=note,
            due_at=now if state.is_open or self.standings or self.late_calls else None,
            offers=(),
            approvals=(),
            awaits_quota_until=None,
            resting=self.resting if state.is_open else None,
        )

    def digest_of(self, plan: Plan) -> str:
        """Identifies the plan as this incident's next attempt.

        A button approves only this digest.
        """
        return digest([self.id, len(self.attempts), plan.digest])[:32]

    def with_late_call(self, call: LateCall | None) -> Self:
        return self.but(late_calls=(*self.late_calls, call)) if call else self

    def with_active_change(self, old: ActiveChange, new: ActiveChange | None) -> Self:
        standings = (new if each == old else each for each in self.standings)
        return self.but(standings=tuple(filter(None, standings)))

    def found(self, resource: Resource, described: Json) -> Self:
        """Returns the incident with the name and the labels that the API gives for its resource."""
        name = masked_name(described.get("displayName", ""), described)
        return self.but(resource=resource, display_name=name, labels=described.get("labels", {}))

    def is_quiet(self, now: datetime) -> bool:
        return self.quiet_until is not None and self.quiet_until > now

    def with_attempt(self, **changes: Any) -> Self:
        """Returns the incident with these fields of its last attempt changed."""
        return self.but(attempts=(*self.attempts[:-1], self.attempt.but(**changes)))

    def with_attempt_replaced(self, attempt: Attempt) -> Self:
        """Returns the incident with this attempt in place of the one that has the same number."""
        attempts = (attempt if each.number == attempt.number else each for each in self.attempts)
        return self.but(attempts=tuple(attempts))

    def digest_of_extension(self, attempt: Attempt, to: Ceiling) -> str:
        return digest([self.id, attempt.number, to.model_dump(mode="json")])[:32]

    def indexed(self) -> Indexed:
        return {
            "due_at": self.due_at,
            "opened_at": self.opened_at,
            "open": self.state.is_open,
            EXPIRES_AT: self.kept_until if self.is_finished and not self.due_at else None,
        }


def incident_id(key: str, episode: int = 1) -> str:
    """Returns an incident's id, which is valid as the value of a Google Cloud label."""
    return f"{key}-{episode}"
