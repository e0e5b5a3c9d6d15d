"""What must show before a rule finds a problem in an endpoint's last hour.

A new rule needs one of these signs or its own, or else the patrol never reads its metrics.
"""

from collections.abc import Callable, Sequence

from medic.diagnosis.serving.metrics import CPU, LATENCIES, RESPONSES
from medic.diagnosis.serving.responses import FEW_ERRORS, Responses
from medic.diagnosis.serving.samples import responses_by
from medic.diagnosis.serving.slowness import busy_cores, is_ever_slow, may_be_slow
from medic.diagnosis.serving.traffic import RecentTraffic, traffic_by_model
from medic.diagnosis.signs import Bound, Sign
from medic.model.evidence import Evidence, Series
from medic.model.thresholds import Thresholds


def _in_any_model(shows: Callable[[RecentTraffic], object]) -> Callable[[Evidence], bool]:
    return lambda evidence: any(map(shows, traffic_by_model(evidence)))


def _unserved(responses: Responses) -> float:
    return responses.total - responses.served


def _has_some_errors(counts: Sequence[Series], _: Thresholds) -> bool:
    return sum(map(_unserved, responses_by(lambda _: 0, counts, 0).values())) >= FEW_ERRORS


def _may_fail(traffic: RecentTraffic) -> bool:
    """Without the load, the server's errors cannot always be told from the callers'."""
    limits, minutes = traffic.limits, traffic.responses
    share = min(limits.error_share, limits.client_error_share)
    has_bad_minute = any(_unserved(each) >= share * each.total for each in minutes.values())
    return has_bad_minute and round(_unserved(traffic.during(minutes))) >= FEW_ERRORS


SIGNS = (
    Sign(
        RESPONSES,
        _in_any_model(_may_fail),
        Bound("REDUCE_SUM", _has_some_errors, keep=("response_code",)),
    ),
    # A percentile of several series together is never above the highest of their own.
    Sign(
        LATENCIES,
        _in_any_model(may_be_slow),
        Bound("REDUCE_MAX", is_ever_slow, aligner="ALIGN_PERCENTILE_99"),
        only=(("latency_type", "total"),),
    ),
    # One full core is a sign, and most regions have a replica that uses more. So no bound helps.
    Sign((CPU,), _in_any_model(busy_cores)),
)
