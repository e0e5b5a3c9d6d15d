import pytest

from tests.engine.patrol.patrol_runner import Beat


@pytest.fixture
def beat(team):
    return Beat(team)
