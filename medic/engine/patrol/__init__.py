"""Checks each project regularly for problems that send no event. See docs/patrol.md."""

from medic.engine.patrol.rounds import patrol
from medic.engine.patrol.schedule import patrol_id, run_now, start_patrols

__all__ = ["patrol", "patrol_id", "run_now", "start_patrols"]
