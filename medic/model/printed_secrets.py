"""Learns the secrets that a program prints beside their names, as when it logs its settings.

Such a secret may not be in the job's spec, because the program got it from Secret Manager.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from medic.model.evidence import LogLine
from medic.model.masking import MAX_LINE
from medic.model.masking.escapes import printable
from medic.model.masking.known import learn_values
from medic.model.masking.names import by_name
from medic.model.masking.shapes import by_shape
from medic.model.patterns import Regex
from medic.model.templates import template_of

MOST_SECRETS = 500
MOST_LINES = 2000
"""The most lines that are searched for a named secret. This bounds memory and time for any log."""
_LENGTHS = range(8, 257)
_THEN_A_VALUE = (
    r"[\w.-]{0,40}+\W{1,9}+(?:(?:value|bearer)\W{1,9}+)?(?![\d.e+-]++(?:[\s,})]|$))\S{8}"
)
_MAY_NAME_ONE = {
    **{
        hint: Regex(hint + _THEN_A_VALUE)
        for hint in ("key", "token", "pass", "secret", "cred", "auth", "pw")
    },
    "://": Regex(r"://[^/\s@]{1,300}+@"),
}
"""A pattern that starts with one word is found many times faster than one that has a choice."""
_NO_SECRET = re.compile(
    # A word, source code in a traceback, a number, or the path at which a secret is kept.
    r"[A-Za-z_.]++(?:[(\[,)].*)?|[\d.,e+-]++|(?:gs://|projects/|~?/).*|.*\s.*"
)


def learning_secrets(log: Iterable[LogLine]) -> Iterable[LogLine]:
    """Returns the same lines, and learns their secrets as they are read.

    After that, `mask` also hides those secrets where they appear without their names.
    """
    return list(_learning(log)) if isinstance(log, Sequence) else _learning(log)


def _learning(log: Iterable[LogLine]) -> Iterator[LogLine]:
    learnt: set[str] = set()
    lines_left = MOST_LINES
    for line in log:
        if lines_left and template_of(line.text)[_may_name_one]:
            values = set(islice(_named_in(line.text), MOST_SECRETS)) - learnt
            learnt |= values
            learn_values(values)
            lines_left = lines_left - 1 if len(learnt) < MOST_SECRETS else 0
        yield line


def _may_name_one(text: str) -> bool:
    lower = text.lower()
    for hint in _MAY_NAME_ONE:  # noqa: SIM110 (`any` is slower, and this runs for each new line)
        if hint in lower and _MAY_NAME_ONE[hint].search(lower):
            return True
    return False


def _named_in(entry: str) -> Iterator[str]:
    for text in map(printable, entry[:MAX_LINE].splitlines()):
        for start, end in (*by_name(text), *by_shape(text)):
            value = text[start:end].removeprefix("Bearer ")
            if len(value) in _LENGTHS and not _NO_SECRET.fullmatch(value):
                yield value
