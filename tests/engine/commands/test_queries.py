"""Every filter and metric query of the bot's, held against what Google documents."""

from datetime import timedelta

import pytest

from medic.cli.demo.stories import REGION
from medic.cloud import inventory
from medic.cloud.filters import label_absent_or, with_labels
from medic.engine.commands.queries import list_queries, metric_queries
from medic.engine.gather.adapter import adapter_for
from medic.engine.patrol.failures import ended_since, failure_fields
from medic.errors import PermanentError
from medic.model.kinds import Kind
from medic.model.signal import Resource
from medic.model.thresholds import Thresholds
from medic.sandbox import Needs
from medic.sandbox.collection import UNDOCUMENTED
from medic.sandbox.descriptors import DESCRIPTORS
from tests.engine.patrol.patrol_runner import BROKEN, PatrolRunner, ids

FORMS = [*UNDOCUMENTED, "nested_mask"]
RESOURCES = {
    Kind.ENDPOINT: "aiplatform.googleapis.com/Endpoint",
    Kind.JOB: "cloudml_job",
    Kind.NOTEBOOK: "gce_instance",
}


def refuse(box, *forms):
    for jobs in (box.jobs, box.batches, box.pipelines, box.tuning, box.training_pipelines):
        jobs.refuses = set(forms)


def place(kind=Kind.JOB):
    return Resource(kind=kind, project="acme-ml", location=REGION, id="7")


def test_every_reading_fits_the_descriptor_of_its_metric(team):
    """The sandbox refuses a label, an aligner or a reducer that the descriptor rules out."""
    monitoring, now = team.bot.context.monitoring, team.box.now
    queries = metric_queries(Thresholds())
    for kind, reading in queries:
        descriptor = DESCRIPTORS[reading.metric]
        assert descriptor.resource_type == RESOURCES[kind]
        assert {*reading.keep, *dict(reading.only)} <= set(descriptor.labels)
        assert descriptor.kind == "DELTA" or reading.aligner in ("ALIGN_MEAN", "ALIGN_MAX")
        is_percentile = "PERCENTILE" in f"{reading.aligner} {reading.reducer}"
        assert (descriptor.value_type == "DISTRIBUTION") == is_percentile
        monitoring.series(place(kind), reading, now)
        monitoring.page(place(kind), reading, now, ["7", "8"], "")
    assert len(team.calls("ListTimeSeries")) == 2 * len(queries)


@pytest.mark.parametrize("refused", [[], FORMS], ids=["all taken", "only the documented"])
def test_every_list_is_answered(team, refused):
    refuse(team.box, *refused)
    for _, kind, conditions, fields in list_queries(team.box.now):
        page = adapter_for(kind).page(team.bot.context, place(kind), "", conditions, fields)
        assert page.items == []


@pytest.mark.parametrize("form", [None, "parentheses", "nested_mask"])
def test_the_patrol_finds_the_same_failures_over_several_pages(team, monkeypatch, form):
    monkeypatch.setattr(inventory, "PAGE_SIZE", 2)
    beat, endless = PatrolRunner(team), Needs(minutes=2000, log_every_minutes=2000)
    refuse(team.box, form)
    failed = [*team.sweep(3, BROKEN), team.submit(endless, scheduling={"timeout": "600s"})]
    team.submit(Needs(minutes=2))
    cancelled, *_ = team.sweep(4, endless)
    beat.shift(8)
    team.box.jobs.cancel(cancelled)
    beat.shift(40)
    assert (beat.failed, beat.survey.gaps) == (ids(failed), ())
    is_plainer = any("state!=" in each.filter for each in team.calls("ListCustomJobs"))
    assert is_plainer == bool(form)


@pytest.mark.parametrize("form", [None, *UNDOCUMENTED])
def test_a_search_finds_the_same_jobs(team, monkeypatch, form):
    monkeypatch.setattr(inventory, "PAGE_SIZE", 1)
    refuse(team.box, form)
    bare, ours, _ = (team.submit(labels=each) for each in ({}, {"k": "a-1"}, {"k": "b-1"}))

    def found(*conditions):
        jobs = team.bot.context.inventory.search(Kind.JOB, place(), *conditions)
        return {each["name"] for each in jobs}

    assert found(label_absent_or("k", ["a-1"])) == {bare, ours}
    assert found(*with_labels({"k": "a-1"})) == {ours}


def test_a_list_keeps_its_filter_from_page_to_page(team, monkeypatch):
    monkeypatch.setattr(inventory, "PAGE_SIZE", 1)
    older, newer = team.sweep(2, BROKEN)
    team.box.skip(timedelta(minutes=20))
    query = ended_since(Kind.JOB, team.box.now), failure_fields(Kind.JOB)

    def page(token=""):
        return team.bot.context.inventory.page(Kind.JOB, "acme-ml", REGION, token, *query)

    usual = page()
    refuse(team.box, "parentheses")
    with pytest.raises(PermanentError):
        page(usual.token)
    plainer = page()
    refuse(team.box)
    assert [each["name"] for each in plainer.items + page(plainer.token).items] == [newer, older]


def test_a_missing_permission_is_not_asked_twice(team):
    team.box.permissions = set()
    with pytest.raises(PermanentError, match=r"aiplatform\.customJobs\.list"):
        team.bot.context.inventory.search(Kind.JOB, place(), *with_labels({"k": "v"}))
    assert len(team.calls("ListCustomJobs")) == 1
