import pytest

from medic.app.wiring import Bot
from medic.store.sqlite import SqliteStore
from tests.cli.doctor import deployment, shell


class Clinic:
    def __init__(self, team, medic, monkeypatch):
        self.team = team
        self.box = team.box
        self.medic = medic
        self.monkeypatch = monkeypatch
        self.settings = {}

    def configure(self, *, starts=True, **settings):
        self.team.configure(**self.settings | settings)
        self.monkeypatch.setenv("MEDIC_CONFIG", self.team.environ["MEDIC_CONFIG"])
        if starts:
            self.team.bot.start()

    def rows(self, *options):
        result = self.medic("doctor", "--json", "--act-as", deployment.JOBS, *options)
        assert not result.err
        assert "[masked]" not in result.out
        statuses = {row["status"] for row in result.rows}
        assert result.code == (1 if "fault" in statuses else 2 if "unchecked" in statuses else 0)
        return result.rows

    def troubles(self, *options):
        return [row for row in self.rows(*options) if row["status"] not in ("ok", "skipped")]

    def only(self, status, title, *options):
        """The one row that is neither ok nor skipped."""
        found = self.troubles(*options)
        titles = [(row["status"], f"{row['check']} {row['subject']}".strip()) for row in found]
        assert titles == [(status, title)], found
        return found[0]

    def mend(self, row):
        assert row["commands"]
        shell.apply(self.box, row["commands"])
        assert self.troubles() == []


@pytest.fixture
def clinic(team, medic, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.delenv("SLACK_BOT_TOKEN", raising=False)
    return Clinic(team, medic, monkeypatch)


@pytest.fixture
def alone(clinic, monkeypatch):
    """On one machine."""
    monkeypatch.setenv("SLACK_BOT_TOKEN", clinic.box.slack.token)
    clinic.configure()
    return clinic


@pytest.fixture
def deployed(clinic, monkeypatch, tmp_path):
    """SQLite stands in for Firestore, whose emulator takes seconds to start."""
    monkeypatch.setenv("FIRESTORE_EMULATOR_HOST", "127.0.0.1:1")
    monkeypatch.setattr(Bot, "store", SqliteStore(tmp_path / "firestore.db"))
    clinic.settings = {
        "store": "firestore",
        "firestore": {"project": "acme-ml", "database": "medic"},
    }
    deployment.install(clinic.box)
    clinic.configure()
    return clinic
