"""`medic event` shows how the bot would interpret a saved payload."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from handlers.payloads.envelope import check_size, is_envelope, load_json, open_envelope
from handlers.payloads.resources import IgnoredError
from handlers.signals import read_signal, watched
from medic.app.config import load_config
from medic.app.documents import MAX_SAVED_BYTES, parse, read_text
from medic.cli.options import AsJson
from medic.cli.output import print_error, print_json
from medic.engine.intake.intake import redacted_signal
from medic.errors import InputError
from medic.model.base import Json
from medic.model.config import Config
from medic.model.masking import printable


def event(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE", help="Saved messages, with or without a Pub/Sub envelope."),
    ],
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A medic.yaml. Projects that are not in it are ignored."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show how the bot understands a saved alert, log entry or budget message."""
    settings = load_config(config) if config else None
    unreadable = False
    for file in files:
        try:
            text = read_text(Path("/dev/stdin" if file == "-" else file), MAX_SAVED_BYTES)
        except InputError as error:
            print_error(error)
            unreadable = True
            continue
        for verdict in _verdicts(text, settings):
            if as_json:
                print_json({"file": file, **verdict})
            else:
                about = f" about {verdict['resource']}" if verdict["resource"] else ""
                print(printable(f"{file}: {verdict['outcome']}{about}: {verdict['reason']}"))
    raise typer.Exit(2 if unreadable else 0)


def _verdicts(text: str, config: Config | None) -> Iterator[Json]:
    try:
        payloads = _payloads(text)
    except InputError as reason:
        yield _verdict("rejected", reason)
    else:
        yield from (_judge(payload, config) for payload in payloads)


def _payloads(text: str) -> list[Any]:
    """Returns the payloads in a file: one, or all those of a saved Pub/Sub pull or log read."""
    try:
        document = load_json(text)
    except InputError:
        if text.lstrip().startswith(("{", "[")) or not text.strip():
            document = [load_json(line) for line in text.strip().split("\n")]
        else:
            document = parse(text, Path("the file"))
    if isinstance(document, dict):
        document = document.get("receivedMessages") or document.get("entries") or document
    listed = isinstance(document, list) and document and all(isinstance(d, dict) for d in document)
    return document if listed else [document]


def _judge(payload: Any, config: Config | None) -> Json:
    try:
        if is_envelope(payload):
            delivery = open_envelope(payload)
            signal = read_signal(load_json(delivery.data), delivery.attributes)
        else:
            check_size(_size(payload))
            signal = read_signal(payload, {})
        signal = redacted_signal(watched(signal, config), config) if config else signal
    except IgnoredError as reason:
        return _verdict("ignored", reason)
    except InputError as reason:
        return _verdict("rejected", reason)
    if signal.is_routine:
        why = "a job's log line with no sign of failure, which matters only for the bot's reruns"
        return _verdict("ignored", why)
    return _verdict("signal", signal.summary, str(signal.resource))


def _size(payload: Any) -> int:
    """Returns the size as a Pub/Sub message. YAML allows keys and values that JSON does not."""
    text = json.dumps(
        payload, ensure_ascii=False, separators=(",", ":"), skipkeys=True, default=str
    )
    return len(text.encode(errors="replace"))


def _verdict(outcome: str, reason: object, resource: str | None = None) -> Json:
    return {"outcome": outcome, "reason": str(reason), "resource": resource}
