from dataclasses import replace
from datetime import timedelta

import pytest
from google.cloud import firestore

from medic.diagnosis.advice import title
from medic.engine.commands.lookup.errors import NoIncidentError, SeveralIncidentsError
from medic.engine.commands.lookup.finder import Finder, Purpose
from medic.errors import InputError
from medic.model.diagnosis import Cause
from medic.model.incident import Incident, State
from medic.model.kinds import NUMBERED_JOBS, Kind
from medic.model.masking import mask
from medic.model.record import Card, Pointer
from medic.slack.links import logs_url, page_url
from medic.store import queries
from medic.store.firestore import FirestoreStore
from medic.store.sqlite import SqliteStore
from tests.support.history import RERUN, at, attempt, incident, resource

ID = "f53b5eccb86229dd-1"
JOB, RERUN_JOB = resource(id="4812345678901234567"), resource(id="9912345678901234567")
ALERT = "https://console.cloud.google.com/monitoring/alerting/alerts/0.nq1x?project=acme-ml&a=b"
LONG = "ranker-finetune-with-a-very-long-name-from-the-launcher-2026-12-01"
UNASKED = Purpose(
    applies=lambda each: each.state is State.PROPOSED,
    candidates=lambda store: store.query(Incident, queries.OPEN_INCIDENTS, True),
    changes=True,
)
ASKED = replace(UNASKED, asks_first=True)


class CountingStore(SqliteStore):
    reads = 0

    def _read(self, key):
        self.reads += 1
        return super()._read(key)

    def _read_many(self, keys):
        self.reads += len(keys)
        return super()._read_many(keys)

    def _page(self, *args):
        page = super()._page(*args)
        self.reads += len(page) or 1
        return page


@pytest.fixture
def store(tmp_path):
    return CountingStore(tmp_path / "medic.db")


def add(store, name, hour=0, state="advised", of=None, **fields):
    of = of or resource(id=str(10**12 + hour))
    return store.commit(incident(hour=hour, display_name=name, state=state, of=of, **fields))


def found(store, text, purpose=None, **options):
    return Finder(store, text, purpose or Purpose(), **options).find().incident.id


def listed(store, text, purpose=None):
    with pytest.raises(SeveralIncidentsError) as several:
        found(store, text, purpose)
    return [each.id for each in several.value.incidents]


def fill(store, count, first_hour):
    hours = range(first_hour, first_hour + count)
    store.commit(*(incident(hour=hour, display_name=f"other-{hour}") for hour in hours))


NAMES = [
    *(ID, ID.upper(), ID[:4], ID[:8], ID[:16], f"{ID[:8]}…", f"incident {ID}"),
    *("BERT fine tune", "bert  FINE tune", "bert-fine-tune", "BERT fine…", "job BERT fine tune"),
    "3 jobs like BERT fine tune",
    *("Out of RAM: BERT fine tune", "🔴 Needs approval: Out of RAM: 3 jobs like BERT fine tune"),
    *(JOB.id, str(JOB), str(JOB).replace("acme-ml", "123456789012"), RERUN_JOB.id),
    *("BERT fine tune-medic-1", str(RERUN_JOB)),
]
LINKS = [
    *(page_url(JOB), logs_url(JOB, at(0)), page_url(RERUN_JOB), ALERT, ALERT.partition("?")[0]),
    "https://acme.slack.com/archives/C0ML/p1793523660000100",
    "https://acme.slack.com/archives/C0ML/p1793529999000200?thread_ts=1793523660.000100&cid=C0ML",
]
WRAPPINGS = ["{}", " {}\n", "`{}`", "*{}*", '"{}"', "\u201c{}\u201d", "{}.", "*`{}`*.", "({}),"]


@pytest.fixture
def crowded(store):
    one = incident(attempt(RERUN, 1, job=RERUN_JOB), of=JOB, id=ID, card=ID)
    one = one.but(display_name="BERT fine tune", signal=one.signal.but(url=ALERT))
    store.commit(one, Card(id=ID, members=(ID,), channel="C0ML", ts="1793523660.000100"))
    fill(store, 3, 1)
    return store


