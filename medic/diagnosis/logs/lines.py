"""Splits log entries into single lines, and separates each message from the labels before it."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from medic.model.evidence import LogLine
from medic.model.patterns import regex
from medic.model.templates import LONGEST_KEPT, Template, template_of

SERVICE = "service"

_BREAK = regex(r"[\r\n\x08\x00]+")
_COLOUR = regex(r"(?:\x1b|#033)\[[0-?]*+[ -/]*+[@-~]")
_PASTED_COLOUR = regex(r"\[\d\d?(?:;\d{1,3}){0,4}m(?![:\]])")
"""Matches a colour code that has lost its escape character."""
_AFTER_BAR = regex(r"((?:it/s|s/it)(?:, [^\n]{1,200}?)?\])(?=[\w\[/(])")
"""A progress bar ends with no line break, so the next message follows on the same line."""
_FLAT_FRAME = regex(r' ?(File "[^"\n]{1,500}", line \d{1,9}(?:, in \S{1,200})?)')
_FLAT_END = regex(r" (?=(?:\w{1,50}\.){0,8}\w{1,80}(?:Error|Exception): |The replica )")
_LABELS = regex(
    r"""(?:[\s:|,+>␛\ufffd-]*+(?:
          \[(?!Errno|CUDA\]|Fatal\]|exit)[^\[\]]{0,120}+\](?:<std(?:out|err)>)?   # [rank0]
        | \([^()]{0,80}?(?:pid=|Worker|EngineCore|raylet)[^()]{0,80}+\)      # Ray, vLLM
        | \d{2,4}[-/]\d\d(?:[-/]\d{2,4})?[T\s]\d\d:\d\d[\d:.,]*+(?:Z|\s?[+-]\d\d:?\d\d|\sUTC)?
          (?:\sstd(?:out|err)\s[FP]\b                                        # Kubernetes
          | (?:[\s|-]++[a-z_][\w./:-]*+){1,2}(?=[\s|-]++(?:DEBUG|INFO|WARN|ERROR|CRITICAL)))?
        | \d\d/\d\d/\d\d\s\d\d:\d\d:\d\d                                     # Spark
        | (?:time=\S++\s)?level=\w++(?:\s(?!msg=)\w++=\S++){0,3}+\smsg="?    # Go
        | \{"(?:time|ts|asctime|level|severity)[^{}]{0,200}?"(?:message|msg)":\s?"
        | (?:\{"log"|"textPayload"):\s?"
        | [A-Z][a-z]{2}\s++\d\d?\s\d\d:\d\d:\d\d\s\S++\s[^\s:]++:            # syslog
        | \d\d:\d\d:\d\d[\d.,]*+
        | [A-Z][a-z]{2}\s\d\d?,\s\d{4},\s[\d:]{7,8}\s[AP]M                 # Colab
        | [IWEF](?:\d{4}\s[\d:.]++\s++\d++)?\s[\w./-]{1,200}+:\d++\]         # glog
        | [\w.]{1,80}+:\d++\]
        | (?:[\w.]{1,80}+\s-\s)?(?:DEBUG|INFO|WARN(?:ING)?|ERROR|CRITICAL)\b(?::[\w.]++(?=:))?
          (?:[\s|-]++(?=[a-z]*+[_.:])[a-z_][\w.:<>]*+(?=\s--?\s))?           # and a logger's name
        | W-\d{4}-\S++\s(?:MODEL_LOG|[\w.]++(?=\s-))                         # TorchServe
        | (?:workerpool\d-\d++|[a-z]++-replica-\d++)(?=[\s:])|service(?=\t|\s\s)
        | (?:\d{1,4}|[\w-]{1,60}-\d{1,4}|\d++(?:\.\d++){3}):(?=\s|$)             # srun, pdsh
        | Step\s\#\d++(?:\s-\s"[^"]{1,80}+")?(?=:)|\#\d++\s\d++\.\d++(?=\s)  # Cloud Build, Docker
        | [a-z][\w-]{0,60}[_-]\d(?=\s++\|)                                   # Docker Compose
        | \{[\w.]{1,80}+:\d++\}                                              # Airflow
        | =++>|[❌✘✗⠀-⣿]
        | Caused\sby(?=:)|Exception\sin\sthread\s"[^"]{1,80}+"                # JVM
    )){0,8}+[\s:|>␛\ufffd]*+(?:-\s++)?""",
    re.VERBOSE,
)
_BEFORE_EXCEPTION = regex(
    r"""(?!\d++\s)                                                           # not a listing
    (?:(?!\S{0,80}?(?i:error|exception|warning|skip|ignor|retr[yi]))
       (?:E|[A-Z]{3,8}|(?=\S{0,80}?[\d:])\S{1,160}+|[^\w\s│]{1,4})\s++
    ){0,6}?[`*"]{0,3}(?=(?:\w++\.)*+[A-Z]\w*(?:Error|Exception):[\s*])""",
    re.VERBOSE,
)
"""Labels of any other kind, and the marks of a quotation. Ordinary words are not labels."""
_IN_BRACKETS = regex(r"\[[^\[\]]{0,120}? [a-z]{2,20} [^\[\]]{1,120}+\]\s*+$")
"""A message that is all in brackets is not a label."""
_WARNING_LABEL = regex(r"\bWARN(?:ING)?\b|(?:^|[\s:\[])W(?:\d{4}| )|level\W{1,4}warn")
_WARNING = regex(r"(?:\S++ )?\w*Warning: |(?i:warn(?:ing)?\b)")
_OPEN_WARNING = regex(r"\S++ \w*Warning:")
OPEN_WARNING_LANDMARK = r"Warning:(.*:)?$"
"""An RE2 pattern that matches every message for which `opens_warning` is true."""
_MAY_BE_ERROR = regex(r"ERROR|CRITICAL|FATAL|E[\d ]|F[\d ]|level")
_ERROR_LABEL = regex(
    r"\b(?:ERROR|CRITICAL|FATAL)\b|(?:^|[\s:\[])(?<!std(?:out|err) )[EF](?:\d{4}| )"
    r"|level\W{1,4}(?:error|fatal)"
)
_RUNTIME, _GRPC = regex(r"\bE (?:\S*/)?(?:tensorflow|xla|tsl)/"), regex(r"\bE0000 ")
"""TensorFlow, XLA and gRPC log many harmless errors, and raise the errors that matter."""
_SEVERITY = regex(r".*(?:workerpool\d-\d|-replica-\d|\bservice\s)")
"""The labels before a replica's name come from Cloud Logging, not from the program."""
_REPLICA = regex(r"workerpool\d{1,2}-\d{1,5}")
_RANK = regex(r"\[(?:rank|default|\d,) ?\d{1,5}\]|pid=\d{1,8}")
_TASK = regex(r" *\d{1,4}: ")


class _Layout(NamedTuple):
    """Where a line and its parts are, in every entry of one template."""

    line: slice
    message: slice
    rank: slice | None
    replica: slice | None
    message_template: Template
    labels_template: Template


@dataclass(slots=True)
class SplitLine:
    text: str
    message: str
    replica: str | None
    """The replica that logged the line. It is None for Vertex, or if the log does not say."""
    rank: str | None
    """The process within the replica that logged the line, if a label names it."""
    template: Template
    """The template of the message."""
    labels_template: Template

    @property
    def labels(self) -> str:
        """The prefix that loggers and launchers add, such as the time, the level and the rank."""
        return self.text[: len(self.labels_template.text)]

    @property
    def indent(self) -> int:
        return self.labels_template[_indent]

    @property
    def is_warning(self) -> bool:
        """An entry's severity is not used, because it only shows that the line went to stderr."""
        is_warning = self.labels_template[_labels_a_warning] or self.template[_starts_as_warning]
        # TensorFlow logs the details of a fatal error in this way.
        return is_warning and "OP_REQUIRES failed" not in self.message

    @property
    def opens_warning(self) -> bool:
        """Whether the line starts a Python warning whose text is on the next line."""
        return self.template[_opens_warning]

    @property
    def is_error(self) -> bool:
        """Whether the program's own logger labels the line as an error."""
        # A template does not tell gRPC's `E0000` from the date in `E0105`.
        return self.labels_template[_labels_an_error] and not (
            "E0000 " in self.text and _GRPC.search(self.labels)
        )


def split(entry: LogLine) -> list[SplitLine]:
    text, replica = entry.text, entry.replica
    if len(text) <= LONGEST_KEPT and (layouts := template_of(text)[_layouts]):
        return _laid_out(text, layouts, replica)
    cleaned = filter(None, _lines(text))
    return [line for e in cleaned for line in _laid_out(e, template_of(e)[_layout], replica)]


def _laid_out(text: str, layouts: list[_Layout], replica: str | None) -> list[SplitLine]:
    lines = []
    for line, message, rank, named, template, labels in layouts:
        writer = text[named] if named and not replica else None if replica == SERVICE else replica
        process = text[rank] if rank else None
        lines.append(SplitLine(text[line], text[message], writer, process, template, labels))
    return lines


def _layouts(entry: str) -> list[_Layout]:
    """Returns nothing if the entry's lines must also be cleaned, for example of colours."""
    lines = _lines(entry)
    is_clean = lines == [entry] or "".join(lines) == _BREAK.sub("", entry)
    if not is_clean or "#000" in entry:  # That may be the template of a colour's `#033`.
        return []
    layouts, end = [], 0
    for line in filter(None, lines):
        start = entry.index(line, end)
        layouts += _layout(line, start)
        end = start + len(line)
    return layouts


def _layout(line: str, at: int = 0) -> list[_Layout]:
    """`at` is where the line starts in its entry. A line with no message has no layout."""
    found = _LABELS.match(line)
    start = found.end() if found else 0
    is_raised = "Error:" in line or "Exception:" in line
    if is_raised and (more := _BEFORE_EXCEPTION.match(line, start)):
        start = more.end()
    if start == len(line) and (sentence := _IN_BRACKETS.search(line)):
        start = sentence.start()
    if not (message := line[start:].rstrip()):
        return []
    labels = template_of(line[:start])
    rank, replica = labels[_rank_and_replica]
    return [
        _Layout(
            slice(at, at + len(line)),
            slice(at + start, at + start + len(message)),
            slice(at + rank.start(), at + rank.end()) if rank else None,
            slice(at + replica.start(), at + replica.end()) if replica else None,
            Template(message),
            labels,
        )
    ]


def _rank_and_replica(labels: str) -> tuple[re.Match[str] | None, re.Match[str] | None]:
    # Ray relays a launcher's ranks, so the innermost label identifies the process.
    *_, rank = _TASK.match(labels), *_RANK.finditer(labels)
    return rank, _REPLICA.search(labels)


def _indent(labels: str) -> int:
    return len(labels) - len(labels.rstrip())


def _labels_a_warning(labels: str) -> bool:
    # TorchServe relays all of a worker's stderr as warnings.
    return bool(_WARNING_LABEL.search(labels)) and "-stderr" not in labels


def _starts_as_warning(message: str) -> bool:
    return bool(_WARNING.match(message))


def _opens_warning(message: str) -> bool:
    return message.endswith(":") and bool(_OPEN_WARNING.match(message))


def _labels_an_error(labels: str) -> bool:
    if not _MAY_BE_ERROR.search(labels) or _RUNTIME.search(labels):
        return False
    severity = _SEVERITY.match(labels)
    return bool(_ERROR_LABEL.search(labels, severity.end() if severity else 0))


def _lines(text: str) -> list[str]:
    """Splits text into lines. Cheap substring tests let most lines skip the slow patterns."""
    if "[" in text:
        is_coloured = "\x1b" in text or "#033" in text
        text = _PASTED_COLOUR.sub("", _COLOUR.sub("", text) if is_coloured else text)
        if "]" in text[:-1] and ("it/s" in text or "s/it" in text):
            text = _AFTER_BAR.sub("\\1\n", text)
    text = text.replace("\N{NO-BREAK SPACE}", " ")
    if "File \N{LEFT DOUBLE QUOTATION MARK}" in text:  # Forums and mail programs change quotes.
        text = re.sub("[\u201c\u201d]", '"', text)
    if "File " not in text:
        is_broken = "\n" in text or "\r" in text or "\x08" in text or "\x00" in text
        return _BREAK.split(text) if is_broken else [text]
    if "\\n  File " in text:  # A traceback that was quoted inside another message.
        text = text.replace("\\n", "\n").replace('\\"', '"')
    return [part for line in _BREAK.split(text) for part in _unflattened(line)]


def _unflattened(line: str) -> list[str]:
    """Restores the line breaks of a traceback in which they became spaces, as in a job's error."""
    frame = _FLAT_FRAME.search(line)
    if not frame:
        return [line]
    # Vertex truncates a long error, often before its exception.
    if not (_FLAT_END.search(line, frame.end()) or "Traceback (" in line[: frame.start()]):
        return [line]
    frames = _FLAT_FRAME.sub("\n  \\1\n    ", line[frame.start() :])
    return (line[: frame.start()] + _FLAT_END.sub("\n", frames)).split("\n")
