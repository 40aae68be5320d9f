"""The bodies of requests, and the records that answer them."""

from dataclasses import dataclass
from enum import IntEnum
from struct import Struct
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import NDArray

from drivers.link.messages import Identity
from spc._support.limits import Shape
from spc.core.patterns import Bits, Boxes, HadamardRows, Patterns
from spc.core.patterns.placed import Placed, placed
from spc.core.rig import Batch
from spc.errors import InputError, RigError
from spc.operators import hadamard


class Operation(IntEnum):
    IDLE = 0x00
    PIXELS = 0x01
    BOXES = 0x02
    BITS = 0x03
    HADAMARD = 0x04
    READ = 0x10
    ARM = 0x11
    STAGE = 0x20


VIEWS = ("scene", "white", "target", "blocked", "edge")
"""What a simulated rig can be asked to look at."""


TALLY = np.dtype([("sum", "<u4"), ("samples", "<u2"), ("flags", "u1")])
"""A detector's record."""

_HEADER = Struct("<BBQI")
_PARAMETERS = {
    Operation.PIXELS: Struct(""),
    Operation.BOXES: Struct(""),
    Operation.BITS: Struct("<II"),
    Operation.HADAMARD: Struct("<BQ"),
}
_LAYOUTS = get_args(hadamard.Layout)


def reading_record(channels: int) -> np.dtype[Any]:
    """A rig's record."""
    return np.dtype([("values", "<f8", (channels,)), ("flags", "u1")])


@dataclass(frozen=True)
class Header:
    """How a request to show patterns begins. One item of `stride` bytes follows for each pattern."""

    operation: Operation
    per_pattern: int
    start: int
    count: int
    parameters: tuple[int, ...]

    @property
    def size(self) -> int:
        return _HEADER.size + _PARAMETERS[self.operation].size

    @property
    def exposures(self) -> int:
        return self.count * self.per_pattern

    @property
    def stride(self) -> int:
        if self.operation == Operation.BITS:
            return 4 + -(-self.parameters[0] * self.parameters[1] // 8)
        return 16 if self.operation == Operation.BOXES else 4

    def pack(self) -> bytes:
        common = _HEADER.pack(self.operation, self.per_pattern, self.start, self.count)
        return common + _PARAMETERS[self.operation].pack(*self.parameters)

    @classmethod
    def unpack(cls, body: bytes, shape: Shape) -> Self:
        layout = _PARAMETERS.get(body[0])  # type: ignore[call-overload]
        if layout is None:
            raise RigError(f"This device shows patterns, and has no operation {body[0]}.")
        _require(len(body) >= _HEADER.size + layout.size, "a cut header")
        operation, per_pattern, start, count = _HEADER.unpack_from(body)
        parameters = layout.unpack_from(body, _HEADER.size)
        _require(per_pattern in (1, 2), f"{per_pattern} exposures to a pattern")
        if operation == Operation.BITS:
            _require(0 < parameters[0] <= shape[0] and 0 < parameters[1] <= shape[1], "an impossible region")
        if operation == Operation.HADAMARD:
            _require(parameters[0] < len(_LAYOUTS), "an unknown Hadamard layout")
        return cls(Operation(operation), per_pattern, start, count, parameters)

    def patterns(self, items: bytes, shape: Shape) -> Patterns:
        table = np.frombuffer(items, np.uint8).reshape(-1, self.stride)
        coding: Any = "pair" if self.per_pattern == 2 else "mask"
        if self.operation == Operation.BOXES:
            return Boxes(shape, _inside(shape, table.view("<u4").astype(np.int64)), coding=coding)
        index = table[:, :4].copy().view("<u4")[:, 0]
        if self.operation == Operation.HADAMARD:
            rows = HadamardRows(shape, _LAYOUTS[self.parameters[0]], self.parameters[1], index, coding=coding)
            _require(index.max() < rows.basis.size, "a row past the end of the Hadamard matrix")
            return rows
        height, width = self.parameters or (1, 1)
        corners = np.divmod(index.astype(np.int64), shape[1])
        boxes = _inside(shape, np.column_stack(np.broadcast_arrays(*corners, height, width)))
        if self.operation == Operation.PIXELS:
            return Boxes(shape, boxes, coding=coding)
        return Bits(shape, (height, width), boxes[:, :2].copy(), table[:, 4:].copy(), coding=coding)


def _require(condition: Any, otherwise: str) -> None:
    if not condition:
        raise RigError(f"The request has {otherwise}.")


def _inside(shape: Shape, boxes: NDArray[np.int64]) -> NDArray[np.int32]:
    _require((boxes[:, :2] + boxes[:, 2:] <= shape).all(), "a pattern outside the frame")
    return boxes.astype(np.int32)


@dataclass(frozen=True)
class Request:
    """A body to send, and the records that it will bring."""

    body: bytes
    readings: int = 0
    record: np.dtype[Any] = TALLY
    header: Header | None = None

    def admissible(self, answered: int, device: Identity) -> int:
        """How much of the body the device has room for, once the host holds `answered` readings."""
        if (header := self.header) is None:
            return len(self.body)
        room = min(device.request_buffer // header.stride, device.reading_buffer // header.per_pattern)
        if not room:
            raise RigError(f"The buffers of {device.info.name} are too small for even one of these patterns.")
        return min(header.size + header.stride * (answered // header.per_pattern + room), len(self.body))


def idle(padding: int = 0) -> Request:
    """Ends the request before it. Padded, it measures the line."""
    return Request(bytes(1 + padding))


def stage(view: str) -> Request:
    return Request(bytes([Operation.STAGE, VIEWS.index(view)]))


def detect(operation: Operation, argument: int, readings: int) -> Request:
    return Request(bytes([operation]) + argument.to_bytes(4, "little"), readings)


def show(batch: Batch, channels: int) -> Request:
    patterns = batch.patterns
    if isinstance(patterns, Placed):
        patterns = placed(Bits.showing(patterns.inner), patterns.shape, patterns.corner)
    if patterns.kind not in (Boxes.kind, Bits.kind, HadamardRows.kind):  # The protocol knows no others.
        patterns = Bits.showing(patterns)
    operation, parameters, items = _items(patterns)
    header = Header(operation, patterns.per_pattern, batch.start, len(patterns), parameters)
    return Request(header.pack() + items.tobytes(), patterns.exposures, reading_record(channels), header)


def _items(patterns: Patterns) -> tuple[Operation, tuple[int, ...], NDArray[Any]]:
    def index(corners: NDArray[np.int32]) -> NDArray[np.uint32]:
        if (corners < 0).any() or (corners >= patterns.shape).any():
            raise InputError("A pattern lies outside the frame.")
        return (corners[:, :1] * patterns.shape[1] + corners[:, 1:]).astype("<u4")

    match patterns:
        case Boxes(coding="mask" | "pair") if (patterns.boxes[:, 2:] == 1).all():
            return Operation.PIXELS, (), index(patterns.boxes[:, :2])
        case Boxes(coding="mask" | "pair"):
            return Operation.BOXES, (), patterns.boxes.astype("<u4")
        case Bits(coding="mask" | "pair"):
            return (
                Operation.BITS,
                patterns.size,
                np.hstack([index(patterns.origins).view("u1"), patterns.bits]),
            )
        case HadamardRows(coding="mask" | "pair"):
            parameters = _LAYOUTS.index(patterns.layout), patterns.seed
            return Operation.HADAMARD, parameters, patterns.rows.astype("<u4")
    raise InputError("Patterns with signed or grey weights cannot be shown on 0/1 mirrors.")
