"""The bot on one machine: its files, and how its config differs from a deployed bot's."""

import os
from pathlib import Path

from medic.model.config import Config

PATROL_MINUTES = 5
"""No alert arrives here, so an endpoint's trouble waits for a round."""


def user_folder(variable: str, usual: str) -> Path:
    """By the XDG rules, under which a relative path is to be ignored."""
    base = Path(os.environ.get(variable, ""))
    return (base if base.is_absolute() else Path.home() / usual) / "vertex-medic"


def own_config() -> Path:
    """What `medic watch` writes when it is given no config, for the other commands to find."""
    return user_folder("XDG_STATE_HOME", ".local/state") / "watch.yaml"


def lock_of(database: Path) -> Path:
    """It stays when `medic watch` ends, and so also tells whose the database is."""
    database = database.resolve()
    return database.with_name(f"{database.name}.watch")


def has_stopped(database: Path | None) -> bool:
    """Whether the database is one of `medic watch`, and none is running on it."""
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
    """With no approver named, the user who first ran it is one: they can write its store anyway."""
    lock = lock_of(database)
    keeper = lock.stat().st_uid if os.path.exists(lock) else os.getuid()  # noqa: PTH110
    approvers = config.slack.approvers or (local_actor(keeper),)
    changes: dict[str, object] = {
        "slack": config.slack.model_copy(update={"approvers": approvers, "buttons": False})
    }
    if "every_minutes" not in config.patrol.model_fields_set:
        changes["patrol"] = config.patrol.model_copy(update={"every_minutes": PATROL_MINUTES})
    return config.model_copy(update=changes)


def local_actor(uid: int) -> str:
    """Not by `getpass.getuser`, which believes $USER."""
    import pwd

    try:
        return f"local:{pwd.getpwuid(uid).pw_name}"
    except KeyError:  # As in a container.
        return f"local:{uid}"
