"""How long a failed job waits for its card, on the sandbox's clock.

The time starts when the log sink delivers "Job failed", because the bot cannot know of it sooner.
"""

import os
import tempfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks.rig import REGION, T4
from benchmarks.rig.in_process import connected_bot
from benchmarks.speed.figures import Figure
from medic.cli.demo.stories import custom_job
from medic.sandbox import Crash, Needs, Sandbox

_FRAMES = ("Traceback (most recent call last):", '  File "/app/train.py", line 7, in <module>')
SETTLED = {
    "out of RAM": Needs(ram_gb=41),
    "out of GPU memory": Needs(gpu_base_gb=4, gpu_gb_per_sample=2),
    "a full disk": Needs(disk_gb=400),
    "a faulty GPU": Needs(troubles=["gpu_fault"]),
    "a bug": Needs(crash=Crash([*_FRAMES, "KeyError: 'label'"])),
}
UNSETTLED = {
    "a SIGKILL, which only later metrics explain": Needs(ram_gb=41, oom_style="sigkill"),
    "a lost peer, whose own lines may be late": Needs(troubles=["network_fault"]),
}
STARTS = (0, 20, 40)
"""The second of the minute at which a job is submitted. It decides which lines can be read yet."""
HALF_MINUTE = timedelta(seconds=30)


def figures(rounds: int) -> Iterator[Figure]:
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")  # Otherwise gRPC logs each shutdown.
    for kinds, target in (SETTLED, 0), (UNSETTLED, None):
        for name, needs in kinds.items():
            waits = [seconds_to_card(needs, start) for start in STARTS]
            yield Figure(f'From "Job failed" to the card: {name}', "s", waits, at_most=target)


def seconds_to_card(needs: Needs, start: int) -> float:
    """The sink delivers on the minute, and each tick comes half a minute later."""
    with tempfile.TemporaryDirectory() as folder, Sandbox() as box:
        connected_bot(box, Path(folder), patrol={"every_minutes": 1440, "metrics": False})
        box.tick()
        box.skip(timedelta(seconds=start))
        box.jobs.submit(REGION, custom_job("trainer", T4, []), needs)
        box.skip(timedelta(seconds=60 - start))
        failed_at: datetime | None = None
        for _ in range(120):
            box.skip(HALF_MINUTE)
            if box.now.second:
                box.pubsub.publish(box.pubsub.work_topic, b"tick")
            box.settle()
            entries = (e for e in box.pubsub.published if e.topic == box.pubsub.log_topic)
            if not failed_at and any(b"Job failed." in each.data for each in entries):
                failed_at = box.now
            if failed_at and box.slack.messages:
                return (box.now - failed_at).total_seconds()
    raise AssertionError("the job got no card")
