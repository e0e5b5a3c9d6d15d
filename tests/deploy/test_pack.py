import json
import runpy
import zipfile

import pytest

from medic.app.playbook_registry import known_playbooks
from tests.deploy.module import DEPLOY, ROOT

PACK = runpy.run_path(str(DEPLOY / "pack.py"))
contents, pack = PACK["contents"], PACK["pack"]


def write(folder, *names, text="# ours\n"):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / names[0]


@pytest.fixture
def config(tmp_path):
    return write(tmp_path / "team", "prod.yaml")


def test_every_file_that_the_functions_could_read_is_packed(config):
    wanted = {
        path.relative_to(ROOT).as_posix()
        for package in ("handlers", "medic", "playbooks")
        for path in (ROOT / package).rglob("*.*")
        if path.suffix not in (".pyc", ".typed")
    }
    left_out = wanted - contents(config, []).keys()
    assert {each for each in left_out if not each.startswith(PACK["NOT_FOR_FUNCTIONS"])} == set()


def test_a_teams_files_go_in_and_stray_ones_do_not(config, tmp_path, monkeypatch):
    root = tmp_path / "checkout"
    monkeypatch.setitem(contents.__globals__, "ROOT", root)
    ours = ["main.py", "playbooks/in_checkout.py", "medic/diagnosis/logs/signatures/95-ours.yaml"]
    theirs = ["playbooks/dropped_in.py", "fixes/named.py"]
    stray = [".env", "key.json", "medic.db", "playbooks/key.json", "playbooks/.draft.py"]
    write(root, *ours, *stray, "medic.yaml", "medic/token.yaml", "deploy/terraform.tfstate")
    write(config.parent, *theirs, *stray, "fixes/unnamed.py", "playbooks/test_dropped_in.py")
    config.write_text("mode: watch\n")
    files = contents(config, ["./fixes/named.py"])
    assert files.keys() == {*ours, *theirs, "medic.yaml"}
    assert files["medic.yaml"] == b"mode: watch\n"


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ("../elsewhere.py", "put it below"),
        ("/opt/fix.py", "relative path"),
        ("missing.py", "not a Python file"),
        ("key.json", "not a Python file"),
        ("main.py", "would replace the bot's own"),
    ],
)
def test_a_playbook_file_that_cannot_be_deployed_is_refused(config, given, complaint):
    write(config.parent, "../elsewhere.py", "key.json", "main.py")
    with pytest.raises(SystemExit, match=complaint):
        contents(config, [given])


def test_the_digest_changes_with_the_contents_and_with_nothing_else(config, tmp_path):
    first = pack(config, [], tmp_path / "first.zip")
    config.write_text(config.read_text())
    assert pack(config, [], tmp_path / "second.zip")["sha256"] == first["sha256"]
    config.write_text("mode: watch\n")
    assert pack(config, [], tmp_path / "third.zip")["sha256"] != first["sha256"]
    assert zipfile.ZipFile(tmp_path / "third.zip").read("medic.yaml") == b"mode: watch\n"


def test_playbooks_are_reported_by_their_names(config, tmp_path):
    write(config.parent, "playbooks/fixes.py", text="class A:\n    name: str = 'team_disk'\n")
    found = json.loads(pack(config, [], tmp_path / "source.zip")["playbooks"])
    assert set(found) == {*known_playbooks(), "team_disk"}
