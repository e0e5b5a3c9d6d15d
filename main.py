"""The entry points of the four Cloud Functions.

Each imports its handler when it is first called, so that no function loads another's libraries.
"""

import functions_framework
from cloudevents.http import CloudEvent
from flask import Request

from handlers import gc_tuning
from medic.app.own_log import with_credentials_in_one_line
from medic.app.wiring import running_bot

gc_tuning.suspend()


@functions_framework.cloud_event
def on_alert(event: CloudEvent) -> None:
    _receive_signal(event)


@functions_framework.cloud_event
def on_log(event: CloudEvent) -> None:
    _receive_signal(event)


@functions_framework.cloud_event
def on_work(event: CloudEvent) -> None:
    from handlers.work import work

    with_credentials_in_one_line(work, running_bot(), event.data)
    gc_tuning.resume()


@functions_framework.http
def on_slack(request: Request) -> tuple[str, int]:
    from handlers.slack import answer

    reply = answer(running_bot(), request)
    gc_tuning.resume()
    return reply


def _receive_signal(event: CloudEvent) -> None:
    from handlers.signals import receive

    with_credentials_in_one_line(receive, running_bot(plans=False), event.data)
    gc_tuning.resume()
