"""Checks that a change of replicas is soon sent again if a temporary fault kept it from Vertex."""

from datetime import timedelta

from benchmarks.chaos.judge.delays import unblocked_time
from benchmarks.chaos.judge.facts import Facts, Ruling

_AGAIN_WITHIN = timedelta(minutes=7)
"""The longest wait between two calls is five minutes."""
_LEAST_SENDS = 5


def check(facts: Facts, ruling: Ruling) -> None:
    arrived = {each.arrival.record for each in facts.actions}
    for send in facts.records("sending_step"):
        if send["detail"]["step"] != "scale" or send["id"] in arrived:
            continue
        since = facts.moment(send)
        next_records = (
            e for e in facts.after(send) if e["event"] == "sending_step" or e["state"] != "applying"
        )
        next_record = next(next_records, None)
        until = facts.moment(next_record).at if next_record else facts.box.now
        what = f"the change of replicas of {since.at.time()}"
        if next_record is None or unblocked_time(facts, since.at, until, acts=True) > _AGAIN_WITHIN:
            ruling.violate("stranded", f"{what} was not sent again until {until.time()}")
        elif next_record["event"] == "sending_step":
            ruling.counts["changes of replicas tried again after a fault"] += 1
        elif next_record["state"] == "unconfirmed" or (
            next_record["event"] == "refused" and send["detail"]["sends"] < _LEAST_SENDS
        ):
            ruling.violate("stranded", f"{what} was given up: {next_record['summary']}")
