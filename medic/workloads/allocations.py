"""Reads sizes from the text of an out-of-memory error. A GB is 2^30 bytes, as in the catalogue."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from math import prod

from medic.model.patterns import Regex

_SIZE = (
    r"(?P<number>[0-9][0-9,]{0,30}(?:\.[0-9]{0,20})?(?:e\+[0-9]{1,2})?)"
    r"[ -]?(?:(?P<prefix>[KMGTPE])(?:i?B)?\b|(?:B|bytes?)\b)"
)
_ALLOCATIONS = [
    Regex(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?:allocate|allocating|[cm]alloc|mmap|map) (?:more than |request for )?{_SIZE}",
        rf"memory allocation of {_SIZE}",  # Rust, and so Polars
        rf"alloc[\w ]{{0,50}} of size {_SIZE}",  # R, DuckDB
        rf"requested (?:memory:|amount of GPU memory) \(?{_SIZE}",  # XGBoost, TensorRT
        # Arrow, ONNX Runtime and older XGBoost count bytes without saying so.
        r"(?:alloc[\w ]{0,50} of size|requested memory:) (?P<number>[0-9]{1,24})(?P<prefix>)\b",
    )
]
_TENSOR = Regex(
    r"allocating tensor (?:with shape|of shape) ?\[([0-9]{1,19}(?:, ?[0-9]{1,19}){0,11})\]"
    r"(?: and type (\w+))?"
)
_XLA_USED = Regex(r"Used ([0-9]{1,9}(?:\.[0-9]+)?)([KMGT]) of ([0-9]{1,9}(?:\.[0-9]+)?)G hbm")
_MIN_UNUSED_SHARE = 0.05
_ELEMENT_BYTES = {"bool": 1, "half": 2, "float": 4, "double": 8}


def failed_allocation_gb(lines: Iterable[str]) -> float:
    """Returns the size of the failed allocation in the first line that names one, or 0."""
    for line in lines:
        folded = line.casefold()  # The patterns are slow, and each needs one of these words.
        if not ("alloc" in folded or "map" in folded or "requested" in folded):
            continue
        if tensor := _TENSOR.search(line):
            return prod(map(int, tensor[1].split(","))) * _element_bytes(tensor[2] or "") / 2**30
        for pattern in _ALLOCATIONS:
            if match := pattern.search(line):
                return _gb(match)
    return 0


def tpu_memory(lines: Iterable[str]) -> tuple[float, float] | None:
    """Returns the GB that XLA's compiler says the whole program needs, and the GB of one chip."""
    match = _XLA_USED.search(" ".join(lines))
    if not match or not float(match[3]):
        return None
    return float(match[1]) * 1024.0 ** ("KMGT".index(match[2]) - 2), float(match[3])


@dataclass(frozen=True)
class TorchMemory:
    """The state of a GPU's memory, in GB, when PyTorch failed to allocate."""

    asked: float
    total: float
    free: float
    allocated: float
    stranded: float
    """The memory that PyTorch has reserved, but that no tensor uses."""
    settings: frozenset[str]
    """The allocator settings that this PyTorch version supports, judging by its message."""

    @property
    def usable_gb(self) -> float:
        """The most memory that this process's tensors could have used."""
        return self.allocated + self.stranded + self.free

    @property
    def is_fragmented(self) -> bool:
        """A healthy job has a few percent of the GPU reserved but unused, and would gain little."""
        return self.stranded >= max(self.asked, self.total * _MIN_UNUSED_SHARE)


def torch_memory(lines: Iterable[str]) -> TorchMemory | None:
    """Parses PyTorch's first out-of-memory message, which may be wrapped over several lines."""
    messages = " ".join(" ".join(lines).split()).split("Tried to allocate ")[1:]
    return next(filter(None, map(_torch_memory, messages)), None)


def _torch_memory(message: str) -> TorchMemory | None:
    def figure(wording: str) -> float | None:
        match = re.search(wording.format(_SIZE), message)
        return _gb(match) if match else None

    settings = {"max_split_size_mb"} if "max_split_size_mb" in message else set()
    if total := figure("total capaci?ty of {}"):
        # PyTorch 2.1 added both this wording and expandable segments, although its message does not
        # suggest them.
        settings.add("expandable_segments")
        free, allocated = figure("of which {} is free"), figure("{} is allocated by PyTorch")
        stranded = figure("{} is reserved by PyTorch but unallocated")
    else:
        total, free = figure("{} total capacity"), figure("{} free")
        allocated, reserved = figure("{} already allocated"), figure("{} reserved in total")
        stranded = figure("{} cached") if reserved is None else reserved - (allocated or 0)
    asked = figure("^{}")
    if asked is None or not total or free is None or allocated is None or stranded is None:
        return None
    return TorchMemory(asked, total, free, allocated, stranded, frozenset(settings))


def _gb(size: re.Match[str]) -> float:
    power = " KMGTPE".index((size["prefix"] or " ").upper())
    return float(size["number"].replace(",", "")) * 1024.0 ** (power - 3)


def _element_bytes(dtype: str) -> int:
    bits = re.search(r"(8|16|32|64|128)$", dtype)
    return int(bits[1]) // 8 if bits else _ELEMENT_BYTES.get(dtype, 4)
