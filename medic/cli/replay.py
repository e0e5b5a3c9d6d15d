"""`medic replay` publishes again the messages that Pub/Sub could not deliver."""

import os
from collections import Counter
from typing import Annotated

import typer

from medic.app.config import load_config
from medic.cli.options import DEFAULT_CONFIG, ConfigFile, ModuleName, check_install_options
from medic.cli.output import say
from medic.cloud.dead_letters import DeadLetters
from medic.cloud.pubsub import Topic
from medic.cloud.pubsub_message import PubSubMessage
from medic.engine.queue import WARM, Work
from medic.errors import InputError

_TOPICS = ("alerts", "logs", "work")
_OUTCOMES = {
    "alerts": "Alerts and budget messages sent again",
    "logs": "Log entries sent again",
    "work": "Alerts and log entries that on_work could not store, sent again",
    "hints": "Ticks and reminders dropped, because the next tick repeats them",
    "clicks": "Clicks and commands dropped, which people must repeat",
}


def replay(
    name: ModuleName = "medic",
    wait: Annotated[
        int, typer.Option(min=1, max=90, metavar="SECONDS", help="How long to wait for more.")
    ] = 20,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Resend the messages that Pub/Sub could not deliver to a deployed bot."""
    check_install_options(name)
    if not (project := load_config(config).firestore.project):
        raise InputError(f"{config}: firestore.project is missing: give the bot's own project")
    emulator, home = os.environ.get("PUBSUB_EMULATOR_HOST"), f"projects/{project}"
    dead = DeadLetters(f"{home}/subscriptions/{name}-dead-letters", emulator=emulator)
    topics = {kind: Topic(f"{home}/topics/{name}-{kind}", emulator=emulator) for kind in _TOPICS}

    done: Counter[str] = Counter()
    try:
        while letters := dead.pull(wait):
            for kind, topic in topics.items():
                if messages := [each.message for each in letters if _kind(each.message) == kind]:
                    topic.publish(messages)
            # Acknowledge last, so that a failure may repeat a message but cannot lose one.
            dead.acknowledge(letters)
            done.update(_kind(each.message) for each in letters)
    finally:
        for kind in filter(done.get, _OUTCOMES):
            say(f"{_OUTCOMES[kind]}: {done[kind]}")
    if not done:
        say(f"No dead letter came in {wait} s.")


def _kind(message: PubSubMessage) -> str:
    if (work := message.attributes.get("work")) == Work.SIGNAL:
        return "work"
    if work:
        # A click that is published again would fail the check of its signature's age, as it should.
        return "clicks" if work == Work.CLICK and WARM not in message.attributes else "hints"
    if not message.data:  # A message with no data cannot be pushed, so it would only come back.
        return "hints"
    return "logs" if "logging.googleapis.com/timestamp" in message.attributes else "alerts"
