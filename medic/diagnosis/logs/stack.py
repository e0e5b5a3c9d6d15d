"""What a traceback's frames show: where the user's code was, and which libraries it had called."""

import re
from functools import lru_cache
from typing import NamedTuple

from medic.diagnosis.logs.frames import PYTHON, RawFrame
from medic.diagnosis.logs.program_clues import clues_in_frame
from medic.diagnosis.logs.signature import Origin
from medic.model.diagnosis import Framework, Stage
from medic.model.program import Clue

_FRAMEWORKS = {
    Framework.TRAINER: re.compile(r"/transformers/trainer(?:_seq2seq)?\.py$|/trl/trainer/"),
    Framework.LIGHTNING: re.compile(r"/(?:lightning/pytorch|pytorch_lightning)/trainer/"),
}
_STAGES = {
    # `_apply` is how PyTorch moves a whole model to a device.
    Stage.LOADING: {
        "_apply",
        "_configure_distributed_model",
        "dispatch_model",
        "from_pretrained",
        "load_checkpoint",
        "load_model",
        "load_state_dict",
        "load_weights",
        "prepare_model",
        "prepare_model_for_kbit_training",
    },
    Stage.EVALUATION: {
        "_evaluation_step",
        "evaluate",
        "evaluation_loop",
        "prediction_step",
        "test_step",
        "validate",
        "validation_step",
    },
}
_TRAINING = frozenset({"backward", "forward", "step", "train_step", "training_step"})
_MAX_FUNCTIONS = 200
_MAX_LIBRARIES = 10
_LOOK_UPS = frozenset({"__getattr__", "__getattribute__"})


class Stack(NamedTuple):
    own_frame: RawFrame | None = None
    """The innermost frame that is not in a library."""
    functions: frozenset[str] = frozenset()
    origin: Origin | None = None
    source: str = ""
    """The code shown for the innermost frame."""
    framework: Framework | None = None
    """The framework whose trainer is among the frames."""
    clues: frozenset[Clue] = frozenset()
    loop_frame: str = ""
    """The innermost of the program's own frames that is not inside its model."""
    loop_source: str = ""
    libraries: tuple[str, ...] = ()
    """The packages of the frames after `own_frame`, each once, with the innermost last."""
    depth: int = 0
    """The number of those frames. A frame that only looks up an attribute counts for neither."""

    @property
    def is_uncaught(self) -> bool:
        """The traceback of a handled exception stops before it reaches the interpreter."""
        return "_run_module_as_main" in self.functions

    def stage(self, phase: Stage | None) -> Stage | None:
        """`phase` is the stage that the log last reported, which may have ended since."""
        for stage, names in _STAGES.items():
            if names & self.functions:
                return stage
        return None if _TRAINING & self.functions else phase


NO_STACK = Stack()


class OpenStack:
    """A `Stack` whose frames are still being read."""

    def __init__(self) -> None:
        self.own_frame: RawFrame | None = None
        self.functions: set[str] = set()
        self.origin: Origin | None = None
        self.framework: Framework | None = None
        self.clues: set[Clue] = set()
        self.source = self.loop_frame = self.loop_source = ""
        self.libraries: tuple[str, ...] = ()
        self.depth = 0

    def add(self, frame: RawFrame, library: str | None) -> None:
        path, line, function = frame
        if library:
            self.clues |= clues_in_frame(path, function)
            if library != PYTHON:
                self._add_library(library, function)
        else:
            self.own_frame, self.origin, self.libraries, self.depth = frame, Origin.PROGRAM, (), 0
            if function != "forward" and Clue.FORWARD_PASS not in self.clues:
                self.loop_frame, self.loop_source = f"{path}, line {line}", ""
        if function and len(self.functions) < _MAX_FUNCTIONS:
            self.functions.add(function)
        self.framework, self.source = _framework_of(path) or self.framework, ""

    def _add_library(self, library: str, function: str | None) -> None:
        # A syntax error's frame names no function. The first module is run, not imported.
        if function is None or (function == "<module>" and function in self.functions):
            self.origin = Origin.IMPORT
        elif self.origin is not Origin.IMPORT:
            self.origin = Origin.LIBRARY
        if function not in _LOOK_UPS:  # There, the caller chose the name that is missing.
            others = [each for each in self.libraries[-_MAX_LIBRARIES:] if each != library]
            self.libraries, self.depth = (*others, library), self.depth + 1

    def closed(self) -> Stack:
        return Stack(
            self.own_frame,
            frozenset(self.functions),
            self.origin,
            self.source,
            self.framework,
            frozenset(self.clues),
            self.loop_frame,
            self.loop_source,
            self.libraries,
            self.depth,
        )


@lru_cache(maxsize=1024)
def _framework_of(path: str) -> Framework | None:
    return next((each for each, file in _FRAMEWORKS.items() if file.search(path)), None)
