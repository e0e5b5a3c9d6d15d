"""Splits log entries into single lines, and separates each message from the labels before it."""

import re
from dataclasses import dataclass

from medic.diagnosis.logs.cleaning import cleaned_lines, is_one_clean_line
from medic.model.evidence import LogLine
from medic.model.patterns import Regex
from medic.model.templates import LONGEST_KEPT, Template, template_of

SERVICE = "service"

_NO_LABELS = Template("")

_LABELS = Regex(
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
        | (?:\d{1,4}|(?=[\w-]++:)[\w-]{1,60}-\d{1,4}|\d++(?:\.\d++){3}):(?=\s|$)  # srun, pdsh
        | Step\s\#\d++(?:\s-\s"[^"]{1,80}+")?(?=:)|\#\d++\s\d++\.\d++(?=\s)  # Cloud Build, Docker
        | [a-z](?=[\w-]++\s++\|)[\w-]{0,60}[_-]\d(?=\s++\|)                  # Docker Compose
        | \{[\w.]{1,80}+:\d++\}                                              # Airflow
        | =++>|[❌✘✗⠀-⣿]
        | Caused\sby(?=:)|Exception\sin\sthread\s"[^"]{1,80}+"                # JVM
    )){0,8}+[\s:|>␛\ufffd]*+(?:-\s++)?""",
    re.VERBOSE,
)
_BEFORE_EXCEPTION = Regex(
    r"""(?!\d++\s)                                                           # not a listing
    (?:(?!\S{0,80}?(?i:error|exception|warning|skip|ignor|retr[yi]))
       (?:E|[A-Z]{3,8}|(?=\S{0,80}?[\d:])\S{1,160}+|[^\w\s│]{1,4})\s++
    ){0,6}?[`*"]{0,3}(?=(?:\w++\.)*+[A-Z]\w*(?:Error|Exception):[\s*])""",
    re.VERBOSE,
)
"""Labels of any other kind, and the marks of a quotation. Ordinary words are not labels."""
_IN_BRACKETS = Regex(r"\[[^\[\]]{0,120}? [a-z]{2,20} [^\[\]]{1,120}+\]\s*+$")
"""A message that is all in brackets is not a label."""
_WARNING_LABEL = Regex(r"\bWARN(?:ING)?\b|(?:^|[\s:\[])W(?:\d{4}| )|level\W{1,4}warn")
_WARNING = Regex(r"(?:\S++ )?\w*Warning: |(?i:warn(?:ing)?\b)")
_OPEN_WARNING = Regex(r"\S++ \w*Warning:")
OPEN_WARNING_LANDMARK = r"Warning:(.*:)?$"
"""An RE2 pattern that matches every message for which `opens_warning` is true."""
_MAY_BE_ERROR = Regex(r"ERROR|CRITICAL|FATAL|E[\d ]|F[\d ]|level")
_ERROR_LABEL = Regex(
    r"\b(?:ERROR|CRITICAL|FATAL)\b|(?:^|[\s:\[])(?<!std(?:out|err) )[EF](?:\d{4}| )"
    r"|level\W{1,4}(?:error|fatal)"
)
_RUNTIME, _GRPC = Regex(r"\bE (?:\S*/)?(?:tensorflow|xla|tsl)/"), Regex(r"\bE0000 ")
"""TensorFlow, XLA and gRPC log many harmless errors, and raise the errors that matter."""
_SEVERITY = Regex(r".*(?:workerpool\d-\d|-replica-\d|\bservice\s)")
"""The labels before a replica's name come from Cloud Logging, not from the program."""
_REPLICA = Regex(r"workerpool\d{1,2}-\d{1,5}")
_RANK = Regex(r"\[(?:rank|default|\d,) ?\d{1,5}\]|pid=\d{1,8}")
_TASK = Regex(r" *\d{1,4}: ")


_Layout = tuple[slice, slice | None, slice | None, Template, Template]
"""Where the message, the rank and the replica are in every line of one template, and then the
templates of the message and the labels. A named tuple would be slower to unpack for each line."""


@dataclass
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
    whole, replica, lines = entry.text.strip("\r\n"), entry.replica, []
    layout = template_of(whole)[_layout_if_clean] if len(whole) <= LONGEST_KEPT else None
    for text in (whole,) if layout else filter(None, cleaned_lines(whole)):
        if found := layout or template_of(text)[_layout]:
            message, rank, named, template, labels = found
            name = text[named] if named and not replica else None if replica == SERVICE else replica
            process = text[rank] if rank else None
            lines.append(SplitLine(text, text[message], name, process, template, labels))
    return lines


def _layout_if_clean(entry: str) -> _Layout | None:
    return _layout(entry) if is_one_clean_line(entry) else None


def _layout(line: str) -> _Layout | None:
    """A line with no message has no layout."""
    found = _LABELS.match(line)
    start = found.end() if found else 0
    is_raised = "Error:" in line or "Exception:" in line
    if is_raised and (more := _BEFORE_EXCEPTION.match(line, start)):
        start = more.end()
    if start == len(line) and (sentence := _IN_BRACKETS.search(line)):
        start = sentence.start()
    if not (message := line[start:].rstrip()):
        return None
    labels = template_of(line[:start]) if start else _NO_LABELS
    rank, replica = labels[_rank_and_replica]
    return slice(start, start + len(message)), rank, replica, Template(message), labels


def _rank_and_replica(labels: str) -> list[slice | None]:
    # Ray relays a launcher's ranks, so the innermost label identifies the process.
    *_, rank = _TASK.match(labels), *_RANK.finditer(labels)
    return [slice(*each.span()) if each else None for each in (rank, _REPLICA.search(labels))]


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
