import re
import runpy
from pathlib import Path

import pytest

from medic.app.config import load_config
from medic.model.config import Config
from medic.model.limits import Limits

ROOT = Path(__file__).parents[1]
CONFIGURATION = (ROOT / "docs/configuration.md").read_text()
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "CONTRIBUTING.md",
    *sorted(ROOT.glob("docs/*.md")),
]


def test_the_table_of_causes_is_the_one_that_the_code_gives(capsys):
    runpy.run_path(str(ROOT / "docs/causes.py"), run_name="__main__")
    assert capsys.readouterr().out == (ROOT / "docs/causes.md").read_text(), "run `make docs`"


def test_the_table_of_audit_events_is_the_one_that_the_code_gives():
    page = (ROOT / "docs/commands.md").read_text()
    assert runpy.run_path(str(ROOT / "docs/events.py"))["with_table"](page) == page, "`make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("example", re.findall(r"```yaml\n(.*?)```", CONFIGURATION, re.DOTALL))
def test_the_examples_of_configuration_load(example, tmp_path):
    (tmp_path / "medic.yaml").write_text(example)
    assert load_config(tmp_path / "medic.yaml") != Config()


@pytest.mark.parametrize("limit", Limits.model_fields)
def test_every_limit_is_documented(limit):
    assert f"`{limit}`" in CONFIGURATION
