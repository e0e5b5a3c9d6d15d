"""The `medic` command."""

import gc
import os
import sys
from io import TextIOWrapper
from typing import cast

from medic.errors import PermanentError, TemporaryError


def main() -> None:
    # Otherwise the garbage collector keeps scanning the objects that a command's imports create.
    gc.set_threshold(200_000)
    # With no credentials, google-auth would wait three times for a metadata server.
    os.environ.setdefault("GCE_METADATA_DETECT_RETRIES", "1")
    # Otherwise Pydantic reads the metadata of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    cast(TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8", errors="backslashreplace")
    from medic.cli.root import app

    try:
        app()
    except (PermanentError, TemporaryError) as error:
        from medic.cli.output import print_error

        print_error(error)
        sys.exit(2)
