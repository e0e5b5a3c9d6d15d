"""Opens the bot's store for a command, and identifies the person who runs it."""

import os
from pathlib import Path

from medic.app.wiring import Bot
from medic.cli.local import as_watched, local_actor, lock_of, own_config
from medic.cli.options import DEFAULT_CONFIG
from medic.errors import InputError
from medic.model.incident import Incident
from medic.store import queries
from medic.store.base import Store


def open_bot(config: Path, *, plans: bool = True) -> Bot:
    """Opens the bot of a config. It never creates a store, because no bot would be using it."""
    if config == DEFAULT_CONFIG and not config.exists() and own_config().exists():
        config = own_config()
    bot = Bot({**os.environ, "MEDIC_CONFIG": str(config)}, plans=plans)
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
            "or wait for the bot's first tick"
        )
    return bot


def store_name(bot: Bot) -> str:
    if bot.sqlite_path:
        return str(bot.sqlite_path.resolve())
    settings = bot.config.firestore
    return f"Firestore database {settings.database} of {settings.project or 'your default project'}"


def find_incident(store: Store, id: str) -> Incident:
    if incident := store.get(Incident, id):
        return incident
    raise no_such_incident(id)


def no_such_incident(id: str) -> InputError:
    return InputError(f"there is no incident {id}: `medic incidents` lists them")


def actor(bot: Bot) -> str:
    """Returns the person at the terminal, as the audit trail names them."""
    if bot.sqlite_path:
        return local_actor(os.getuid())
    from medic.cloud.identity import verified_email

    mock_url = bot.config.endpoints.identity
    if mock_url and not os.environ.get("FIRESTORE_EMULATOR_HOST"):
        raise InputError(
            f"{bot.config_path}: a stand-in cannot say who you are to the real Firestore: "
            "remove endpoints.identity"
        )
    return f"google:{verified_email(mock_url)}"
