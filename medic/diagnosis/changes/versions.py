"""Reads the package versions that a log prints, as the log passes."""

import re
from collections.abc import Iterable, Iterator
from enum import IntEnum

from medic.diagnosis.changes.libraries import DRIVER, NAMES, WELL_KNOWN, library
from medic.diagnosis.logs.lines import SplitLine, split
from medic.diagnosis.logs.template_patterns import searcher
from medic.model.baseline import Packages
from medic.model.evidence import LogLine

_ENTRIES_READ = 20_000
"""After this many entries, only those with one of a few words are read."""
_CHARS_OF_A_LINE = 20_000
_MOST_PACKAGES = 3000
_MOST_VERSIONS = 4
_MOST_LISTS = 100
_ROWS_OF_A_FREEZE = 8


class _Proof(IntEnum):
    MENTIONED = 0
    """The version may be that of a saved model, a second Python or a wheel that was passed over."""
    PRINTED = 1
    INSTALLED = 2


_NAME = r"[A-Za-z][\w.-]{0,60}"
_V = r"\d{1,5}\.\d[\w.+]{0,40}(?<!\.)"
_FULL = r"\d{1,5}\.\d{1,5}\.\d{1,5}+(?!\.\d)(?:\.?[a-z+][\w.+]{0,40}(?<!\.))?"
"""Three numbers are not a loss or a time, and four are an address."""
_KNOWN = "|".join(sorted((each.replace("-", "[-_]") for each in NAMES), key=len, reverse=True))

_LATE_WORDS = re.compile(r"ersion|nstalled|-packages/")
_INSTALLED = re.compile(r"Successfully installed (.+)")
_WHEEL = re.compile(rf"(?<!\S)({_NAME}?)-({_V})(?!\S)")
_INSTALLS = re.compile(
    rf"(?:\+ ?({_NAME})==|(?:Installing|Updating) ({_NAME}) \((?:\S+ -> )?)({_V})"
)
"""uv and Poetry print one line for each package."""
_SATISFIED = re.compile(rf"Requirement already satisfied: ({_NAME}).* \(({_V})\)$")
_SHOWN = re.compile(rf"Name: ({_NAME})\nVersion: ({_V})")
"""`pip show` prints these two lines."""
_HEADERS = {
    "pip list": re.compile(r"Package +Version\b"),
    "conda list": re.compile(r"# Name +Version +Build"),
}
_ROW = re.compile(rf"({_NAME})\s+(\d[\w.+!]{{0,40}})(?:\s+\S+){{0,2}}$")
_FROZEN = re.compile(rf"(?:\[pip3?\] )?({_NAME})(?:==(\d[\w.+!]{{0,40}})| @ \S+)$")
_STATED = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"\b({_NAME}?)(?:\.__version__\W{{1,3}}| version ?[:=] ?)v?({_V})",
        rf"\b({_KNOWN})\W{{0,2}} (?:API server )?(?:version|ver\.?)(?: is|:)? v?({_V})",
        rf"\b(vllm)\b.{{0,80}}LLM engine \(v({_V})\)|LLM engine \(v({_V})\)",
        rf"\b(deepspeed) info: version=({_V})",
        r"\b(python)(?: version)?:? (\d\.\d\d?\.\d\d?)\b",
        rf"\bbut you have ({_NAME}) ({_V}) which is incompatible",
    )
)
_MENTIONED = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"""\b({_KNOWN})_version['"]? ?[:=] ?['"]?v?({_V})""",
        rf"""(?<![\w./-])({_KNOWN})['"]?(?: ?[:=]=? ?['"]?| |-)v?({_FULL})""",
        rf"\b(?:Downloading|Using cached) ({_NAME}?)-({_V})(?:-\S+\.whl|\.tar\.gz)",
    )
)
_PYTHON = re.compile(r"/lib(?:64)?/python(\d\.\d\d?)/")
_NVIDIA_SMI = re.compile(rf"Driver Version: ({_V})")
_HAS_NUMBER = re.compile(r"\d\.\d")
_MAY_NAME_ONE = f"ersion|engine|you have|Downloading|cached|{_KNOWN}"
"""This is for RE2, because Python would try each name at every character."""
_ABOUT_ANOTHER = re.compile(
    r"deprecat|remov|requir|recommend|upgrad|downgrad|at least|minimum|[<>]=|is available|or (later"
    r"|newer|higher|above)|\bsince\b|(trained|saved|built|compiled|created|tested) (with|using"
    r"|against|for)|install|Could not find|No matching|Collecting|depends on|expected|supported",
    re.IGNORECASE,
)
_NOT_A_PACKAGE = re.compile(
    r"the|an?|new|old|latest|current|your|this|model|data(set)?|schema|config|api|app|code|format"
    r"|checkpoint|pipeline|feature|job|run|image|kernel|os|protocol|build|release|runtime|driver"
    r"|client|server|package|library|sdk|file|spec|with|using|and|of|in"
)


