"""An incident is the stored record of one problem with one resource."""

from datetime import datetime
from enum import StrEnum
from itertools import takewhile
from typing import Any, Self

from pydantic import AwareDatetime, Field

from medic.model.active_change import ActiveChange
from medic.model.attempt import Approval, Attempt, LateCall, Offer, Outcome
from medic.model.base import Json, Model, digest, is_empty
from medic.model.ceiling import Ceiling, CeilingStage
from medic.model.changes.endpoints import SetReplicas
from medic.model.changes.jobs import CreateJob
from medic.model.cost import RunCost
from medic.model.diagnosis import Cause, Diagnosis
from medic.model.masking import masked_name
from medic.model.opinion import Opinion
from medic.model.plan import Plan
from medic.model.playbook import Mode
from medic.model.quota import Shortage
from medic.model.record import EXPIRES_AT, Indexed, Record
from medic.model.rules import Profile
from medic.model.run import Run
from medic.model.signal import Resource, Signal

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


class Stall(Model):
    """Records that an incident's step keeps raising an error."""

    since: AwareDatetime
    why: str = ""
    """The message for people. It is set once the errors have lasted long enough to report."""

    @property
    def is_reported(self) -> bool:
        return bool(self.why)


class Dispute(Model):
    cause: Cause
    by: str
    at: AwareDatetime


class EarlyCard(Model):
    """Marks a diagnosis and its offers as shown before all of a failed job's evidence has arrived.

    The incident is still `watching`, so nothing is sent, paged or closed because of them.
    """

    state: State
    """The state that the incident will enter, unless the rest of the evidence says otherwise."""
    approvals: tuple[Approval, ...] = ()
    """All the approvals that one offer needs. They count if that offer turns out to be final."""


