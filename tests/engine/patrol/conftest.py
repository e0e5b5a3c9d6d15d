import pytest

from tests.engine.patrol.patrol_runner import PatrolRunner


@pytest.fixture
def beat(team):
    return PatrolRunner(team)