@pytest.mark.parametrize("text", [*NAMES, *LINKS])
def test_whatever_a_card_shows_finds_its_incident_however_it_is_pasted(crowded, text):
    for wrapping in WRAPPINGS:
        assert found(crowded, wrapping.format(text)) == ID, wrapping


@pytest.mark.parametrize("link", LINKS)
def test_a_link_is_read_in_slacks_and_markdowns_forms(crowded, link):
    escaped = link.replace("&", "&amp;")
    for text in (
        f"<{escaped}>",
        f"<{escaped}|Open the rerun>",
        f"[Logs]({link})",
        f"[{link}]({link})",
        escaped,
    ):
        assert found(crowded, text) == ID


@pytest.mark.parametrize(
    "text",
    [
        *("BERT", "f53", f"{ID}0", "BERT fine tune-medic-2", JOB.id[:-1], "%", "*", "…", "\udc80"),
        *(page_url(JOB.but(project="other")), str(JOB.but(location="europe-west4"))),
        *(
            str(resource("endpoint", JOB.id)),
            ALERT.replace("nq1x", "zzzz"),
            "https://[",
            "https://x/",
        ),
        "https://acme.slack.com/archives/C0OTHER/p1793523660000100",
    ],
)
def test_what_only_resembles_it_finds_nothing(crowded, text):
    with pytest.raises(NoIncidentError):
        found(crowded, text)


@pytest.mark.parametrize("text", ["", " `` ", "x" * 100_000], ids=["empty", "marks", "long"])
def test_an_empty_or_endless_text_is_refused_unread(store, text):
    with pytest.raises(InputError, match=r"give an incident|at most"):
        found(store, text)
    assert store.reads == 0


def test_of_two_links_the_first_is_not_simply_taken(crowded):
    with pytest.raises(InputError, match="one link at a time"):
        found(crowded, " ".join(LINKS[:2]))


def test_a_part_of_a_name_is_only_suggested(crowded):
    with pytest.raises(NoIncidentError, match=r"did you mean BERT fine tune\?"):
        found(crowded, "bert")


@pytest.mark.parametrize(
    "name", ["_a_", "v1.", '"x"\\', "模型 ünï", "a<b|c>&amp;", "cafe", "(1)", "on https://x.co/y"]
)
def test_a_name_may_look_like_formatting(store, name):
    odd = add(store, name)
    for hour, other in enumerate(("a", "v1", "1"), 1):
        add(store, other, hour)
    add(store, "other", 5, id="cafe000000000000-1")
    assert found(store, name) == odd.id


def test_a_name_is_taken_as_masked_or_cut_short_on_the_card(store):
    secret = "train token=hf_abcdefghijklmnopqrstuvwxyz0123456789"
    masked, long = add(store, mask(secret)), add(store, LONG, 1)
    assert masked.display_name != secret
    assert found(store, secret) == found(store, masked.display_name) == masked.id
    assert {found(store, each) for each in (f"{LONG[:39]}…", "ranker...")} == {long.id}


@pytest.mark.parametrize("kind", Kind)
def test_every_kind_is_found_by_its_full_name_and_its_links(store, kind):
    its = resource(kind, "12345" if kind in NUMBERED_JOBS else "its-id")
    its = its.but(project="", location=None) if kind == "budget" else its
    id = add(store, "one", of=its).id
    add(store, "two", 1)
    for text in filter(None, (its.id, str(its), page_url(its), logs_url(its, at(0)))):
        assert found(store, text) == id, text


def test_a_child_job_leads_to_the_incident_that_covers_it(store):
    run = resource("pipeline", "nightly-1")
    parent = add(store, "nightly", of=run)
    store.commit(Pointer(id=run.key(), incident=parent.id))
    child = add(store, "step", 1, "superseded", JOB, covered_by=str(run))
    assert {found(store, each) for each in ("step", JOB.id, page_url(JOB))} == {parent.id}
    assert found(store, child.id) == child.id


