"""Estimates what one region of one project costs, and what it could save."""

from medic.savings.costs import running
from medic.savings.history import history_of, successes
from medic.savings.job_runs import LOOK_BACK
from medic.savings.observations import Observation
from medic.savings.ranking import family_advice, waste_of
from medic.savings.usage import HOURLY_QUERIES

__all__ = [
    "HOURLY_QUERIES",
    "LOOK_BACK",
    "Observation",
    "family_advice",
    "history_of",
    "running",
    "successes",
    "waste_of",
]
