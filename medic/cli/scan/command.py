"""`medic scan` shows what the bot would have done. It only reads, and needs no deployment."""

import inspect
import math
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from threading import Event
from time import sleep, time
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from medic.app.config import load_config
from medic.app.wiring import Bot
from medic.cli import times
from medic.cli.connect import user_folder
from medic.cli.options import (
    INTERRUPTED,
    AnyConfig,
    AsJson,
    HtmlFile,
    Projects,
    Regions,
    config_file,
    require_credentials,
    scoped,
)
from medic.cli.output import print_error, print_json, print_sections, say, write_page
from medic.cli.scan.table import scan_sections, scan_summary
from medic.engine.context import Context
from medic.errors import InputError, TemporaryError
from medic.model.base import digest
from medic.model.config import Config, Project
from medic.model.masking import mask
from medic.model.playbook import Playbook
from medic.reports.page import render_scan
from medic.reports.scan import Scan, total_of
from medic.reports.words import counted
from medic.scan.cache import KEPT_FOR, Cache
from medic.scan.retries import VERTEX_CALLS_A_MINUTE
from medic.scan.scanner import Scanner
from medic.scan.side_by_side import side_by_side
from medic.store.sqlite import SqliteStore

_CACHE_HOME = "XDG_CACHE_HOME", ".cache"


def scan(
    *,
    project: Projects = None,
    region: Regions = None,
    since: Annotated[str, typer.Option(metavar="TIME", help="An age, a date or RFC 3339.")] = "30d",
    config: AnyConfig = None,
    as_json: AsJson = False,
    html: HtmlFile = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Ignore earlier scans' results.")] = False,
) -> None:
    """Find past failures and current waste, and show their fixes. Changes nothing."""
    path = config_file(config)
    settings = load_config(path) if path else Config()
    names = [name.strip() for each in project or () for name in each.split(",")]
    chosen = scoped(settings, names, region or [])
    if html and not html.parent.is_dir():
        raise InputError(f"cannot write {html}: there is no such folder")
    try:
        scans = _read_scans(chosen, settings, since, fresh=fresh)
    except KeyboardInterrupt:
        print_error("Stopped. To continue, run the same command without --fresh.")
        raise typer.Exit(INTERRUPTED) from None

    total = total_of(scans)
    if html:
        write_page(html, render_scan(total))
    if as_json:
        for each in scans:
            print_json(each.model_dump(mode="json"))
    elif html:
        print_sections(scan_summary(total))
        say(f"Wrote {html}.")
    else:
        print_sections(scan_sections(total))
    if total.gaps:
        raise InputError(f"the scan is not complete. {total.gaps[0]}")


def _read_scans(chosen: Config, whole: Config, since: str, *, fresh: bool) -> list[Scan]:
    ctx = scan_context(chosen)
    start = times.bound("--since", since, ctx.clock)
    if start is None or start >= ctx.clock():
        raise InputError(f"--since {since} is not in the past")
    require_credentials(chosen)
    is_alone, stopped, bars = len(chosen.projects) == 1, Event(), _Bars()

    def read(project: Project) -> Scan:
        config = chosen.model_copy(update={"projects": (project,)})
        # The bot may have rerun a job in a region that --region leaves out.
        regions = (whole.project(project.id) or project).regions
        cache = Cache(_cache_path(config, [since, *regions], ctx.playbooks))
        if fresh:
            cache.forget("")
        progress = _Progress(bars, config, "" if is_alone else f"{project.id}: ", stopped)
        scanner = Scanner(replace(ctx, config=config), cache, progress, progress.sleep)
        try:
            return scanner.scan(start, regions)
        except TemporaryError as error:
            if is_alone:
                raise
            return scanner.unread(start, mask(str(error)))
        finally:
            progress.end()

    _delete_old_caches()
    with bars:
        return side_by_side(read, chosen.projects, stopped)


def scan_context(config: Config) -> Context:
    """Returns a context that cannot reach the bot's store or Slack."""
    bot = Bot.of(config)
    bot.store, bot.slack = SqliteStore(Path(":memory:")), None
    return bot.context


def _cache_path(config: Config, options: Sequence[str], playbooks: Sequence[Playbook[Any]]) -> Path:
    """Names the cache by a hash of all that the result depends on."""
    code = [Path(inspect.getfile(type(each).plans)).read_text("utf-8") for each in playbooks]
    inputs = [version("vertex-medic"), config.model_dump(mode="json"), options, code]
    return user_folder(*_CACHE_HOME) / f"scan-{digest(inputs)[:24]}.db"


def _delete_old_caches() -> None:
    with suppress(OSError):
        for old in user_folder(*_CACHE_HOME).glob("scan-*"):
            if time() - old.stat().st_mtime > KEPT_FOR.total_seconds():
                old.unlink()


class _Bars(Progress):
    """One bar for each project that is being read. They are shown only at a terminal."""

    def __init__(self) -> None:
        super().__init__(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            console=Console(stderr=True, markup=False, emoji=False, highlight=False),
            transient=True,
            disable=not sys.stderr.isatty(),
        )

    def stop(self) -> None:
        if not self.disable:  # Some releases of Rich would print an empty line.
            super().stop()


class _Progress:
    """Prints one project's expected time and why it waits, and ends its scan after Ctrl-C."""

    def __init__(self, bars: _Bars, config: Config, prefix: str, stopped: Event) -> None:
        self._bars, self._prefix, self._stopped = bars, prefix, stopped
        self._reads_per_minute = config.limits.log_reads_per_minute
        self._doing, self._task = "", bars.add_task(prefix)
        self._said: set[str] = set()

    def planned(self, failures: int, known: int, log_reads: int) -> None:
        # A failure whose log has expired still takes a request to Vertex AI.
        count, noun, a_minute = max(
            (log_reads, "log read", self._reads_per_minute),
            (failures - known, "Vertex AI request", VERTEX_CALLS_A_MINUTE),
            key=lambda each: math.ceil(each[0] / each[2]) or 1,
        )
        minutes = math.ceil(count / a_minute)
        length = f"about {minutes} minutes" if minutes > 1 else "under a minute"
        done = f", {known:,} of them read before" if known else ""
        pace = f"{counted(count, noun)} at {a_minute} a minute"
        if failures:
            self._say(f"Found up to {counted(failures, 'failure')}{done}. Expect {pace}: {length}.")

    def advanced(self, doing: str, done: int = 0, total: int | None = None) -> None:
        self._require_running()
        if doing != self._doing:
            self.end()
            self._doing, self._task = doing, self._bars.add_task(self._prefix + doing, total=total)
        self._bars.update(self._task, completed=done)

    def waiting(self, error: TemporaryError) -> None:
        self._say(f"Waiting to try again. {error}")

    def sleep(self, seconds: float) -> None:
        self._require_running()
        sleep(seconds)

    def end(self) -> None:
        self._bars.remove_task(self._task)

    def _require_running(self) -> None:
        if self._stopped.is_set():
            raise KeyboardInterrupt

    def _say(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._bars.console.print(mask(self._prefix + text), soft_wrap=True)
