"""Changes to a story's resource by its owner, its callers and Google's supply of machines.

None of these alone leaves traffic without a model. That also takes an undeploy by the bot.
"""

from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from random import Random

from google.api_core.exceptions import Aborted, FailedPrecondition
from google.cloud.aiplatform_v1beta1 import MutateDeployedModelRequest

from benchmarks.chaos.events import EventLog, OtherChange
from benchmarks.chaos.resource_state import ResourceState, bounds, read_state
from benchmarks.chaos.stories import Story
from medic.sandbox import NotebookNeeds, Sandbox, Traffic

_JUST_NOW = timedelta(minutes=3)
_LOW_LOAD = 300
_COUNTS = ("min_replica_count", "max_replica_count")
_MACHINES = ("e2-standard-4", "e2-highmem-4", "e2-standard-16", "n2-highmem-8")

OwnerAction = Callable[[ResourceState], str | None]
"""Makes a change and returns its description, or returns None if it is not possible now.

The function's name is the kind of change in the trace, and the judge matches on it.
"""


class Others:
    def __init__(self, box: Sandbox, random: Random, event_log: EventLog, story: Story) -> None:
        self._box, self._random, self._event_log, self._story = box, random, event_log, story
        self._sold_out = (box.notebooks if story.kind == "notebook" else box.endpoints).sold_out
        if random.random() < 0.3:
            self._sold_out.update(story.may_sell_out[: random.choice([1, 3])])
        owners: dict[str, list[OwnerAction]] = {
            "endpoint": [self._scale, self._shift, self._undeploy, self._add, self._opt_out],
            "notebook": [self._start, self._start, self._stop, self._resize],
            "job": [self._cancel],
        }
        self._actions = [each for each in owners[story.kind] if random.random() < 0.6]
        self._action_chance = random.choice(
            [0, 0, 0, 0.01] if story.reactions else [0, 0.01, 0.02, 0.04]
        )
        self._load_or_stock_chance = random.choice([0, 0.04, 0.08]) * (not story.reactions)
        self._calls_seen = 0

    def each_minute(self) -> None:
        if self._random.random() < self._load_or_stock_chance:
            self._change_load_or_stock()
        self.interfere()

    def interfere(self) -> None:
        """The owner may change the resource. This is likeliest just after a change by the bot."""
        arrivals = self._event_log.arrivals
        saw_bot_change = arrivals and self._box.now - arrivals[-1].arrived.at < _JUST_NOW
        if not (self._actions and self._event_log.story_resource):
            return
        if self._random.random() < self._action_chance * (5 if saw_bot_change else 1):
            self._do(self._random.choice(self._actions))

    def react(self) -> None:
        """Reacts to the bot's latest call, while its operation is still running."""
        if self._calls_seen == len(self._event_log.arrivals):
            return
        self._calls_seen, method = len(self._event_log.arrivals), self._box.changes[-1].method
        for start, reaction in self._story.reactions.items():
            if method.startswith(start):
                getattr(self, f"_{reaction}_now")()

    def _do(self, action: OwnerAction) -> None:
        before = self._event_log.take_snapshot()
        with suppress(Aborted, FailedPrecondition):  # Others must wait for an operation too.
            if what := action(before):
                kind = action.__name__.lstrip("_")
                moment = self._event_log.fault(f"somebody else: {kind}", what)
                self._event_log.other_changes.append(
                    OtherChange(moment, kind, before, self._event_log.take_snapshot())
                )

    def _turn_load_now(self) -> None:
        """Drops the load after the first scale-up, and brings it back after each scale-down."""
        model, found = (
            self._box.changes[-1].request["deployedModel"],
            self._event_log.arrivals[-1].found,
        )
        if bounds(model)[0] < found.replicas[model["id"]][0]:
            self._set_load()
        elif not self._event_log.loads:
            self._set_load(_LOW_LOAD)

    def _scale_now(self) -> None:
        if len(self._event_log.arrivals) <= 2:
            self._do(self._scale)

    def _cross_now(self) -> None:
        survivor = self._box.changes[-1].request["deployedModelId"]

        def undeploy(snapshot: ResourceState) -> str | None:
            others = [id for id in snapshot.replicas if id != survivor]
            return (
                self._replace_model(others[0], survivor)
                if others and survivor in snapshot.replicas
                else None
            )

        self._do(undeploy)

    def _obstruct_now(self) -> None:
        """Overloads the smaller machine, and then blocks its undeploy with another operation."""
        if self._event_log.loads:
            self._do(self._occupy)
        else:
            self._set_load()

    def _set_load(self, load: int = 0) -> None:
        load = load or self._random.choice(self._story.loads)
        self._box.endpoints.set_traffic(self._name, Traffic(load))
        self._event_log.loads.append(
            (self._event_log.fault("load changed", f"{load} a minute"), load)
        )

    def _occupy(self, snapshot: ResourceState) -> str | None:
        """Starts an operation that changes nothing, on a model with no traffic."""
        for id in sorted(snapshot.replicas.keys() - snapshot.split.keys()):
            counts = dict(zip(_COUNTS, snapshot.replicas[id], strict=True))
            request = MutateDeployedModelRequest.pb()(
                endpoint=self._name,
                deployed_model={"id": id, "dedicated_resources": counts},
                update_mask={"paths": [f"dedicated_resources.{each}" for each in _COUNTS]},
            )
            self._box.endpoints.mutate_deployed_model(request)
            return f"an operation on {id}"
        return None

    @property
    def _name(self) -> str:
        return self._event_log.story_resource

    def _change_load_or_stock(self) -> None:
        random, story = self._random, self._story
        if story.may_sell_out and random.random() < 0.3:
            self._sold_out ^= {random.choice(story.may_sell_out)}
            self._event_log.fault("stock changed", f"sold out: {sorted(self._sold_out)}")
        elif story.loads and read_state(self._box, self._name).split:
            self._set_load()
        elif story.kind == "notebook":
            needs = NotebookNeeds(ram_gb=random.choice([4, 14.5, 30]))
            self._box.notebooks.set_needs(self._name, needs)
            self._event_log.fault("load changed", f"{needs.ram_gb} GB")

    def _scale(self, snapshot: ResourceState) -> str | None:
        if not snapshot.replicas:
            return None
        id = self._random.choice(list(snapshot.replicas))
        first = self._event_log.snapshots[0][1].replicas.get(id, (1, 1))  # As Terraform would.
        low, high = self._random.choice(
            [each for each in (first, (3, 9), (5, 7)) if each != snapshot.replicas[id]]
        )
        self._box.endpoints.scale(self._name, low, high, id)
        return f"{id} to min {low}, max {high}"

    def _shift(self, snapshot: ResourceState) -> str | None:
        if len(snapshot.replicas) < 2:
            return None
        one, other = self._random.sample(list(snapshot.replicas), 2)
        split = self._random.choice([{one: 100}, {one: 70, other: 30}])
        if split == snapshot.split:
            return None
        self._box.endpoints.set_split(self._name, split)
        return f"traffic to {split}"

    def _undeploy(self, snapshot: ResourceState) -> str | None:
        if len(snapshot.replicas) < 2:
            return None
        return self._replace_model(*self._random.sample(list(snapshot.replicas), 2))

    def _replace_model(self, gone: str, survivor: str) -> str:
        self._box.endpoints.undeploy(self._name, gone, {survivor: 100})
        return f"{gone} gone, and its traffic to {survivor}"

    def _add(self, snapshot: ResourceState) -> str | None:
        if len(snapshot.replicas) > 1:
            return None
        split = {"0": 20, **dict.fromkeys(snapshot.split, 80)} if snapshot.split else {"0": 100}
        return f"{self._box.endpoints.add_model(self._name, 'canary', split=split)} with {split}"

    def _opt_out(self, snapshot: ResourceState) -> str | None:
        labels = {} if snapshot.labels else {"medic": self._random.choice(["watch", "off"])}
        self._box.endpoints.relabel(self._name, labels)
        return f"labels {labels}"

    def _start(self, snapshot: ResourceState) -> str | None:
        if snapshot.state != "STOPPED":
            return None
        self._box.notebooks.start(self._name)
        return "the notebook"

    def _stop(self, snapshot: ResourceState) -> str | None:
        if snapshot.state != "ACTIVE":
            return None
        self._box.notebooks.stop(self._name)
        return "the notebook"

    def _resize(self, snapshot: ResourceState) -> str:
        machine = self._random.choice([each for each in _MACHINES if each != snapshot.machine])
        self._box.notebooks.resize(self._name, machine)
        return f"to {machine}"

    def _cancel(self, _: ResourceState) -> str:
        self._box.jobs.cancel(self._name)
        return "the job"
