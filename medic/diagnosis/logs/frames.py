"""Reads the frames that Python, IPython and Rich print, and finds whose code each one is."""

import re
from functools import lru_cache
from typing import NamedTuple

from medic.diagnosis.logs.lines import SplitLine
from medic.model.patterns import Regex
from medic.model.templates import template_of

_PYTHON = Regex(
    r'File "(?P<path>[^"]{1,500})", line (?P<line>\d{1,9})(?:,? in (?P<function>\S{1,200}))?'
    r"[\s*]*+(?:\[repeated \d++x across cluster\].*)?$"
)
_FUNCTION = r"(?:\w++\.)?(?P<function><cell line: \d++>|[\w.<>]{1,200})"
_RICH = Regex(rf"│ (?P<path>\S{{1,500}}\.py):(?P<line>\d{{1,9}})(?: in {_FUNCTION}|[ in]*+│)")
_RICH_PART = Regex(r"│ (\S{40,500}) │$")
_IPYTHON = (
    Regex(rf"File (?P<path>\S{{1,500}}\.pyx?):(?P<line>\d{{1,9}})(?:,? in {_FUNCTION}|$)"),
    Regex(rf"(?P<path>Cell In ?\[\d++\]), line (?P<line>\d{{1,9}})(?:, in {_FUNCTION}|$)"),
    # Older releases give the line's number only in the listing below the frame.
    Regex(
        rf"\[?(?P<path>\S{{1,500}}?\.pyx?|<ipython-input-[\w-]++>|Input In \[\d++\])"
        rf"(?:\]\([^\s)]++\))?,? in {_FUNCTION}(?:\(.*)?$(?P<line>)"
    ),
)
_ARROW = Regex(r"[\s|]*+-*+> ?(\d{1,9})\s")
_SHELL = Regex(r"(?P<path>[\w./-]{1,500}\.(?:ba)?sh): (?:line )?(?P<line>\d{1,9}): ")

FRAME_LANDMARK = r'File "|\.py:.* in |\.py\S* in \S+\(|\.py in <|Cell In|<ipython-input|Input In \['
"""An RE2 pattern that matches the first frame of a traceback that has lost its header."""

_INSTALLED = Regex(r"(?:site|dist)-packages[/\\](\w+)")
_ELSEWHERE = Regex(
    # These libraries are often run from a clone of their repository.
    r"/src/(transformers|diffusers|accelerate|peft|axolotl|llamafactory)/"
    r"|/(vllm|trl|deepspeed|unsloth|keras|jax)/\2/|/python/(sglang|pyspark)/"
    # These hold code that a library downloads or generates.
    r"|/(transformers)_modules/|\b(unsloth)_compiled_cache/|/(torch)inductor_"
    r"|/pip-install-\w++/(\w++)"
)
_INTERPRETER = Regex(
    r"^<(?!ipython)|/lib(?:64)?/python[\d.]*/|\\[Ll]ib\\|/bin/[\w-]+$|\.(?:pyx|pxi|exe)\b"
    r"|__autograph_generated|/launcher\.zip/|^/runcloudml\.py|/sitecustomize\.py"
)
PYTHON = "python"
"""Stands for the standard library, and for generated code."""

OWN_PACKAGES = frozenset({"trainer", "aiplatform_custom_trainer_script"})
"""Vertex installs the user's package among the libraries, usually under one of these names."""
RUN_AS_MODULES = frozenset(
    {"accelerate", "deepspeed", "gunicorn", "ipykernel", "kfp", "pip", "ray", "torch", "uvicorn"}
    | {"axolotl", "llamafactory", "sglang", "trl", "vllm", "tfx", "papermill", "ipykernel_launcher"}
    | {"google", "google_cloud_pipeline_components"}
)
"""Any other package that `python -m` runs is taken to be the user's."""


class RawFrame(NamedTuple):
    """A frame as the log shows it, not masked."""

    path: str
    line: int | None
    function: str | None = None


_Places = list[slice]
"""Where each field of a `RawFrame` is in a text."""


class FrameReader:
    def __init__(self) -> None:
        self._rich_part = ""

    def read(self, line: SplitLine) -> RawFrame | None:
        message, part, self._rich_part = line.message, self._rich_part, ""
        if 'File "' in message:
            return _frame(message, line.template[_python_frame])
        if message.startswith("│ "):
            # Rich breaks a long path at the edge of its box.
            joined = f"│ {part}{message[2:]}"
            found = _RICH.match(joined)
            if not found and (whole_width := _RICH_PART.match(joined)):
                self._rich_part = whole_width[1]
            return _frame(joined, _places(found))
        if " in " not in message and not message.startswith(("Cell ", "File ")):
            return None
        # A frame that is copied from Colab is a link, whose text looks like a logger's label.
        text = line.text.lstrip() if message.startswith("(http") else message
        return _frame(text, template_of(text)[_ipython_frame])


def marked_line(line: SplitLine) -> int | None:
    """Returns the number of the line that IPython's listing points at."""
    found = _ARROW.match(line.text)
    return int(found[1]) if found else None


def script_line(message: str) -> RawFrame | None:
    """A shell starts its errors with the script's name and line."""
    found = _SHELL.match(message) if "sh: " in message else None
    return RawFrame(found["path"], int(found["line"])) if found else None


@lru_cache(maxsize=1024)
def library_of(path: str) -> str | None:
    """Returns the top-level package of a library's file, `PYTHON`, or None for any other file."""
    if found := _INSTALLED.search(path) or _ELSEWHERE.search(path):
        return next(filter(None, found.groups()))
    return PYTHON if _INTERPRETER.search(path) else None


def _python_frame(text: str) -> _Places | None:
    return _places(_PYTHON.search(text))


def _ipython_frame(text: str) -> _Places | None:
    return _places(next(filter(None, (each.match(text) for each in _IPYTHON)), None))


def _places(found: re.Match[str] | None) -> _Places | None:
    return [slice(*found.span(name)) for name in RawFrame._fields] if found else None


def _frame(text: str, places: _Places | None) -> RawFrame | None:
    if not places:
        return None
    path, line, function = places
    return RawFrame(text[path], int(text[line]) if text[line] else None, text[function] or None)