class Incident(Record):
    kind = "incident"
    version = 11

    resource: Resource
    display_name: str | None = None
    labels: dict[str, str] = Field(default_factory=dict)
    creator: str | None = None
    """The account that created the job or uses the notebook, or "" if none was found."""
    created_at: AwareDatetime | None = Field(default=None, exclude_if=is_empty)
    """When the job was created, which is where the audit log names its creator."""
    signal: Signal
    state: State = State.WATCHING
    since: AwareDatetime
    opened_at: AwareDatetime
    due_at: AwareDatetime | None
    """When `advance` next has work. A worker takes a lease by moving this ahead."""
    woken_at: AwareDatetime | None = None
    """The time of the last signal which said that the job had ended."""
    end_seen: bool = False
    """Whether the API has shown the job to have ended."""
    is_result_doubted: bool = Field(default=False, exclude_if=is_empty)
    """Whether the job logged a NaN or a SIGTERM, so that its log is read even if it succeeds."""
    alerts: tuple[str, ...] = ()
    """The latest alerts received, for this incident and for earlier ones with the same key."""
    log_pages: int = 2
    """How many of the project's log reads to reserve before the bot starts to read the log."""
    stall: Stall | None = None
    note: str = ""
    """A sentence for the card about the incident's current status."""
    diagnosis: Diagnosis | None = None
    opinion: Opinion | None = Field(default=None, exclude_if=is_empty)
    """A model's opinion on the failure that `diagnosis` is about."""
    family: str | None = None
    """A digest of the job's image, entry point and name stem, which identifies similar jobs."""
    failed_run: RunCost | None = Field(default=None, exclude_if=is_empty)
    """What the run that failed had cost. Earlier releases did not store it."""
    group: str | None = None
    """A digest of the family, the cause and the channel. Incidents of one group share a card."""
    offers: tuple[Offer, ...] = ()
    early: EarlyCard | None = Field(default=None, exclude_if=is_empty)
    shortages: tuple[Shortage, ...] = ()
    """The quota that is missing for each fix that could not be offered, the best fix first."""
    awaits_quota_until: AwareDatetime | None = None
    """Set while the incident has ended with no fix, but the bot keeps checking for free quota."""
    approvals: tuple[Approval, ...] = ()
    """First approvals of offers that need a second approver."""
    passed_over: tuple[Plan, ...] = ()
    """The other plans that were on offer. They are offered again if the attempt cannot be made."""
    attempts: tuple[Attempt, ...] = ()
    late_calls: tuple[LateCall, ...] = ()
    is_last_changer: bool = Field(default=False, exclude_if=is_empty)
    """Whether it is known that no other incident has changed the resource since this one did."""
    standings: tuple[ActiveChange, ...] = ()
    """The incident's active changes."""
    resting: State | None = None
    """The final state that the incident had, while it is open again to reverse a change."""
    covered_by: str | None = None
    """The other incident, or the parent job, through which this problem is handled."""
    schedule: str = Field(default="", exclude_if=is_empty)
    """The full name of the Schedule that started the pipeline run."""
    follows: str = Field(default="", exclude_if=is_empty)
    """The incident whose fix this one offers to a Schedule. Nothing is failing meanwhile."""
    pauses: tuple[AwareDatetime, ...] = Field(default=(), exclude_if=is_empty)
    """When the changed Schedule was found paused, then resumed, and so on."""
    dismissed_by: str | None = None
    answered_by: str | None = None
    """The person who has taken on a problem that the bot could not fix."""
    dispute: Dispute | None = None
    snoozed_until: AwareDatetime | None = None
    snoozed_by: str | None = Field(default=None, exclude_if=is_empty)
    quiet_until: AwareDatetime | None = None
    """The end of the latest snooze or maintenance window that has held the incident."""
    card: str | None = None
    deliveries: tuple[str, ...] = Field(default=(), exclude_if=is_empty)
    """The ids of the records of the destinations that follow the incident."""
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
    def as_shown(self) -> Self:
        """The incident as people see it. An early card shows the state that is expected."""
        if self.early and self.dismissed_by:
            return self.but(state=State.DISMISSED, offers=(), note="")
        return self.but(state=self.early.state) if self.early else self

    @property
    def is_approved_early(self) -> bool:
        return bool(self.early and self.early.approvals and not self.dismissed_by)

    @property
    def is_on_offer(self) -> bool:
        """Whether the card shows a fix that can be approved."""
        return self.as_shown.state is State.PROPOSED and not self.is_approved_early

    @property
    def needs_approval(self) -> bool:
        """False while the bot is about to approve the best offer by itself."""
        return self.is_on_offer and self.offers[0].verdict.mode is not Mode.AUTO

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

        It could not for a reversal, or for the copy of a slow or waiting job that the bot may have
        cancelled already.
        """
        attempt, change = self.attempt, self.attempt.plan.change
        is_begun = isinstance(change, CreateJob) and (attempt.sent_at or not change.replaces)
        was_under_way = attempt.diagnosis.cause.is_slowness or attempt.plan.replaces_waiting_job
        return not (attempt.plan.reversal or (is_begun and was_under_way))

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
        is_serious = has_failed or (self.resource.kind.facts.serves_requests and not is_chronic)
        is_advised = self.state is State.ADVISED and is_serious
        is_left_to_people = is_advised or self.state in (State.GAVE_UP, State.UNCONFIRMED)
        is_waste = self.diagnosis is not None and self.diagnosis.cause.is_waste and not has_failed
        return not (is_waste or self.follows) and (
            self.state is State.PROPOSED or (is_left_to_people and not self.answered_by)
        )

    @property
    def can_be_taken_on(self) -> bool:
        left_to_people = State.ADVISED, State.GAVE_UP, State.UNCONFIRMED, State.EXPIRED
        return self.as_shown.state in left_to_people and not self.answered_by

    @property
    def needs_attention(self) -> bool:
        asks = (State.PROPOSED, State.ADVISED, State.GAVE_UP, State.UNCONFIRMED)
        if self.early and self.as_shown.state is State.PROPOSED:
            return self.needs_approval
        is_stuck_in_queue = self.state is State.VERIFYING and self.attempt.overdue
        is_stalled = bool(self.stall and self.stall.why)
        is_asking = self.as_shown.state in asks
        return is_asking or is_stuck_in_queue or is_stalled or self.is_near_ceiling

    @property
    def watched(self) -> Attempt | None:
        """The latest attempt whose rerun is still running under a spending ceiling."""
        for attempt in reversed(self.attempts):
            if attempt.job and attempt.watch and attempt.watch.stage is not CeilingStage.CLOSED:
                return attempt
        return None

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
    def is_duplicate(self) -> bool:
        """Whether another incident has the same failure, as a pipeline has that of its step."""
        return bool(self.covered_by) and not self.attempts

    @property
    def is_finished(self) -> bool:
        return not (self.state.is_open or self.undoable)

    @property
    def undoable(self) -> tuple[ActiveChange, ...]:
        return tuple(each for each in self.standings if each.has_undo)

    def enter(self, state: State, now: datetime, note: str) -> Self:
        """Returns the incident in another state, with no offers. It is due now if it has work."""
        return self.but(
            state=state,
            since=now,
            note=note,
            due_at=now if state.is_open or self.standings or self.late_calls else None,
            offers=(),
            early=None,
            dismissed_by=None if self.early else self.dismissed_by,
            approvals=(),
            awaits_quota_until=None,
            resting=self.resting if state.is_open else None,
        )

    def is_verifying(self, job: Resource) -> bool:
        """Whether the incident waits for the end of this job. Its earlier jobs have ended."""
        rerun = self.attempt.job if self.state is State.VERIFYING else None
        return rerun is not None and rerun.key() == job.key()

    def awaits_sink(self, job: Resource) -> bool:
        """Whether the incident may have stopped polling this job, as the log sink reports it."""
        return self.is_verifying(job) and self.attempt.announced_at is not None

    def woken(self, at: datetime, now: datetime) -> Self:
        """Returns the incident after a signal that its job ends. It polls until the API agrees."""
        woken = self.but(woken_at=at, due_at=now)
        return woken.with_attempt(announced_at=None) if self.attempts else woken

    def digest_of(self, plan: Plan) -> str:
        """Identifies the plan as this incident's next attempt. A button approves only this."""
        return digest([self.id, len(self.attempts), plan.digest])[:32]

    def with_late_call(self, call: LateCall) -> Self:
        return self.but(late_calls=(*self.late_calls, call))

    def without_late_call(self, call: LateCall) -> Self:
        return self.but(late_calls=tuple(each for each in self.late_calls if each != call))

    def with_active_change(self, old: ActiveChange, new: ActiveChange | None) -> Self:
        standings = (new if each == old else each for each in self.standings)
        return self.but(standings=tuple(filter(None, standings)))

    def found(self, resource: Resource, described: Json) -> Self:
        """Returns the incident with the name and the labels that the API gives for its resource."""
        name = masked_name(described.get("displayName", ""), described)
        created_at = Run.of(described).created_at if resource.kind.runs else None
        named = self.but(resource=resource, display_name=name, created_at=created_at)
        labels, schedule = described.get("labels", {}), described.get("scheduleName", "")
        return named.but(labels=labels, schedule=schedule)

    def is_snoozed(self, now: datetime) -> bool:
        return self.state.is_open and self.snoozed_until is not None and self.snoozed_until > now

    def is_quiet(self, now: datetime) -> bool:
        return self.quiet_until is not None and self.quiet_until > now

    def with_attempt(self, **changes: Any) -> Self:
        """Returns the incident with these fields of its last attempt changed."""
        return self.but(attempts=(*self.attempts[:-1], self.attempt.but(**changes)))

    def with_attempt_replaced(self, attempt: Attempt) -> Self:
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
