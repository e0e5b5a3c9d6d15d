"""An incident is one thing wrong with one resource."""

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
    """What policy lets the bot do with one plan, and why that is less than was configured."""

    mode: Mode
    reasons: tuple[str, ...] = ()
    approvals: int = 1
    """How many different people must approve it."""
    refusal: str = ""
    """The limit that it would pass, whoever approved it."""
    may_be_exceeded: bool = False
    """Whether that is a limit on dollars, which `limits.approvers_above_limit` may pass."""
    is_above_limit: bool = False
    """Whether it passes that limit all by itself, so that nobody else can ever approve it."""
    wait: str = ""
    """Why it cannot be sent just now, though it may be approved."""


class Offer(Model):
    digest: str
    plan: Plan
    verdict: Verdict


class Approval(Model):
    """One person's, or the bot's own."""

    offer: str
    actor: str
    groups: tuple[str, ...] = ()
    """The Slack user groups that they were found to be in."""
    at: AwareDatetime
    above_limit: bool = False
    """Whether they chose to pass the limits on dollars."""


class Outcome(StrEnum):
    WORKED = "worked"
    FAILED = "failed"
    REFUSED = "refused"
    """Vertex would not take the change."""
    DROPPED = "dropped"
    """It was not sent, or somebody cancelled it."""
    UNKNOWN = "unknown"


class StepProgress(Model):
    """How far one step has got, in a change that takes several."""

    step: str
    since: AwareDatetime
    sent_at: AwareDatetime | None = None
    """Committed before each sending."""
    sends: int = 0
    is_taken: bool = False
    """Whether Google is known to have taken the last sending."""
    operation: str | None = None
    is_awaited: bool = Field(default=False, exclude_if=is_empty)
    """Whether the last sending's worker has yet to record any answer."""
    etag: str = Field(default="", exclude_if=is_empty)
    """The resource's etag when the last sending was prepared, if it has one."""
    refusals: int = 0
    refusal: str = ""
    """Why Google refused the last sending, if it did."""

    @property
    def is_unclear(self) -> bool:
        """Whether any sending has had no clear answer."""
        return self.sends > self.refusals + self.is_taken


class LateCall(Model):
    """A call that may take effect though the incident has moved on."""

    attempt: int
    at: AwareDatetime
    operation: str | None = None
    is_presumed: bool = False
    """Whether its worker has not been heard from, and may never have sent it."""
    reported: str = Field(default="", exclude_if=is_empty)
    """What people were last told of changes that it may have overwritten."""


class Attempt(Model):
    number: int
    offer: Offer
    diagnosis: Diagnosis
    """What this attempt answers."""
    approved_by: str
    approved_at: AwareDatetime
    seconded_by: str | None = None
    groups: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """The Slack user groups of each who approved, so that their rights can be checked again."""
    above_limit: bool = False
    """Whether all who approved chose to pass the limits on dollars."""
    not_before: AwareDatetime | None = None
    """When its plan's wait is over."""
    sent_at: AwareDatetime | None = None
    """Committed before the change is sent. After that, only a step can be sent again."""
    usd_reserved: float = 0
    """What it has drawn on the day's limit: for a rerun its ceiling, and in the end its cost."""
    watch: CeilingWatch | None = None
    job: Resource | None = None
    overdue: bool = False
    """Whether people have been told that its job is stuck in the queue."""
    overspent: bool = False
    """Only in stored reruns that had no ceiling: that it cost more than one fix may."""
    operation: str | None = None
    ready_at: AwareDatetime | None = None
    """When the change was first seen to be in place, as with new replicas available."""
    move: StepProgress | None = None
    skipped: tuple[str, ...] = ()
    """The steps for which the bot had to send nothing."""
    setback: str = ""
    """Why its steps are being taken back."""
    spare: Json = Field(default_factory=dict)
    """The DeployedModel to deploy again, should its endpoint be left with none."""
    overwrote: Replicas | None = None
    """The counts that had been set between the bot's last read and its call."""
    outcome: Outcome | None = None
    is_rejected: bool = False
    """Whether Vertex found fault with the change itself, which is then never offered again."""
    judged_at: AwareDatetime | None = None
    """When it was found to have worked or failed."""
    lifted_at: AwareDatetime | None = None
    """When somebody else was found to have changed what it set."""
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
    def is_cut(self) -> bool:
        """Whether it leaves a model serving with less than it had, whatever the prices."""
        change = self.plan.change
        if isinstance(change, Redeploy):
            return self.diagnosis.cause.is_waste != bool(self.plan.reversal)
        return isinstance(change, SetReplicas) and change.only_saves

    def is_disproved_by(self, signal: Signal) -> bool:
        """Whether this is a log line that was written with the change in place."""
        is_later = signal.at and self.ready_at and signal.at > self.ready_at
        return signal.source is Source.LOG and bool(is_later)


