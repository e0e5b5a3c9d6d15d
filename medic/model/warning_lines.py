"""The lines of a running job which warn that its result may be unusable, even if it succeeds.

They only decide whose log is read. `deploy/data/sink.filter` has a copy of `FILTER`.
"""

import json
import re
from collections.abc import Iterable

_NAN = (
    *("loss: nan", "loss:nan", "loss=nan", "loss = nan", "loss nan", "loss is nan", "loss: inf"),
    *("loss=inf", "loss': nan", "loss': 'nan", 'loss": nan', "loss: tensor(nan", "loss:-nan"),
    *("grad_norm': nan", "grad_norm': 'nan", "rmse:nan", "rmse:-nan", "rmse: nan", "l2: nan"),
    *("Invalid loss", "non-finite loss", "is not finite"),
    *("weights contain NaN", "NaN in weights", "NaN detected in"),
)
_SIGTERM = (
    *("Received SIGTERM", "receiving SIGTERM", "Caught SIGTERM", "Got SIGTERM", "SIGTERM received"),
    *("Received signal 15", "Caught signal 15"),
)
FIRST_REPLICAS = ("workerpool0-0", "master-replica-0", "chief-replica-0")
"""Vertex AI sends SIGTERM to the other replicas of a healthy job, once the first has finished."""
_BAR = ("%|", "- ETA:")
_MORE_THAN_A_BAR = ("100%|", "/step", "{'")
"""A progress bar is drawn again for every step, so only its last line counts."""


def _any_of(phrases: Iterable[str]) -> str:
    return f"({' OR '.join(map(json.dumps, phrases))})"


_ON_FIRST = " OR ".join(f'resource.labels.task_name="{each}"' for each in FIRST_REPLICAS)
FILTER = (
    'resource.type="ml_job" AND resource.labels.task_name!="service"'
    f" AND (({_any_of(_NAN)} AND (NOT {_any_of(_BAR)} OR {_any_of(_MORE_THAN_A_BAR)}))"
    f" OR ({_any_of(_SIGTERM)} AND ({_ON_FIRST})))"
)
_HAS_NAN, _HAS_SIGTERM = (
    re.compile("|".join(re.escape(each.lower()) for each in phrases)).search
    for phrases in (_NAN, _SIGTERM)
)


def warns_about_result(text: str, replica: str | None) -> bool:
    """Like Cloud Logging, it ignores case."""
    if replica == "service":
        return False
    lower, is_first = text.lower(), not replica or replica in FIRST_REPLICAS
    return bool(_HAS_NAN(lower) or (is_first and _HAS_SIGTERM(lower)))
