"""Finds the bot that a command is for, deployed or under `medic watch`, and who is running it."""

import os
import sys
from pathlib import Path

import typer

from medic.app.wiring import Bot
from medic.cli.options import DEFAULT_CONFIG, config_file
from medic.cli.output import print_error
from medic.engine.commands.lookup.errors import LISTED, SeveralIncidentsError
from medic.engine.commands.lookup.finder import Finder, Purpose
from medic.engine.commands.lookup.matching import Match
from medic.errors import InputError
from medic.model.config import Config
from medic.model.incident import Incident
from medic.model.masking import mask
from medic.store import queries
from medic.store.base import Store

LOCAL_STORE = "sqlite:medic.db"
LOCAL_DEFAULTS = {"mode": "watch", "store": LOCAL_STORE}
PATROL_MINUTES = 5
"""`medic watch` may get no alerts, and a subscription does not show which policies exist."""


def bot_of(config: Path, *, plans: bool = True) -> Bot:
    return Bot({**os.environ, "MEDIC_CONFIG": str(config)}, plans=plans)


def any_config(given: Path | None) -> Path | None:
    return config_file(given) or (own_config() if own_config().exists() else None)


def open_bot(config: Path, *, plans: bool = True) -> Bot:
    """Opens the bot of a config. It never creates a store, because no bot would be using it."""
    if config == DEFAULT_CONFIG:
        config = any_config(None) or config
    bot = bot_of(config, plans=plans)
    if bot.sqlite_path and not bot.sqlite_path.exists():
        raise InputError(
            f"there is no store at {bot.sqlite_path}: start `medic watch`, "
            f"or check `store` in {config}"
        )
    if bot.sqlite_path and lock_of(bot.sqlite_path).exists():
        bot.config = as_watched(bot.config, bot.sqlite_path)
    return bot


def open_used_bot(config: Path, *, plans: bool = True) -> Bot:
    """Like `open_bot`, but refuses a store that no bot has used.

    The wrong Firestore project looks like an empty store, and a pause there would stop nothing.
    """
    bot = open_bot(config, plans=plans)
    has_started = bot.store_ctx.controls().config_digest
    if not (has_started or next(bot.store.query(Incident, queries.INCIDENTS), None)):
        raise InputError(
            f"no bot has used {store_name(bot)}: check `store` and `firestore` in {config}, "
            "or wait a minute for the bot to start"
        )
    return bot


def store_name(bot: Bot) -> str:
    if bot.sqlite_path:
        return str(bot.sqlite_path.resolve())
    settings = bot.config.firestore
    return f"Firestore database {settings.database} of {settings.project or 'your default project'}"


def find_incident(store: Store, text: str, purpose: Purpose | None = None) -> Incident:
    """Finds an incident by any name, id or link that a card shows."""
    return find_match(Finder(store, text, purpose or Purpose())).incident


def find_match(finder: Finder, if_shared: str = "") -> Match:
    """Says on stderr which incident it took, unless the text has that incident's id.

    `if_shared` is the advice for a text that fits several jobs of one card.
    """
    try:
        match = finder.find()
    except SeveralIncidentsError as several:
        print_error(several)
        for each in several.incidents[:LISTED]:
            print(f"  {mask(_one_line(each))}", file=sys.stderr)
        if several.incidents[LISTED:]:
            print("  `medic incidents` with the same words lists the rest.", file=sys.stderr)
        first = several.incidents[0]
        if if_shared and first.card and all(e.card == first.card for e in several.incidents):
            print(if_shared, file=sys.stderr)
        raise typer.Exit(2) from None
    if match.incident.id not in finder.text:
        which = "incident" if finder.purpose.changes else "the latest incident that fits:"
        print_error(f"using {which} {_one_line(match.incident)}")
    return match


def _one_line(incident: Incident) -> str:
    from medic.slack.answers import one_line  # It loads all that a card needs.

    return one_line(incident)


def actor(bot: Bot) -> str:
    """Returns the person at the terminal, as the audit trail names them."""
    if bot.sqlite_path:
        return local_actor(os.getuid())
    from medic.cloud.identity import verified_email

    mock_url = bot.config.endpoints.identity
    if mock_url and not os.environ.get("FIRESTORE_EMULATOR_HOST"):
        raise InputError(
            f"{bot.config_path}: a mock service cannot identify you to the real Firestore: "
            "remove endpoints.identity"
        )
    return f"google:{verified_email(mock_url)}"


def user_folder(variable: str, usual: str) -> Path:
    """Returns the bot's folder by the XDG rules, which say to ignore a relative path."""
    base = Path(os.environ.get(variable, ""))
    return (base if base.is_absolute() else Path.home() / usual) / "vertex-medic"


def own_config() -> Path:
    """Returns where `medic watch` saves its config if given none. Other commands read it."""
    return user_folder("XDG_STATE_HOME", ".local/state") / "watch.yaml"


def lock_of(database: Path) -> Path:
    """Returns the lock file. It stays after `medic watch` ends, and shows who owns the store."""
    database = database.resolve()
    return database.with_name(f"{database.name}.watch")


def buttons_marker(database: Path) -> Path:
    """Returns the file that exists while the cards of `medic watch` have buttons."""
    return lock_of(database).with_suffix(".buttons")


def has_stopped(database: Path | None) -> bool:
    """Returns whether the database belongs to `medic watch`, and none is running on it."""
    if database is None or not lock_of(database).exists():
        return False
    import fcntl  # Windows lacks this module and `pwd`, and `medic scan` needs neither.

    try:
        with lock_of(database).open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def as_watched(config: Config, database: Path) -> Config:
    """Returns the config as `medic watch` uses it."""
    lock = lock_of(database)
    owner = lock.stat().st_uid if os.path.exists(lock) else os.getuid()  # noqa: PTH110
    # The user who first ran it can write to the store anyway, so is a safe default.
    approvers = config.slack.approvers or (local_actor(owner),)
    changes: dict[str, object] = {"slack": config.slack.model_copy(update={"approvers": approvers})}
    if "every_minutes" not in config.patrol.model_fields_set:
        changes["patrol"] = config.patrol.model_copy(update={"every_minutes": PATROL_MINUTES})
    return config.model_copy(update=changes)


def local_actor(uid: int) -> str:
    """Names a local user for the audit trail. It avoids `getpass.getuser`, which trusts $USER."""
    import pwd

    try:
        return f"local:{pwd.getpwuid(uid).pw_name}"
    except KeyError:  # A container's user may have no name.
        return f"local:{uid}"
