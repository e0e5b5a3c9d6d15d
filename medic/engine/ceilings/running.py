"""Finds the running reruns that have a spending ceiling."""

from medic.model.ceiling import CeilingCheck
from medic.model.incident import Incident
from medic.store.base import Store


def with_running_reruns(store: Store) -> list[Incident]:
    """Some of these incidents have ended, because the copy of a slow job runs on after that."""
    ids = (each.incident for each in store.scheduled(CeilingCheck))
    return [each for each in store.get_many(Incident, ids).values() if each.watched]
