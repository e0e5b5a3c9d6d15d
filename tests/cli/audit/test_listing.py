import csv
import io
import json
from datetime import timedelta

import pytest

from medic.engine.approve import controls
from medic.model.audit import AuditRecord
from medic.store import queries
from medic.store.sqlite import SqliteStore

PEOPLE = {"U0ONCALL": ["ana@acme.com", "ana"]}


@pytest.fixture
def fixed(team, deploy):
    """A job that Ana had fixed on 1 December, and another that failed on the 4th."""
    deploy(people=PEOPLE)
    team.submit()
    team.until("proposed")
    team.click()
    fixed = team.until("fixed")
    team.box.skip(timedelta(days=3))
    team.submit(name="second")
    team.until("proposed")
    return fixed


@pytest.fixture
def listed(medic):
    def listed(*args):
        result = medic("audit", "--json", *args)
        assert result.code == 0, result.err
        return result.rows

    return listed


def exported(medic, *args):
    return list(csv.DictReader(io.StringIO(medic("audit", "--format", "csv", *args).out)))


def test_times_may_be_ages_dates_or_instants(team, fixed, listed):
    whole, late = listed(), listed("--incident", team.latest().id)
    early = whole[: -len(late)]
    for since in ("1d", "1h30m", "2026-12-04", "2026-12-04t01:00:00+02:00", late[0]["at"]):
        assert listed("--since", since) == late
    for until in ("1d", "2026-12-01", early[-1]["at"]):
        assert listed("--until", until) == early
    assert listed("--since", "99999w") == whole
    assert listed("--until", "1d", "--limit", 2) == early[-2:]
    assert listed("--incident", fixed.id, "--limit", 2) == early[-2:]
    assert listed("--incident", fixed.id, "--since", "1d") == []


def test_older_history_than_asked_for_is_not_read(team, fixed, listed, monkeypatch):
    real, read = SqliteStore._page, []
    monkeypatch.setattr(SqliteStore, "_page", lambda *args: read.extend(p := real(*args)) or p)
    assert len(listed("--since", "1d")) == len(read)


def test_records_are_printed_before_the_rest_are_read(medic, team, fixed, monkeypatch, capsys):
    real, printed = SqliteStore._page, []
    monkeypatch.setattr(SqliteStore, "page_size", 1)
    monkeypatch.setattr(
        SqliteStore, "_page", lambda *args: printed.append(capsys.readouterr().out) or real(*args)
    )
    medic("audit", "--json")
    assert printed[1].count("\n") == queries.AUDIT.in_bulk.pages


def test_a_resource_goes_by_any_of_its_names(team, fixed, listed):
    name, retry = str(fixed.resource), fixed.attempt.job
    numbered = name.replace(team.box.project, team.box.project_number)
    for each in (name, numbered, fixed.resource.id, "trainer", retry.id, str(retry)):
        assert listed("--resource", each) == listed("--incident", fixed.id)
    assert listed("--resource", fixed.resource.id[:-1]) == listed("--resource", "") == []


def test_a_person_goes_by_any_of_their_names(team, fixed, listed, medic, me):
    controls.pause(team.bot.store_ctx, "google:ana@acme.com")
    medic("resume")
    for each in ("U0ONCALL", "slack:U0ONCALL", "Ana@acme.com", "google:ana@acme.com", "ana"):
        assert [r["event"] for r in listed("--actor", each)] == ["approved", "sending", "paused"]
    assert [row["event"] for row in listed("--actor", me)] == ["resumed"]
    assert {row["actor"] for row in listed("--actor", "medic")} == {"medic"}
    assert listed("--actor", "bob@acme.com") == []


def test_csv_says_who_decided_what(medic, fixed, listed):
    rows = exported(medic)
    assert [(r["previous"], r["hash"]) for r in rows] == [
        (r["previous"], r["hash"]) for r in listed()
    ]
    (sending,) = (row for row in rows if row["event"] == "sending")
    assert sending["decided_by"] == "slack:U0ONCALL"
    assert sending["plan_digest"] == fixed.attempt.plan.digest
    assert "n1-standard-8" in json.loads(sending["before"]).values()
    assert "n1-highmem-8" in json.loads(sending["after"]).values()
    assert medic("audit", "--format", "jsonl").rows == listed()


def test_a_cell_that_starts_like_a_formula_stays_text(medic, team, deploy):
    deploy()
    signs = "=+-@\uff1d\uff0b\uff0d\uff20\u2212"
    texts = [f"{lead}{sign}1+1" for sign in signs for lead in ("", "  ", "\t", "\r", "\u200b\n")]
    (first,) = team.bot.store.scan(AuditRecord)
    for n, text in enumerate(texts, 1):
        words = {"summary": text, "actor": text, "detail": {"before": text, "decided_by": [text]}}
        place = {"id": f"x:{n}", "chain": "x", "sequence": n, "revision": None}
        team.bot.store.commit(first.record.but(**words, **place))
    for row, text in zip(exported(medic, "--incident", "x"), texts, strict=True):
        assert {row[k] for k in ("summary", "actor", "before", "decided_by")} == {f"'{text[-4:]}"}


def test_a_long_trail_is_printed_whole(medic, team, deploy):
    deploy()
    for _ in range(105):
        controls.pause(team.bot.store_ctx, "local:ana")
        controls.resume(team.bot.store_ctx, "local:ana")
    assert medic("audit").out.count("local:ana") == 210


@pytest.mark.parametrize(
    "args",
    [
        ["--since", "yesterday"],
        ["--since", ""],
        ["--until", "9999-12-31"],
        ["--since", "2026-13-01"],
        ["--since", "1d", "--until", "2d"],
        ["--json", "--format", "csv"],
    ],
)
def test_what_cannot_be_meant_is_refused(medic, deploy, args):
    deploy()
    result = medic("audit", *args)
    assert (result.code, result.out) == (2, "")
    assert args[0] in result.err
