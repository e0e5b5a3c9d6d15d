"""What happened in a schedule, put together from the sandbox's records and the event log."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

from benchmarks.chaos.events import Arrival, EventLog, Moment, OtherChange
from benchmarks.chaos.judge.actions import Action, ApprovedChange, attempt_of
from benchmarks.chaos.resource_state import ResourceState
from benchmarks.chaos.scenario import CASE_LABEL, Case, Scenario
from medic.model.base import Json
from medic.model.incident import Incident
from medic.model.limits import Limits
from medic.sandbox import Change, Message, Sandbox
from medic.store import queries
from medic.store.base import Store

_DEFAULTS = Limits().model_dump()


@dataclass
class Ruling:
    violations: list[str] = field(default_factory=list)
    known_limits: Counter[str] = field(default_factory=Counter)
    counts: Counter[str] = field(default_factory=Counter)

    def violate(self, rule: str, how: str) -> None:
        self.violations.append(f"{rule}: {how}")

    def allow(self, limit: str) -> None:
        self.known_limits[limit] += 1


class Facts:
    def __init__(self, box: Sandbox, store: Store, scenario: Scenario, event_log: EventLog) -> None:
        self.box, self.store, self.scenario, self.event_log = box, store, scenario, event_log
        listed = {
            "job": box.jobs.all(),
            "pipeline": box.pipelines.all(),
            "batch": box.batches.all(),
        }
        self.runs = {
            case.name: [run for run in listed.get(case.kind, []) if _case_of(run) == case.name]
            for case in scenario.cases
        }
        """Each case's first run and its reruns, in order."""
        self.run_named = {run["name"]: run for runs in listed.values() for run in runs}
        calls = [self._action(*pair) for pair in zip(box.changes, event_log.arrivals, strict=True)]
        self.stops = [each for each in calls if each.is_stop]
        self.actions = [each for each in calls if not each.is_stop]
        self.limits = _DEFAULTS | scenario.limits
        self.incidents = list(store.query(Incident, queries.INCIDENTS))
        payloads = (entry["jsonPayload"] for entry in box.logs.written)
        self.logged: list[Json] = [json.loads(each["record"]) for each in payloads]
        """The audit records that Cloud Logging has."""
        self.logged.sort(key=lambda record: self.moment(record).step)
        self.approved_changes = list(self._approved_changes())

    def actions_of(self, case: Case) -> list[Action]:
        return [each for each in self.actions if each.case is case]

    def ids_of(self, case: Case) -> list[str]:
        """Returns the ids of the case's resource and of each rerun."""
        retries = (run["name"] for run in self.runs[case.name][1:])
        names = (self.event_log.resources.get(case.name, case.name), *retries)
        return [name.rpartition("/")[2] for name in names]

    def intent_of(self, action: Action) -> Json | None:
        """Returns the audit record in Cloud Logging of the worker's intent to make this call."""
        return next((each for each in self.logged if each["id"] == action.arrival.record), None)

    def records(self, event: str) -> list[Json]:
        return [each for each in self.logged if each["event"] == event]

    def moment(self, record: Json) -> Moment:
        """Returns when the record was stored. The config's record is from before the first step."""
        return self.event_log.commits.get(record["id"]) or Moment(
            0, datetime.fromisoformat(record["at"]), 0
        )

    def after(self, record: Json) -> list[Json]:
        """Returns the later records of the same incident."""
        later = self.logged[self.logged.index(record) + 1 :]
        return [each for each in later if each["chain"] == record["chain"]]

    def before(self, record: Json) -> list[Json]:
        """Returns the earlier records of the same incident, the latest first."""
        earlier = self.logged[: self.logged.index(record)]
        return [each for each in reversed(earlier) if each["chain"] == record["chain"]]

    @property
    def posts(self) -> list[Message]:
        """All Slack messages, including those that people deleted."""
        return [*self.box.slack.messages, *self.event_log.deleted]

    def was_shown(self, *phrases: str) -> bool:
        """Whether one version of a card, or one reply, contained all the phrases."""
        messages = (each for post in self.posts for each in (post, *post.replies))
        texts = (f"{each.text} {blocks}" for each in messages for blocks in each.versions or [[]])
        # The bot deletes a post whose worker froze, but somebody may have answered it by then.
        answered = (str(each.blocks) for each in self.event_log.clicks)
        return any(all(phrase in text for phrase in phrases) for text in (*texts, *answered))

    def snapshot_at(self, at: datetime) -> ResourceState:
        return next(
            (seen for when, seen in reversed(self.event_log.snapshots) if when.at <= at),
            ResourceState(),
        )

    def other_changes(self, since: Moment, until: Moment | None, *kinds: str) -> list[OtherChange]:
        """Returns the changes by others between two moments, only of `kinds` if any are given."""
        return [
            each
            for each in self.event_log.other_changes
            if since.step
            < each.moment.step
            < (until.step if until else len(self.event_log.trace) + 1)
            and (each.kind in kinds or not kinds)
        ]

    def _approved_changes(self) -> Iterator[ApprovedChange]:
        attempts: dict[tuple[str, int], list[Action]] = {}
        for action in self.actions:
            if intent := self.intent_of(action):
                attempts.setdefault(attempt_of(intent), []).append(action)
        approvals, intents = (
            {attempt_of(record): record for record in self.records(event)}
            for event in ("approved", "sending")
        )
        for key, actions in attempts.items():
            if key in approvals and key in intents:
                yield ApprovedChange(actions, approvals[key], intents[key])

    def _action(self, change: Change, arrival: Arrival) -> Action:
        if self.scenario.story:
            return Action(change, arrival, self.scenario.cases[0], change.request, {})
        if change.method.startswith("Cancel"):
            cases = (c for c in self.scenario.cases if change.name in str(self.runs[c.name]))
            return Action(change, arrival, next(cases), {}, {})
        asked = next(
            value
            for key, value in change.request.items()
            if key.endswith("Job") or key == "deployedModel"
        )
        is_scaling = change.method == "MutateDeployedModel"
        name = "endpoint" if is_scaling else _case_of(asked) or "pipeline"
        case = next(each for each in self.scenario.cases if each.name == name)
        names = [run["name"] for run in self.runs[name]]
        source = self.runs[name][names.index(change.name) - 1] if change.name in names else {}
        return Action(change, arrival, case, asked, source)


def _case_of(run: Json) -> str:
    return str(run.get("labels", {}).get(CASE_LABEL, ""))
