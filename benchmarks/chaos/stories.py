"""A story is a scenario about one running resource, whose fix has steps or can be undone."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import timedelta
from random import Random
from typing import Any, NamedTuple

from benchmarks.chaos.scenario import ABOVE_LIMIT, CASE_LABEL, GPU, Case, Kind, Scenario
from medic.cli.demo.stories import REGION, custom_job
from medic.sandbox import ModelNeeds, Needs, NotebookNeeds, Sandbox, Traffic

ZONE = f"{REGION}-a"
_AGE = timedelta(hours=26)
_THRESHOLDS = {
    "serving": {"idle_days": 1, "oversized_days": 1},
    "notebooks": {"idle_hours": 2, "sustained_minutes": 5},
    "training": {"sustained_minutes": 5, "warm_up_minutes": 0},
}
"""The windows are as short as possible, because each simulated minute costs a poll."""


class Story(NamedTuple):
    kind: Kind
    start: Callable[[Sandbox], str]
    minutes: int
    """How long the faults last. It is long enough for the fix, and for somebody to undo it."""
    loads: tuple[int, ...] = ()
    """The requests a minute that an endpoint's load may change to."""
    may_sell_out: tuple[str, ...] = ()
    """Machines and GPUs that may sell out."""
    quiet_minutes: range = range(0)
    """The minutes in which nobody but the bot changes the resource."""
    floor_hours: tuple[float, ...] = (0.25, 24)
    reactions: Mapping[str, str] = {}
    """What somebody else does just after a call by the bot, by the start of the method's name.

    The value "x" stands for the method `Others._x_now`.
    """
    aim: str = ""


def _overloaded(box: Sandbox) -> str:
    name = box.endpoints.deploy(REGION, "scorer", "n1-standard-4", 2, 2, Traffic(900))
    box.endpoints.set_traffic(name, Traffic(2400))
    return name


def _briefly_overloaded(box: Sandbox) -> str:
    name, until = _overloaded(box), box.now + timedelta(minutes=20)
    box.endpoints.set_traffic(name, Traffic(lambda at: 2400 if at < until else 300))
    return name


def _too_many_replicas(box: Sandbox) -> str:
    return box.endpoints.deploy(REGION, "scorer", "n1-standard-4", 6, 8, Traffic(300), age=_AGE)


def _model_short_of_ram(box: Sandbox) -> str:
    name = box.endpoints.deploy(REGION, "scorer", "n1-standard-4", 2, 3, Traffic(900))
    box.endpoints.set_needs(name, ModelNeeds(ram_gb=10, busy_ram_gb=14))
    return name


def _autoscaled_model_short_of_ram(box: Sandbox) -> str:
    """The load needs more than the minimum replica count, so a redeploy must scale its copy."""
    name = box.endpoints.deploy(REGION, "scorer", "n1-standard-4", 1, 3, Traffic(900))
    box.endpoints.set_needs(name, ModelNeeds(ram_gb=10, busy_ram_gb=14))
    return name


def _oversized_gpu(box: Sandbox) -> str:
    return box.endpoints.deploy(
        REGION,
        "scorer",
        "a2-highgpu-1g",
        max_replicas=1,
        traffic=Traffic(40),
        needs=ModelNeeds(vram_gib=6),
        accelerator="NVIDIA_TESLA_A100",
        age=_AGE,
    )


def _unused(box: Sandbox) -> str:
    return box.endpoints.deploy(REGION, "scorer", traffic=Traffic(0), age=_AGE)


def _notebook_short_of_ram(box: Sandbox) -> str:
    box.notebooks.alert_on_memory(minutes=2)
    return box.notebooks.create(ZONE, "lab", needs=NotebookNeeds(ram_gb=14.5))


def _idle_notebook(box: Sandbox) -> str:
    return box.notebooks.create(ZONE, "lab", needs=NotebookNeeds(in_use=False), age=_AGE)


def _training(needs: Needs) -> Callable[[Sandbox], str]:
    def start(box: Sandbox) -> str:
        box.jobs.alert_on_low_gpu(minutes=5)
        job = custom_job("trainer", GPU, []) | {"labels": {CASE_LABEL: "trainer"}}
        return box.jobs.submit(REGION, job, needs)

    return start


