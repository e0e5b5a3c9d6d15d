"""The files of `medic watch`, and how its config differs from a deployed bot's."""

import os
from pathlib import Path

from medic.model.config import Config

PATROL_MINUTES = 5
"""`medic watch` receives no alerts, so only the patrol finds an endpoint's problems."""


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


def has_stopped(database: Path | None) -> bool:
    """Returns whether the database belongs to `medic watch`, and none is running on it."""
    if database is None or not lock_of(database).exists():
        return False
    import fcntl

    try:
        with lock_of(database).open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def as_watched(config: Config, database: Path) -> Config:
    """Returns the config as `medic watch` uses it.

    If no approver is named, the user who first ran it becomes one. That user can write to the store
    anyway.
    """
    lock = lock_of(database)
    owner = lock.stat().st_uid if os.path.exists(lock) else os.getuid()  # noqa: PTH110
    approvers = config.slack.approvers or (local_actor(owner),)
    changes: dict[str, object] = {
        "slack": config.slack.model_copy(update={"approvers": approvers, "buttons": False})
    }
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