def test_a_reader_gets_the_newest_and_a_change_gets_the_only_one_that_it_applies_to(store):
    waiting, newest = add(store, "nightly", 0, "proposed"), add(store, "nightly", 24)
    assert (found(store, "nightly"), found(store, "nightly", ASKED)) == (newest.id, waiting.id)
    second = add(store, "nightly", 48, "proposed")
    assert listed(store, "nightly", ASKED) == [second.id, waiting.id]


def test_a_change_that_does_not_ask_never_passes_over_a_later_incident_of_that_name(store):
    add(store, "nightly")
    waiting = add(store, "nightly", 1, "proposed")
    fill(store, 250, 2)
    assert found(store, "nightly", UNASKED) == waiting.id
    approved_just_now = add(store, "nightly", 100, "fixed", id="b" * 16 + "-1")
    assert listed(store, "nightly", UNASKED) == [waiting.id, approved_just_now.id]
    assert found(store, waiting.resource.id, UNASKED) == waiting.id


def test_a_long_name_is_not_taken_as_the_start_of_a_longer_one(store):
    add(store, f"{LONG[:40]}0", 1, "proposed")
    with pytest.raises(NoIncidentError, match="did you mean"):
        found(store, LONG[:40], UNASKED)


def test_the_cause_or_the_kind_before_a_name_must_fit_too(store):
    ram = add(store, "scorer")
    gpu = ram.diagnosis.but(cause=Cause.GPU_OOM)
    waiting = store.commit(add(store, "scorer", 1, "proposed").but(diagnosis=gpu))
    assert found(store, "Out of RAM: scorer", UNASKED) == ram.id
    assert found(store, "Out of GPU memory: scorer", UNASKED) == waiting.id
    with pytest.raises(NoIncidentError):
        found(store, "endpoint scorer", UNASKED)
    odd = add(store, "Endpoint scorer", 2)
    assert found(store, "endpoint scorer") == odd.id


def test_the_headline_of_every_cause_finds_its_incident(store):
    one = add(store, "scorer")
    for cause in Cause:
        one = store.commit(one.but(diagnosis=one.diagnosis.but(cause=cause)))
        assert found(store, f"{title(cause)}: scorer") == one.id


def test_a_task_or_a_deployed_model_names_its_incident_unless_others_have_it_too(store):
    run = add(store, "nightly", of=resource("pipeline", "nightly-1"))
    failed = run.diagnosis.but(task="train", deployed_model="1089573931")
    store.commit(run.but(diagnosis=failed))
    assert found(store, "train") == found(store, "1089573931") == run.id
    other = store.commit(add(store, "weekly", 1, "proposed").but(diagnosis=failed))
    assert listed(store, "train", UNASKED) == [other.id, run.id]


def test_a_store_that_bills_reads_ends_a_search_by_name_but_not_by_id_or_link(crowded):
    waiting = add(crowded, "nightly", 50, "proposed")
    fill(crowded, 700, 100)
    crowded.longest_search = 200
    for text in ("a typo", "BERT fine tune"):
        crowded.reads = 0
        with pytest.raises(NoIncidentError, match="among the latest 200: for an older one, give"):
            found(crowded, text)
        assert crowded.reads <= 201
    assert found(crowded, "nightly", UNASKED) == waiting.id
    for text in (ID, ID[:4], JOB.id, RERUN_JOB.id, str(JOB), *LINKS):
        assert found(crowded, text) == ID


def test_if_a_change_applies_to_none_the_newest_is_there_to_say_why(store):
    _, newest = add(store, "nightly"), add(store, "nightly", 24)
    assert found(store, "nightly", UNASKED) == newest.id


