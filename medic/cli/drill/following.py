"""Follows the job through each link in turn, and cleans up however that ends."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from medic.cli.doctor.checks import CheckResult, Status, told, unchecked
from medic.cli.drill import fixing, hearing
from medic.cli.drill.cleanup import Cleanup
from medic.cli.drill.explaining import Explainer
from medic.cli.drill.link import BrokenEarlyError, DrillStage
from medic.cli.drill.report import DrillReport
from medic.cli.drill.trial import DrillRun
from medic.errors import PermanentError, TemporaryError

CLEANING_UP = (
    "Cleaning up: the drill cancels any of its jobs that still runs, and closes its incident. "
    "This can take a few minutes, and Ctrl-C does not stop it."
)

_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def links(is_deployed: bool) -> dict[str, Callable[[DrillStage], CheckResult]]:
    """`medic watch` has no sink and no function, and does their work itself."""
    return {
        "job": hearing.job,
        "sink" if is_deployed else "log search": hearing.heard,
        "function" if is_deployed else "diagnosis": hearing.diagnosed,
        "card": fixing.card,
        "click": fixing.click,
        "rerun": fixing.rerun,
        "verdict": fixing.verdict,
        "audit copy": fixing.audit_copy,
    }


def follow(trial: DrillRun, report: DrillReport, click_limit: timedelta) -> None:
    link = DrillStage(trial, Explainer(trial), report.tell, click_limit)

    def tell_if_possible(text: str) -> None:
        with suppress(OSError):  # The terminal or the pipe may have gone.
            report.tell(text)

    with _signals_handled():
        try:
            _check_links(link, report)
        finally:
            _ignore_signals()
            tell_if_possible(CLEANING_UP)
            report.add("cleanup", Cleanup(trial, tell_if_possible).run())


def _check_links(link: DrillStage, report: DrillReport) -> None:
    left = links(link.trial.install.is_deployed)
    for name, check in list(left.items()):
        del left[name]
        try:
            result = check(link)
        except BrokenEarlyError as early:
            report.add(name, unchecked(f"It can be seen only through the {early.link}."))
            name, result = early.link, early.result
            del left[name]
        except (PermanentError, TemporaryError) as error:
            reason = told(Status.UNCHECKED, error)
            report.add(name, reason._replace(message=f"The drill cannot go on. {reason.message}"))
            break
        report.add(name, result)
        if result.status is Status.FAULT:
            break
    for each in left:
        report.add(each, CheckResult(Status.SKIPPED, f"The drill stopped at the {name}."))


@contextmanager
def _signals_handled() -> Iterator[None]:
    """The first signal stops the drill. Later ones must not cut the cleanup short."""

    def stop(*_: object) -> None:
        _ignore_signals()
        raise KeyboardInterrupt

    # One that is ignored already, as under nohup, stays so.
    usual = {each: signal.getsignal(each) for each in _STOPS}
    for each, handler in usual.items():
        if handler is not signal.SIG_IGN:
            signal.signal(each, stop)
    try:
        yield
    finally:
        for each, handler in usual.items():
            signal.signal(each, handler)


def _ignore_signals() -> None:
    for each in _STOPS:
        signal.signal(each, signal.SIG_IGN)