class VersionReader:
    def __init__(self) -> None:
        self.packages = Packages()
        self._proofs: dict[str, _Proof] = {}
        self._lists: dict[str | None, tuple[str, set[str]]] = {}
        """For each replica that is printing a list, the tool and the names so far."""
        self._last_name = ""

    def passing(self, log: Iterable[LogLine]) -> Iterator[LogLine]:
        """Yields the same lines. A list that the log's end cuts short does not count as whole."""
        self._lists.clear()
        for count, entry in enumerate(log):
            if count < _ENTRIES_READ or _LATE_WORDS.search(entry.text):
                for line in split(entry):
                    self._read(line)
            yield entry

    def _read(self, line: SplitLine) -> None:
        message = line.message[:_CHARS_OF_A_LINE]
        if message.startswith("Name: "):
            self._last_name = message
        elif message.startswith("Version: "):
            if shown := _SHOWN.fullmatch(f"{self._last_name}\n{message}"):
                self._add(shown[1], shown[2], _Proof.PRINTED)
            self._last_name = ""
        if self._read_list(message, line.replica) or not _HAS_NUMBER.search(message):
            return
        if (python := _PYTHON.search(message)) and "google-cloud-sdk" not in message:
            self._add("python", python[1], _Proof.MENTIONED)
        if found := _INSTALLED.search(message):
            for name, version in _WHEEL.findall(found[1]):
                self._add(name, version, _Proof.INSTALLED)
        elif found := _INSTALLS.match(message):
            self._add(found[1] or found[2], found[3], _Proof.INSTALLED)
        elif found := _SATISFIED.search(message):
            self._add(found[1], found[2], _Proof.PRINTED)
        elif found := _NVIDIA_SMI.search(message):  # Its CUDA version is not the image's.
            self._add(DRIVER, found[1], _Proof.PRINTED)
        elif searcher(_MAY_NAME_ONE)(message):
            self._read_sentence(message)

    def _read_sentence(self, message: str) -> None:
        if _ABOUT_ANOTHER.search(message[:300]) and "but you have" not in message:
            return
        patterns = _STATED[-1:] if "but you have" in message else (*_STATED, *_MENTIONED)
        for pattern in patterns:
            for found in pattern.finditer(message):
                *names, version = filter(None, found.groups())
                name = names[0] if names else "vllm"
                if not _NOT_A_PACKAGE.fullmatch(name.lower()):
                    self._add(name, version, _Proof(pattern in _STATED))

    def _read_list(self, message: str, replica: str | None) -> bool:
        """Returns whether the line is part of a list of packages."""
        tool, names = self._lists.get(replica, ("", set()))
        frozen = _FROZEN.match(message) if "==" in message or " @ " in message else None
        row = frozen or (_ROW.match(message) if tool in _HEADERS or " " * 3 in message else None)
        if row and (frozen or tool in _HEADERS or library(row[1]) in WELL_KNOWN):
            if frozen and not tool and len(self._lists) < _MOST_LISTS:
                self._lists[replica] = "pip freeze", names
            if len(names) < _MOST_PACKAGES:
                names.add(library(row[1]))
            if row[2]:
                self._add(row[1], row[2], _Proof.PRINTED)
            return True
        if tool and message.startswith(("--", "-e ", "#", "_")):
            return True
        if self._lists.pop(replica, None) and (tool in _HEADERS or len(names) >= _ROWS_OF_A_FREEZE):
            self.packages.listings[tool] = names
        if "Version" in message and len(self._lists) < _MOST_LISTS:
            for tool, header in _HEADERS.items():
                if header.match(message):
                    self._lists[replica] = tool, set()
        return False

    def _add(self, name: str, version: str, proof: _Proof) -> None:
        name, versions = name if name == DRIVER else library(name), self.packages.versions
        if name not in versions and len(versions) >= _MOST_PACKAGES:
            return
        if proof is _Proof.INSTALLED:
            self.packages.installed.add(name)
        if proof > _Proof.MENTIONED:
            versions[name], self._proofs[name] = (version,), proof
        elif name not in self._proofs and version not in versions.get(name, ()):
            versions[name] = (*versions.get(name, ()), version)[-_MOST_VERSIONS:]
