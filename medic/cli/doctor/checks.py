"""The results that a check can have, and the runner of the checks."""

import re
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

from medic.cli.doctor.commands import Raw, ShellCommand, gcloud
from medic.cloud.rest import DisabledError
from medic.errors import PermanentError, TemporaryError


class Status(StrEnum):
    """The statuses, from best to worst."""

    OK = "ok"
    SKIPPED = "skipped"
    WARNING = "warning"
    UNCHECKED = "unchecked"
    FAULT = "fault"


class CheckResult(NamedTuple):
    status: Status
    message: str
    commands: tuple[ShellCommand, ...] = ()


class Check(NamedTuple):
    name: str
    subject: str
    result: CheckResult

    @property
    def title(self) -> str:
        return f"{self.name}: {self.subject}" if self.subject else self.name

    @property
    def has_passed(self) -> bool:
        return self.result.status in (Status.OK, Status.WARNING)

    @property
    def is_fault(self) -> bool:
        return self.result.status is Status.FAULT


def ok(message: str) -> CheckResult:
    return CheckResult(Status.OK, message)


def warning(message: str, *commands: ShellCommand) -> CheckResult:
    return CheckResult(Status.WARNING, message, commands)


def fault(message: str, *commands: ShellCommand) -> CheckResult:
    return CheckResult(Status.FAULT, message, commands)


def unchecked(message: str, *commands: ShellCommand) -> CheckResult:
    return CheckResult(Status.UNCHECKED, message, commands)


def combine_results(problems: Iterable[CheckResult], otherwise: str) -> CheckResult:
    found = sorted(problems, key=lambda each: -list(Status).index(each.status))
    if not found:
        return ok(otherwise)
    message = " ".join(dict.fromkeys(each.message for each in found))
    commands = dict.fromkeys(command for each in found for command in each.commands)
    return CheckResult(found[0].status, message, tuple(commands))


def result_of_error(status: Status, error: Exception, project: str = "") -> CheckResult:
    """Turns an error into a result. A command at the end of its message gets its own line."""
    text = str(error).rstrip(".")
    text = text[:1].upper() + text[1:] if re.match(r"[a-z]+ ", text) else text
    if not (ending := re.fullmatch(r"(.*run) `([^`]+)`", text)):
        return CheckResult(status, f"{text}.")
    words = (project if each == "PROJECT" and project else Raw(each) for each in ending[2].split())
    return CheckResult(
        status, f"{ending[1]}:".replace(": run:", ". Run:"), (ShellCommand(tuple(words)),)
    )


class CheckRunner:
    def __init__(self, report: Callable[[Check], None]) -> None:
        self.checks: list[Check] = []
        self.disabled: set[str] = set()
        """The APIs that have been reported as off."""
        self._report = report

    def run(
        self,
        name: str,
        subject: str,
        run_check: Callable[[], CheckResult],
        after: Sequence[Check] = (),
    ) -> Check:
        """Runs one check. It is skipped unless every check in `after` has passed."""
        failed = next((each for each in after if not each.has_passed), None)
        if failed and failed.result.status is Status.SKIPPED:
            result = failed.result
        elif failed:
            result = _skipped(f"the {'fault in' if failed.is_fault else 'check of'} {failed.title}")
        else:
            result = self._attempt(run_check)
        self.checks.append(check := Check(name, subject, result))
        self._report(check)
        return check

    def _attempt(self, run_check: Callable[[], CheckResult]) -> CheckResult:
        try:
            return run_check()
        except DisabledError as error:
            if error.api in self.disabled:
                return _skipped(f"{error.api} to be enabled")
            return unchecked(
                str(error), gcloud("services enable", error.api, project=error.project)
            )
        except (PermanentError, TemporaryError) as error:
            return result_of_error(Status.UNCHECKED, error)


def _skipped(cause: str) -> CheckResult:
    return CheckResult(Status.SKIPPED, f"Waits for {cause}.")