class Expiry(Model):
    """When a raised floor comes down again."""

    to: Replicas
    at: AwareDatetime
    is_announced: bool = False
    is_held: bool = False
    """Whether people have been told that it is overdue, and why."""
    remind_at: AwareDatetime | None = Field(default=None, exclude_if=is_empty)
    """Set if it may be committed to Terraform. Then only a person brings the floor down."""

    def as_json(self) -> Json:
        """As commands print it."""
        flags = {"overdue": self.is_held, "automatic": self.remind_at is None}
        return self.model_dump(mode="json", include={"to", "at"}) | flags


class ActiveChange(Model):
    """A reversible change of the bot's that is still in force."""

    subject: str
    """The key of the model or notebook that it changed."""
    undo: Plan
    until: AwareDatetime
    """How long it has an Undo button, and is checked for somebody else's changes."""
    expiry: Expiry | None = None
    kept_by: str | None = None
    has_undo: bool = Field(default=True, exclude_if=bool)
    """Once the button has gone, `until` is when reports stop counting the change."""


class Stall(Model):
    """A step keeps failing."""

    since: AwareDatetime
    why: str = ""
    """Set once it has lasted long enough to tell people."""


class Dispute(Model):
    """Somebody has marked a diagnosis as wrong."""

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
    """The account that created the job, or empty if the audit log was searched in vain."""
    signal: Signal
    state: State = State.WATCHING
    since: AwareDatetime
    """When it entered its state."""
    opened_at: AwareDatetime
    due_at: AwareDatetime | None
    """When `advance` next has work. A worker takes a lease by moving this ahead."""
    woken_at: AwareDatetime | None = None
    """The time of the last signal that said the job had ended."""
    end_seen: bool = False
    """Whether the API has shown the job to have ended."""
    alerts: tuple[str, ...] = ()
    """The latest alerts heard, in this episode and earlier ones."""
    log_pages: int = 2
    """How many of the project's log reads to reserve before starting on the log."""
    stall: Stall | None = None
    note: str = ""
    """Where things stand, in a sentence."""
    diagnosis: Diagnosis | None = None
    family: str | None = None
    """Stands for the job's image, entry point and name stem."""
    group: str | None = None
    """Stands for its family, cause and channel. Incidents of one group share a card."""
    offers: tuple[Offer, ...] = ()
    shortages: tuple[Shortage, ...] = ()
    """Of the fixes that were not offered for lack of quota, the best first."""
    awaits_quota_until: AwareDatetime | None = None
    """Set while it has ended with no fix, but is looked at again in case quota comes free."""
    approvals: tuple[Approval, ...] = ()
    """The first of two."""
    passed_over: tuple[Plan, ...] = ()
    """The other plans that were on offer, for if the latest attempt cannot be made."""
    attempts: tuple[Attempt, ...] = ()
    late_calls: tuple[LateCall, ...] = ()
    standings: tuple[ActiveChange, ...] = ()
    resting: State | None = None
    """How it had ended, while it is open again to lead back from a change."""
    covered_by: str | None = None
    """The incident, or the parent job, that has this trouble in hand."""
    dismissed_by: str | None = None
    answered_by: str | None = None
    """Who has taken on trouble that the bot could not end."""
    dispute: Dispute | None = None
    snoozed_until: AwareDatetime | None = None
    quiet_until: AwareDatetime | None = None
    """The end of the latest snooze or maintenance window that has held it."""
    card: str | None = None
    clicks: tuple[str, ...] = ()
    """The latest clicks counted, so that one delivered again counts once."""
    audit_length: int = 0
    audit_hash: str = ""
    kept_until: AwareDatetime | None = None
    """Set by each step that leaves it at rest."""

    @property
    def attempt(self) -> Attempt:
        return self.attempts[-1]

    @property
    def target(self) -> Resource:
        """What to look at now: the latest retry of a job, or else the resource itself."""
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
        """Whether it has an approved change that can still be called off."""
        return self.state is State.APPLYING and self.attempt.sent_at is None

    @property
    def is_waiting(self) -> bool:
        """Whether that change is held up. With no note to say why, it is being sent just now."""
        return self.is_unsent and bool(self.note)

    @property
    def can_plan_again(self) -> bool:
        """Whether a new look would find other fixes, if the last attempt cannot be made.

        Not for a way back, nor for the copy of a slow job that the bot may have cancelled already.
        """
        attempt, change = self.attempt, self.attempt.plan.change
        is_begun = isinstance(change, CreateJob) and (attempt.sent_at or not change.replaces)
        return not (attempt.plan.reversal or (is_begun and attempt.diagnosis.cause.is_slowness))

    @property
    def is_putting_back(self) -> bool:
        """Whether its last attempt restores counts that the bot had overwritten."""
        plan = self.attempt.plan
        if not (plan.is_safeguard and isinstance(plan.change, SetReplicas)):
            return False
        return any(each.overwrote == plan.change.after for each in self.attempts)

    @property
    def was_refused(self) -> bool:
        """Whether Vertex has refused a change since the last that was made."""
        unmade = takewhile(lambda each: not each.was_made, reversed(self.attempts))
        return any(each.outcome is Outcome.REFUSED for each in unmade)

    @property
    def is_unanswered(self) -> bool:
        """Whether somebody has to respond. Advice on a job is only for its owner to read."""
        has_failed = bool(self.attempts) and self.attempt.outcome is Outcome.FAILED
        is_chronic = self.diagnosis is not None and self.diagnosis.cause.is_chronic
        is_grave = has_failed or (self.resource.kind is Kind.ENDPOINT and not is_chronic)
        is_left = self.state in (State.GAVE_UP, State.UNCONFIRMED, *[State.ADVISED] * is_grave)
        is_waste = self.diagnosis is not None and self.diagnosis.cause.is_waste and not has_failed
        return not is_waste and (self.state is State.PROPOSED or (is_left and not self.answered_by))

    @property
    def needs_a_look(self) -> bool:
        asks = (State.PROPOSED, State.ADVISED, State.GAVE_UP, State.UNCONFIRMED)
        is_amiss = self.state is State.VERIFYING and self.attempt.overdue
        is_stalled = bool(self.stall and self.stall.why)
        return self.state in asks or is_amiss or is_stalled or self.is_near_ceiling

    @property
    def watched(self) -> Attempt | None:
        """The latest attempt whose rerun is running, and is held to a ceiling."""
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
        """Whether a snooze or a window has held it since it entered its state."""
        return self.quiet_until is not None and self.quiet_until > self.since

    @property
    def urgent(self) -> bool:
        """Whether people should hear of it even if the bot can find out nothing."""
        return bool(self.signal.urgent or self.woken_at or self.end_seen or self.card)

    @property
    def ended_at(self) -> datetime | None:
        return None if self.state.is_open else self.since

    @property
    def disputable(self) -> Cause | None:
        """The cause that can be marked as wrong, which is done once for an incident."""
        cause = self.diagnosis.cause if self.diagnosis and not self.dispute else None
        return cause if cause and cause.is_judgement else None

    @property
    def is_at_rest(self) -> bool:
        """Whether it has ended, and has no change to look after."""
        return not (self.state.is_open or self.undoable)

    @property
    def undoable(self) -> tuple[ActiveChange, ...]:
        """Its changes that still have an Undo button."""
        return tuple(each for each in self.standings if each.has_undo)

    def enter(self, state: State, now: datetime, note: str) -> Self:
        """This incident in another state, with nothing on offer, and due if it has work left."""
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
        """Stands for the plan as this incident's next attempt. A button approves nothing else."""
        return digest([self.id, len(self.attempts), plan.digest])[:32]

    def with_late_call(self, call: LateCall | None) -> Self:
        return self.but(late_calls=(*self.late_calls, call)) if call else self

    def with_active_change(self, old: ActiveChange, new: ActiveChange | None) -> Self:
        standings = (new if each == old else each for each in self.standings)
        return self.but(standings=tuple(filter(None, standings)))

    def found(self, resource: Resource, described: Json) -> Self:
        """With what the API says of its resource."""
        name = masked_name(described.get("displayName", ""), described)
        return self.but(resource=resource, display_name=name, labels=described.get("labels", {}))

    def is_quiet(self, now: datetime) -> bool:
        return self.quiet_until is not None and self.quiet_until > now

    def with_attempt(self, **changes: Any) -> Self:
        return self.but(attempts=(*self.attempts[:-1], self.attempt.but(**changes)))

    def with_changed(self, attempt: Attempt) -> Self:
        """For an attempt that need not be the last."""
        attempts = (attempt if each.number == attempt.number else each for each in self.attempts)
        return self.but(attempts=tuple(attempts))

    def digest_of_extension(self, attempt: Attempt, to: Ceiling) -> str:
        return digest([self.id, attempt.number, to.model_dump(mode="json")])[:32]

    def indexed(self) -> Indexed:
        return {
            "due_at": self.due_at,
            "opened_at": self.opened_at,
            "open": self.state.is_open,
            EXPIRES_AT: self.kept_until if self.is_at_rest and not self.due_at else None,
        }


def incident_id(key: str, episode: int = 1) -> str:
    """Fit to be the value of a label."""
    return f"{key}-{episode}"