@pytest.mark.parametrize(
    ("typed", "waiting"),
    [("sweep-1", "sweep-10"), ("Trainer", "trainer"), ("a-b", "a_b"), ("v1.", "v1")],
)
def test_an_old_incident_with_the_exact_name_beats_a_looser_one_that_waits(store, typed, waiting):
    meant = add(store, typed)
    fill(store, 300, 1)
    add(store, waiting, 400, "proposed")
    assert found(store, typed, UNASKED) == meant.id


def test_what_fits_two_different_jobs_is_not_settled_by_which_of_them_waits(store):
    ended = add(store, f"{LONG}-a", id="abcdef1000000000-1")
    waiting = add(store, f"{LONG}-b", 1, "proposed", id="abcdef2000000000-1")
    for text in (f"{LONG[:39]}…", f"{LONG}…", "abcd", "abcdef"):
        assert listed(store, text, UNASKED) == listed(store, text) == [waiting.id, ended.id]


def test_a_name_beats_the_start_of_another_incidents_id(store):
    meant = add(store, "202612")
    add(store, "other", 1, "proposed", id="2026120000000000-1")
    assert found(store, "202612", UNASKED) == found(store, "202612") == meant.id


def test_firestore_gives_the_same_answers(firestore_emulator, monkeypatch):
    monkeypatch.setenv("FIRESTORE_EMULATOR_HOST", firestore_emulator)
    store = FirestoreStore(firestore.Client(project="lookup"))
    one = add(store, "a/b c", state="proposed", of=JOB, id=ID, card=ID)
    store.commit(Card(id=ID, members=(ID,), channel="C0ML", ts="1793523660.000100"))
    fill(store, 250, 1)
    for text in (ID, ID[:4], ID[:9], "A/B C", page_url(JOB), LINKS[-1]):
        assert found(store, text) == found(store, text, UNASKED) == one.id
    for text in ("x" * 3000, "__x__", "..", "/"):
        with pytest.raises(NoIncidentError):
            found(store, text)


def test_a_run_id_in_two_projects_is_told_apart_only_by_the_projects_id(store):
    ours, theirs = (resource("pipeline", "nightly", each) for each in ("acme-ml", "acme-dev"))
    ended, waiting = add(store, "n", of=ours), add(store, "n", 1, "proposed", theirs)
    assert found(store, page_url(ours), UNASKED) == ended.id
    assert listed(store, str(ours.but(project="123")), UNASKED) == [waiting.id, ended.id]


def test_an_incident_that_the_person_may_not_see_is_neither_found_nor_suggested(crowded):
    for text in (*NAMES, *LINKS, "bert"):
        with pytest.raises(NoIncidentError, match="lists them"):
            found(crowded, text, sees=lambda each: each.id != ID)


def test_an_old_incident_is_found_and_most_searches_read_little(crowded):
    crowded.commit(Pointer(id=JOB.key(), incident=ID))
    fill(crowded, 1000, 100)
    waiting = add(crowded, "nightly", 50, "proposed")
    for text, purpose, id, most in (
        (ID, None, ID, 1),
        (ID[:8], None, ID, 2),
        (ID[:4], None, ID, 202),
        (page_url(JOB), None, ID, 2),
        (LINKS[-1], None, ID, 4),
        ("nightly", ASKED, waiting.id, 2),
        (page_url(waiting.resource), UNASKED, waiting.id, 2),
        (page_url(JOB), Purpose(changes=True), ID, 2),
        ("OTHER-1090", None, found(crowded, "other-1090"), 201),
        ("BERT fine tune", None, ID, 1010),
    ):
        crowded.reads = 0
        assert found(crowded, text, purpose) == id
        assert crowded.reads <= most, text


def test_a_card_that_was_posted_days_after_its_incident_began_is_found_by_its_link(store):
    held = add(store, "held", card="c")
    ts = f"{(held.opened_at + timedelta(days=9)).timestamp():.6f}"
    store.commit(Card(id="c", members=(held.id,), channel="C0ML", ts=ts))
    assert found(store, f"https://a.slack.com/archives/C0ML/p{ts.replace('.', '')}") == held.id
