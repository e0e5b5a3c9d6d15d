"""A chart follows its card, and none of its faults holds up the card or the fix."""

import subprocess
import sys
from io import BytesIO

import pytest
from PIL import Image, ImageColor

from medic.errors import TemporaryError
from medic.model.chart import ChartRequest
from medic.slack.picture import MARK, THRESHOLD

BEGIN = "files.getUploadURLExternal"


@pytest.fixture
def asked(team):
    """An overloaded endpoint's card has just asked for approval."""
    team.deploy()
    team.until("proposed")
    return team


def colours(card):
    (file,) = card.images
    drawn = {rgb for _, rgb in Image.open(BytesIO(file.data)).getcolors(2**16)}
    return {each for each in (MARK, THRESHOLD) if ImageColor.getrgb(each) in drawn}


def is_finished(team):
    return team.bot.store.require(ChartRequest, team.incident.id).due_at is None


def test_a_card_gets_a_chart_once_it_is_up_and_another_with_the_fix(asked):
    assert asked.choices
    assert not asked.calls(BEGIN)
    asked.box.tick(2)
    assert colours(asked.card) == {THRESHOLD}
    assert "Failed requests: latest 39.4%" in asked.card_text

    asked.click()
    asked.until("fixed")
    assert colours(asked.card) == {THRESHOLD}
    asked.box.tick(5)
    assert colours(asked.card) == {THRESHOLD, MARK}
    assert "Failed requests: latest 0%, peak 39.4%" in asked.card_text
    assert f"Fix at {asked.incident.attempt.sent_at:%d %b %H:%M} UTC" in asked.card_text
    assert (len(asked.box.slack.files), len(asked.card.replies)) == (2, 1)


def test_a_chart_waits_for_a_card_that_is_being_posted_again(asked):
    asked.click("Dismiss", settle=False)
    asked.box.slack.delete(asked.card)
    asked.box.faults.inject("chat.postMessage", error="503", times=2)
    asked.box.tick(8)
    assert asked.card.images == asked.card.file_replies[0].files == asked.box.slack.files


def test_an_upload_that_fails_is_tried_again(asked):
    asked.box.faults.inject("upload_url", error="503")
    asked.box.faults.inject("files.completeUploadExternal", error="500", after=True)
    asked.box.tick(6)
    assert asked.card.images


def test_a_chart_that_always_kills_its_worker_is_given_up(asked):
    asked.expects_nacks, tries = True, []
    asked.overlay("slack", upload=lambda *_: tries.append(1) or 1 / 0)
    asked.box.tick(8)
    assert (len(tries), is_finished(asked)) == (3, True)


def test_without_the_scope_it_is_tried_once(asked, caplog):
    asked.box.slack.scopes.discard("files:write")
    asked.box.tick(3)
    assert (len(asked.calls(BEGIN)), is_finished(asked)) == (1, True)
    assert "gets no chart: Slack: missing_scope" in caplog.text


def test_a_limit_on_uploads_holds_back_only_the_chart(asked):
    asked.box.slack.retry_after = 300
    asked.box.faults.inject(BEGIN, error="429")
    asked.box.tick()
    asked.click("Dismiss")
    assert "Dismissed" in asked.card.text
    asked.box.tick(4)
    assert len(asked.calls(BEGIN)) == 1
    asked.box.tick(2)
    assert asked.card.images


def test_a_fix_is_sent_and_shown_while_an_upload_hangs(asked):
    def upload(*file):
        asked.click()
        meanwhile.extend([asked.card.text, len(asked.calls("MutateDeployedModel"))])
        return slack.upload(*file)

    meanwhile, slack = [], asked.overlay("slack", upload=upload)
    asked.box.tick()
    assert meanwhile == ["🟡 Checking the fix: Endpoint overloaded: scorer", 1]


def test_a_file_that_is_slow_to_be_processed_is_shown_later(asked):
    asked.box.slack.uploads.processing *= 45
    asked.box.tick(2)
    assert not asked.card.images
    asked.box.tick()
    assert asked.card.images == asked.box.slack.files


@pytest.mark.parametrize("fault", ["deleted", "error"])
def test_a_card_goes_on_at_once_without_a_file_that_slack_no_longer_takes(asked, fault):
    def update(message, drawing):
        if any(block["type"] == "image" for block in drawing.blocks):
            raise TemporaryError("internal_error")
        slack.update(message, drawing)

    asked.box.tick(2)
    if fault == "deleted":
        asked.card.images[0].completed = None
    else:
        slack = asked.overlay("slack", update=update)
    asked.click("Dismiss")
    assert ("Dismissed" in asked.card.text, asked.card.images) == (True, [])
    asked.box.tick(3)
    assert (is_finished(asked), len(asked.calls(BEGIN))) == (True, 1)


def test_a_card_that_is_posted_again_keeps_its_chart(asked):
    asked.box.tick(2)
    asked.click("Dismiss", settle=False)
    asked.box.slack.delete(asked.card)
    asked.box.settle()
    assert asked.card.images == asked.box.slack.files != []


def test_a_record_that_cannot_be_read_costs_only_the_chart(asked, monkeypatch):
    monkeypatch.setattr(ChartRequest, "version", 0)
    asked.click("Dismiss")
    assert "Dismissed" in asked.card.text


def test_without_points_nothing_is_uploaded(asked):
    asked.overlay("monitoring", series=lambda *_: [])
    asked.box.tick()
    assert (asked.calls(BEGIN), is_finished(asked)) == ([], True)


def test_a_worker_does_not_load_pillow_until_it_draws():
    code = "import sys, handlers.work; sys.exit('PIL' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
