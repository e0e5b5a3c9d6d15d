"""Stories about what happens to a change after it is made."""

from datetime import timedelta

from medic.cli.demo.play import Play, Story
from medic.cli.demo.stories.cost import deploy_too_many_replicas
from medic.cli.demo.stories.fixtures import REGION, expect_served, min_replicas_of
from medic.model.diagnosis import Cause
from medic.model.incident import State
from medic.sandbox import Traffic


def _replica_raise_expires(play: Play) -> None:
    endpoints = play.box.endpoints
    name = endpoints.deploy(REGION, "checkout", "n1-standard-4", 2, 2, Traffic(900))
    endpoints.set_traffic(name, Traffic(3300))
    other = endpoints.deploy(REGION, "basket", "n1-standard-4", 6, 6, Traffic(3300))
    play.beside(other, "an endpoint whose high floor a person set")
    play.follow(Cause.SERVING_OVERLOAD, State.FIXED, by="raise_replicas")
    play.say("The sale ends, and traffic falls.")
    endpoints.set_traffic(name, Traffic(900))
    play.jump(timedelta(hours=23))
    play.wait(1)
    warned = any("Keep" in reply.text for reply in play.card.replies)
    play.expect(
        "People are warned while the floor is still up.",
        warned and min_replicas_of(play.box, name) > 2,
    )
    play.jump(timedelta(hours=1))
    play.until("the floor expires", lambda incident: len(incident.attempts) > 1)
    play.follow(Cause.SERVING_OVERLOAD, State.FIXED, by="raise_replicas")
    play.expect("The floor is back at 2.", min_replicas_of(play.box, name) == 2)
    expect_served(play, name)


def _rollback(play: Play) -> None:
    name = deploy_too_many_replicas(play)
    play.until("the floor is cut", lambda incident: incident.attempts and incident.attempt.ready_at)
    play.wait(5)
    play.say("A campaign starts, which the old floor would have served.")
    play.box.endpoints.set_traffic(name, Traffic(7000))
    play.follow(Cause.OVERSIZED, State.UNDONE, by="lower_replicas")
    play.expect("The floor is back at 8.", min_replicas_of(play.box, name) == 8)
    expect_served(play, name)


STORIES = (
    Story(
        "floor-expires",
        "Floor expires",
        "A floor raised for a sale comes down a day later.",
        _replica_raise_expires,
    ),
    Story("rollback", "Rollback", "A cut of an oversized floor turns out to hurt.", _rollback),
)
