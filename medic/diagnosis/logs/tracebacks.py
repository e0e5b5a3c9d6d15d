"""Follows one process's Python tracebacks, a line at a time."""

from enum import Enum, auto
from typing import NamedTuple

from medic.diagnosis.logs.excerpts import CHARS_KEPT
from medic.diagnosis.logs.frames import (
    FRAME_LANDMARK,
    OWN_PACKAGES,
    RUN_AS_MODULES,
    FrameReader,
    RawFrame,
    library_of,
    marked_line,
)
from medic.diagnosis.logs.lines import SplitLine
from medic.diagnosis.logs.stack import OpenStack
from medic.model.patterns import Regex

_HEADER = Regex(r"Traceback \(most recent call last\)[:\s─╮]*+$")
_LINK = Regex(r"During handling of the above exception|The above exception was the direct")
_DUMP = Regex(r"(Current thread|Stack|Thread) .{0,100}\(most recent call first\):$")
_STARTS_ITS_OWN_PYTHON = Regex(r"/multiprocessing/(?:spawn|forkserver)|\bpip-")
_LISTING = Regex(
    r"[│╭╰]|-*> ?\d++ |\d++ (?=raise |except |assert )|\d++ {2}|[~^]++$|raise |except |assert "
)
_EXCEPTION = Regex(
    r"(?:\w++\.)*+\w*(?:Error|Exception|Interrupt)(?:\(\w*+\))?(?::|$| \(see above)"
    r"|(?:\w++\.){1,4}(?:exceptions?|errors?)\.[A-Z]\w*+:"
    # Java's loggers have dotted names too, so other classes are recognised by words in their names.
    r"|(?:\w++\.)++(?:error|(?:Invalid|Bad|Unsupported)\w*+|\w*(?:Failed|Failure|NotFound|Timeout)):"
    r"|StopIteration$"
)
_ANY_CLASS = Regex(r"(?:(?:\w++\.)++_?[A-Z]|[A-Z][a-z]++[A-Z])\w*+(?::|$)")
_LABELLED_EXCEPTION = Regex(r"\s(?:\w++\.)*+\w+(?:Error|Exception)(?:: |$)")
_LABEL_ROOM = 300

TRACEBACK_LANDMARKS = (
    FRAME_LANDMARK,
    r"Traceback \(|above exception|^assert |most recent call first",
    r"(?-i)^\S*(Error|Exception|Interrupt|StopIteration)",
    r"(?-i)^\S*\.(exception|error|Invalid|Bad|Unsupported|\S*(Failed|Failure|NotFound|Timeout))",
)
"""RE2 patterns. Outside a traceback, a line that matches none is `TracebackPart.OTHER`."""


class TracebackPart(Enum):
    OTHER = auto()
    """The line is not part of a traceback."""
    HEADER = auto()
    BODY = auto()
    """A frame or its source code, which may mention an error that did not happen."""
    EXCEPTION = auto()
    LINK = auto()
    """A line that says that the exception above led to the one below."""


class _Looks(NamedTuple):
    """What a message may be, whatever the lines before it were."""

    is_header: bool
    thread: str
    is_exception: bool
    starts_with_class: bool
    has_labelled_exception: bool
    """Loggers use too many kinds of label for all of them to be known and removed."""
    is_link: bool
    is_listing: bool


def _looks(message: str) -> _Looks:
    thread = _DUMP.match(message)
    return _Looks(
        is_header="Traceback" in message and bool(_HEADER.search(message)),
        thread=thread[1] if thread else "",
        is_exception=bool(_EXCEPTION.match(message)),
        starts_with_class=bool(_ANY_CLASS.match(message)),
        has_labelled_exception=bool(_LABELLED_EXCEPTION.search(message, 0, _LABEL_ROOM)),
        is_link="above exception" in message and bool(_LINK.search(message)),
        is_listing=bool(_LISTING.match(message)),
    )


class Traceback:
    def __init__(self) -> None:
        self.stack = OpenStack()
        """The frames so far, or those of the exception that was just read."""
        self.is_open = False
        self._frames = FrameReader()
        self._frame_indent: int | None = None
        """The indent of the previous line if that line was a frame, and otherwise None."""
        self._last_path = ""
        self._is_loop_frame = False
        self._own_packages = OWN_PACKAGES
        self._thread = ""
        """The heading of a thread in `faulthandler`'s dump, which has the innermost frame first."""

    def read(self, line: SplitLine) -> TracebackPart:
        indent, self._frame_indent = self._frame_indent, None
        if frame := self._frames.read(line):
            self._frame_indent = line.indent
            self._enter(frame)
            return TracebackPart.BODY
        looks = line.template[_looks]
        if looks.is_header:
            self.stack, self.is_open, self._thread = OpenStack(), True, ""
            return TracebackPart.HEADER
        if looks.thread:
            self._enter_thread(looks.thread)
            return TracebackPart.BODY
        is_source = indent is not None and line.indent >= indent
        may_end = looks.starts_with_class or (looks.has_labelled_exception and not is_source)
        if looks.is_exception or (may_end and self.is_open and not looks.is_listing):
            if not self.is_open or self._thread:
                self.stack = OpenStack()
            self.is_open, self._thread = False, ""
            return TracebackPart.EXCEPTION
        if looks.is_link:
            return TracebackPart.LINK
        own, message = self.stack.own_frame, line.message
        if self.is_open and own and own.line is None and own.path == self._last_path:
            self.stack.own_frame = own._replace(line=marked_line(line))
        if is_source or message.startswith("assert "):
            if not self.is_open:
                self.stack, self.is_open = OpenStack(), True
            self.stack.source = message[:_LABEL_ROOM]
            if is_source and self._is_loop_frame:
                self.stack.loop_source = message[:CHARS_KEPT]
            return TracebackPart.BODY
        return TracebackPart.BODY if self.is_open and looks.is_listing else TracebackPart.OTHER

    def _enter_thread(self, kind: str) -> None:
        """The thread that crashed is called current. Failing that, the main thread is the last."""
        has_crashed = self.stack.own_frame and self._thread not in ("", "Thread")
        if not has_crashed:
            self.stack, self._thread = OpenStack(), kind
        self.is_open = True

    def _enter(self, frame: RawFrame) -> None:
        stack = self.stack if self.is_open else OpenStack()
        if self._thread and stack.own_frame:
            return
        if self._last_path == "<string>" and _STARTS_ITS_OWN_PYTHON.search(frame.path):
            stack = OpenStack()
        library = self._library_of(frame.path, stack)
        libraries, loop_frame = stack.libraries, stack.loop_frame
        stack.add(frame, library)
        if self._thread and not library:
            stack.libraries = libraries[::-1]
        self._is_loop_frame = stack.loop_frame != loop_frame
        self.stack, self.is_open, self._last_path = stack, True, frame.path

    def _library_of(self, path: str, stack: OpenStack) -> str | None:
        # `python -c` runs its program under this name, and so does `exec` in a library.
        if path in ("<string>", "<stdin>"):
            is_first = not (stack.functions or self._thread)
            if is_first or (stack.own_frame and stack.own_frame.path == path):
                return None
        library = library_of(path)
        if "runpy" in self._last_path and "-packages" in path and library not in RUN_AS_MODULES:
            self._own_packages = OWN_PACKAGES | {library or ""}
        return None if library in self._own_packages else library
