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
from benchmarks.chaos.resource_state import ResourceState, bounds, look
from benchmarks.chaos.stories import Story
from medic.sandbox import NotebookNeeds, Sandbox, Traffic

_JUST_NOW = timedelta(minutes=3)
_LOW_LOAD = 300
_COUNTS = ("min_replica_count", "max_replica_count")
_MACHINES = ("e2-standard-4", "e2-highmem-4", "e2-standard-16", "n2-highmem-8")

Whim = Callable[[ResourceState], str | None]
"""Makes a change and returns its description, or returns None if it is not possible now.

The function's name is the kind of change in the trace, and the judge matches on it.
"""


class Others:
    def __init__(self, box: Sandbox, random: Random, event_log: EventLog, story: Story) -> None:
        self._box, self._random, self._event_log, self._story = box, random, event_log, story
        self._stock = (box.notebooks if story.kind == "notebook" else box.endpoints).sold_out
        if random.random() < 0.3:
            self._stock.update(story.scarce[: random.choice([1, 3])])
        owners: dict[str, list[Whim]] = {
            "endpoint": [self._scale, self._shift, self._undeploy, self._add, self._opt_out],
            "notebook": [self._start, self._start, self._stop, self._resize],
            "job": [self._cancel],
        }
        self._whims = [each for each in owners[story.kind] if random.random() < 0.6]
        self._nerve = random.choice([0, 0, 0, 0.01] if story.reactions else [0, 0.01, 0.02, 0.04])
        self._flux = random.choice([0, 0.04, 0.08]) * (not story.reactions)
        self._calls_seen = 0

    def each_minute(self) -> None:
        if self._random.random() < self._flux:
            self._turn()
        self.meddle()

    def meddle(self) -> None:
        """The owner may change the resource. This is likeliest just after a change by the bot."""
        landings = self._event_log.landings
        is_stirred = landings and self._box.now - landings[-1].landed.at < _JUST_NOW
        if not (self._whims and self._event_log.subject):
            return
        if self._random.random() < self._nerve * (5 if is_stirred else 1):
            self._do(self._random.choice(self._whims))

    def react(self) -> None:
        """Reacts to the bot's latest call, while its operation is still running."""
        if self._calls_seen == len(self._event_log.landings):
            return
        self._calls_seen, method = len(self._event_log.landings), self._box.changes[-1].method
        for start, reaction in self._story.reactions.items():
            if method.startswith(start):
                getattr(self, f"_{reaction}_now")()

    def _do(self, whim: Whim) -> None:
        before = self._event_log.glimpse()
        with suppress(Aborted, FailedPrecondition):  # Others must wait for an operation too.
            if what := whim(before):
                kind = whim.__name__.lstrip("_")
                moment = self._event_log.fault(f"somebody else: {kind}", what)
                self._event_log.touches.append(
                    OtherChange(moment, kind, before, self._event_log.glimpse())
                )

    def _turn_load_now(self) -> None:
        """Drops the load after the first scale-up, and brings it back after each scale-down."""
        model, found = (
            self._box.changes[-1].request["deployedModel"],
            self._event_log.landings[-1].found,
        )
        if bounds(model)[0] < found.replicas[model["id"]][0]:
            self._set_load()
        elif not self._event_log.loads:
            self._set_load(_LOW_LOAD)

    def _scale_now(self) -> None:
        if len(self._event_log.landings) <= 2:
            self._do(self._scale)

    def _cross_now(self) -> None:
        heir = self._box.changes[-1].request["deployedModelId"]

        def undeploy(sight: ResourceState) -> str | None:
            others = [id for id in sight.replicas if id != heir]
            return self._hand_over(others[0], heir) if others and heir in sight.replicas else None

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

    def _occupy(self, sight: ResourceState) -> str | None:
        """Starts an operation that changes nothing, on a model with no traffic."""
        for id in sorted(sight.replicas.keys() - sight.split.keys()):
            counts = dict(zip(_COUNTS, sight.replicas[id], strict=True))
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
        return self._event_log.subject

    def _turn(self) -> None:
        random, story = self._random, self._story
        if story.scarce and random.random() < 0.3:
            self._stock ^= {random.choice(story.scarce)}
            self._event_log.fault("stock changed", f"sold out: {sorted(self._stock)}")
        elif story.loads and look(self._box, self._name).split:
            self._set_load()
        elif story.kind == "notebook":
            needs = NotebookNeeds(ram_gb=random.choice([4, 14.5, 30]))
            self._box.notebooks.set_needs(self._name, needs)
            self._event_log.fault("load changed", f"{needs.ram_gb} GB")

    def _scale(self, sight: ResourceState) -> str | None:
        if not sight.replicas:
            return None
        id = self._random.choice(list(sight.replicas))
        first = self._event_log.sights[0][1].replicas.get(id, (1, 1))  # As Terraform would.
        low, high = self._random.choice(
            [each for each in (first, (3, 9), (5, 7)) if each != sight.replicas[id]]
        )
        self._box.endpoints.scale(self._name, low, high, id)
        return f"{id} to min {low}, max {high}"

    def _shift(self, sight: ResourceState) -> str | None:
        if len(sight.replicas) < 2:
            return None
        one, other = self._random.sample(list(sight.replicas), 2)
        split = self._random.choice([{one: 100}, {one: 70, other: 30}])
        if split == sight.split:
            return None
        self._box.endpoints.set_split(self._name, split)
        return f"traffic to {split}"

    def _undeploy(self, sight: ResourceState) -> str | None:
        if len(sight.replicas) < 2:
            return None
        return self._hand_over(*self._random.sample(list(sight.replicas), 2))

    def _hand_over(self, gone: str, heir: str) -> str:
        self._box.endpoints.undeploy(self._name, gone, {heir: 100})
        return f"{gone} gone, and its traffic to {heir}"

    def _add(self, sight: ResourceState) -> str | None:
        if len(sight.replicas) > 1:
            return None
        split = {"0": 20, **dict.fromkeys(sight.split, 80)} if sight.split else {"0": 100}
        return f"{self._box.endpoints.add_model(self._name, 'canary', split=split)} with {split}"

    def _opt_out(self, sight: ResourceState) -> str | None:
        labels = {} if sight.labels else {"medic": self._random.choice(["watch", "off"])}
        self._box.endpoints.relabel(self._name, labels)
        return f"labels {labels}"

    def _start(self, sight: ResourceState) -> str | None:
        if sight.state != "STOPPED":
            return None
        self._box.notebooks.start(self._name)
        return "the notebook"

    def _stop(self, sight: ResourceState) -> str | None:
        if sight.state != "ACTIVE":
            return None
        self._box.notebooks.stop(self._name)
        return "the notebook"

    def _resize(self, sight: ResourceState) -> str:
        machine = self._random.choice([each for each in _MACHINES if each != sight.machine])
        self._box.notebooks.resize(self._name, machine)
        return f"to {machine}"

    def _cancel(self, _: ResourceState) -> str:
        self._box.jobs.cancel(self._name)
        return "the job"
