"""Plays a job's failure up to its early card."""

from datetime import timedelta

from medic.sandbox import Crash

TRACEBACK = ["Traceback (most recent call last):", '  File "/app/t.py", line 7, in <module>']
BUG = Crash([*TRACEBACK, "KeyError: 'label'"])


def without_ticks(team, minutes=30):
    """Delivers only what the log sink sends, until that posts or changes a card."""

    def cards():
        return [len(each.versions) for each in team.box.slack.messages]

    before = cards()
    for _ in range(minutes):
        team.box.skip(timedelta(minutes=1))
        team.box.settle()
        if cards() != before:
            return True
    return False


def log_late(team, job, *lines, task="service"):
    """Logs lines that the next tick can read."""
    for line in lines:
        team.box.logs.write(job.rpartition("/")[2], task, "ERROR", line)