_LARGER = ("e2-highmem-4", "e2-standard-8", "e2-highmem-8")
_LOAD_RETURNS = {"Mutate": "turn_load"}
STORIES = {
    "surge": Story("endpoint", _overloaded, 45, loads=(300, 2400, 6000)),
    # The bot lowers a minimum replica count only after an hour of low load.
    "ebb": Story(
        "endpoint",
        _briefly_overloaded,
        105,
        (300, 12000),
        quiet_minutes=range(20, 80),
        floor_hours=(1.25,),
    ),
    "cramped": Story(
        "notebook", _notebook_short_of_ram, 45, may_sell_out=(*_LARGER, "e2-standard-4")
    ),
    "swollen": Story(
        "endpoint", _model_short_of_ram, 70, (300, 900), ("n1-highmem-4", "e2-highmem-4")
    ),
    "roomy": Story("endpoint", _too_many_replicas, 50, loads=(300, 2500, 9000)),
    "starved": Story("job", _training(Needs(minutes=20, vcpus_per_gpu=32)), 35),
    "unused": Story("endpoint", _unused, 45, loads=(0, 300), may_sell_out=("n1-standard-4",)),
    "gilded": Story("endpoint", _oversized_gpu, 70, (40, 500), ("NVIDIA_TESLA_T4", "NVIDIA_L4")),
    "abandoned": Story("notebook", _idle_notebook, 30, may_sell_out=("e2-standard-4",)),
    "hung": Story("job", _training(Needs(hangs_at_minute=1)), 35),
    # The remaining stories test timings that seldom occur by chance.
    "stranded": Story("endpoint", _overloaded, 30, aim="set_replicas"),
    "contested": Story(
        "endpoint", _overloaded, 30, reactions={"Mutate": "scale"}, aim="set_replicas"
    ),
    "crossed": Story(
        "endpoint", _autoscaled_model_short_of_ram, 55, reactions={"Undeploy": "cross"}
    ),
    "blocked": Story(
        "endpoint", _oversized_gpu, 50, (5000,), reactions={"UpdateEndpoint": "obstruct"}
    ),
    "interrupted": Story(
        "notebook", _notebook_short_of_ram, 45, may_sell_out=_LARGER, aim=r"notebooks\.(st|set)"
    ),
}
ROLLBACK_STORIES = {
    "relapse": Story(
        "endpoint", _overloaded, 100, (2400,), (), range(15, 75), (1.1,), _LOAD_RETURNS
    ),
    "rebound": Story("endpoint", _too_many_replicas, 25, (9000,), reactions=_LOAD_RETURNS),
}
"""The load comes back after an expiry or a scale-down, which then has to be rolled back."""


def story_named(name: str) -> Story:
    return STORIES.get(name) or ROLLBACK_STORIES[name]


def story_scenario(name: str, **limits: Any) -> Scenario:
    story = story_named(name)
    return Scenario(
        mode="auto",
        limits=limits,
        cases=[Case(name, story.kind, timedelta(minutes=1), story.start)],
        minutes=story.minutes,
        quiet_minutes=story.quiet_minutes,
        aim=story.aim,
        story=name,
        extras={"thresholds": _THRESHOLDS, "patrol": {"every_minutes": 30}},
    )


def random_story_scenario(name: str, random: Random) -> Scenario:
    story, answered = story_named(name), random.random() < 0.9 or name in ROLLBACK_STORIES
    limits = {
        "attempts": random.choice([1, 2, 3]),
        "automatic_per_hour": random.choice([1, 10]),
        "usd_per_day": random.choice([25, 1000, 1000, 1000]),
        "usd_per_fix": random.choice([8, *[500] * 9]),
        "approvers_above_limit": random.choice([[], ABOVE_LIMIT]),
        "max_replicas": random.choice([4, *[None] * 9]),
        "max_ram_gb": random.choice([20, *[None] * 14]),
        "cooldown_minutes": random.choice([0, 10, 20]),
        "two_approvers_above_usd": random.choice([None, None, None, 0]),
        "approval_hours": 24 if answered else 0.5,
        "floor_hours": random.choice(story.floor_hours),
        "floor_warning_minutes": random.choice([5, 10]),
    }
    if name in ROLLBACK_STORIES:  # No limit may end these stories before the rollback.
        limits |= {
            "usd_per_fix": 500,
            "usd_per_day": 1000,
            "approval_hours": 24,
            "max_ram_gb": None,
        }
    return replace(
        story_scenario(name, **limits),
        mode=random.choices(
            ["auto", "approve", "watch"], [10, 9, 1] if name in STORIES else [3, 1, 0]
        )[0],
        list_lag=timedelta(minutes=random.choice([0, 0, 2, 9])),
        answered=answered,
        escalates=random.random() < 0.2,
        undo_chance=random.choice([0.03, 0.1, 0.3] if name in STORIES else [0, 0, 0, 0.03]),
    )
