"""A notebook whose CPU shows nothing may still be in use."""

import json
from datetime import timedelta

import pytest

from medic.cli.demo.stories import REGION
from medic.cloud.calls import READ_PERMISSIONS
from medic.sandbox import NotebookNeeds

LIGHT, UNUSED = NotebookNeeds(busy_cores=0.01, hours=(13, 15)), NotebookNeeds(in_use=False)


def notebook(team, name, needs, **options):
    age = timedelta(days=3)
    return team.box.notebooks.create(f"{REGION}-a", name, needs=needs, age=age, **options)


def test_a_notebook_in_light_use_is_not_idle(team, medic):
    notebook(team, "light", LIGHT)
    notebook(team, "unused", UNUSED)
    incident = team.until("proposed")
    team.box.tick(10)

    assert [each.display_name for each in team.incidents] == ["unused"]
    assert incident.diagnosis.confidence == "high"
    assert "Workbench last saw activity in JupyterLab at 28 Nov" in team.card_text
    found = json.loads(medic("scan", "--json", "--config", team.environ["MEDIC_CONFIG"]).out)[
        "findings"
    ]
    assert [each["name"] for each in found] == ["unused"]


def test_a_notebook_that_is_used_after_the_card_is_not_stopped(team):
    name = notebook(team, "ada", UNUSED)
    team.until("proposed")
    team.box.notebooks.set_needs(name, NotebookNeeds(busy_cores=0.01))
    team.click()
    assert (team.sent, team.incident.state) == ([], "recovered")


@pytest.mark.parametrize("why", ["turned off", "denied"])
def test_the_card_says_when_light_use_cannot_be_ruled_out(team, why):
    metadata = {"enable-guest-attributes": "false"} if why == "turned off" else {}
    notebook(team, "ada", UNUSED, metadata=metadata)
    if why == "denied":
        team.box.permissions = READ_PERMISSIONS - {"compute.instances.getGuestAttributes"}
    assert team.until("proposed").diagnosis.confidence == "medium"
    assert "Somebody may be doing light work in it" in team.card_text
