"""readings.csv: one line per exposure, each with its own checksum."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from spc.core.rig import Readings
from spc.errors import RecordingError

_PIECE = 4 << 20


class Rewritten(RecordingError):
    """The file has been changed throughout, as no crash or bad disk would."""


def header(channels: int) -> bytes:
    names = ["value"] if channels == 1 else [f"value{channel}" for channel in range(channels)]
    return ",".join(["index", *names, "flags", "crc32"]).encode() + b"\n"


def encode(readings: Readings, start: int) -> bytes:
    from pydantic_core import to_json  # The same shortest digits as repr, in half the time.

    indices = range(start, start + len(readings))
    rows = zip(indices, *readings.values.T.tolist(), readings.flags.tolist(), strict=True)
    lines = to_json(list(rows))[2:-2].split(b"],[")
    checked = zip(lines, map(zlib.crc32, lines), strict=True)
    return b"%b,%d\n" * len(lines) % tuple(chain.from_iterable(checked))


def _is_whole(line: bytes) -> bool:
    body, _, checksum = line.rpartition(b",")
    return line.endswith(b"\n") and checksum.rstrip() == b"%d" % zlib.crc32(body) and bool(body)


def decode(file: BinaryIO, channels: int, finished: bool = False) -> Readings:
    """Read the lines before a torn tail. A bad line with a good one after it is damage.

    The text is several times the size of its numbers, so it is never held whole.
    """
    ends = sum(piece.count(b"\n") for piece in iter(partial(file.read, _PIECE), b""))
    size = file.tell()  # A capture may be adding to the file.
    room = min(ends, size // (2 * channels))
    values, flags, count = np.empty((room, channels)), np.empty(room), 0
    file.seek(0)
    is_wide = file.read(2) == b"\xff\xfe"
    tail = _Tail()
    for lines in _lines(file, size, finished):
        whole = list(map(_is_whole, lines))
        usable = 0 if tail.lines else [*whole, False].index(False)
        tail.add(lines[usable:], whole[usable:])
        if usable:
            table = _table(lines[:usable], channels, count)
            values[count : count + usable], flags[count : count + usable] = table[:, 1:-2], table[:, -2]
            count += usable
    if tail.bad > max((count + tail.lines) // 10, 1) and (is_wide or not tail.has_zeros):
        raise Rewritten(f"line {count + 2} does not match its checksum, nor do {tail.bad - 1:,} more")
    # A write that is cut short leaves no line end after its last fragment; an altered line has one.
    if tail.bad < tail.lines or (tail.lines > 1 and not tail.has_zeros):
        raise RecordingError(f"line {count + 2} does not match its checksum")
    return Readings.of(values[:count], flags[:count]) if count else Readings.join([], channels)


@dataclass
class _Tail:
    """The `lines` from the first bad one on. A power cut may leave zeros among them."""

    lines: int = 0
    bad: int = 0
    has_zeros: bool = False

    def add(self, lines: list[bytes], whole: list[bool]) -> None:
        self.lines += len(lines)
        self.bad += whole.count(False)
        self.has_zeros |= any(b"\0" in line for line in lines)


def _lines(file: BinaryIO, size: int, finished: bool) -> Iterator[list[bytes]]:
    """Those after the header in the first `size` bytes, some at a time."""
    file.seek(0)
    while (start := file.tell()) < size and (piece := (file.read(_PIECE) + file.readline())[: size - start]):
        # An editor may drop the last line end. In a finished file, that is no sign of a torn line.
        if finished and file.tell() >= size and not (piece[-2:-1].isdigit() and piece.endswith(b"\n")):
            piece = piece.rstrip() + b"\n"
        yield piece.splitlines(keepends=True)[0 if start else 1 :]


def _table(lines: list[bytes], channels: int, first: int) -> NDArray[np.float64]:
    table = np.loadtxt(lines, delimiter=",", ndmin=2, comments=None)
    if table.shape[1] != channels + 3:
        raise RecordingError(f"it has {table.shape[1] - 3} channels where the manifest says {channels}")
    if (misplaced := table[:, 0] != first + np.arange(len(table))).any():
        raise RecordingError(f"a line is missing or doubled at line {first + misplaced.argmax() + 2}")
    return table


def length(file: BinaryIO, exposures: int) -> int:
    """How many bytes the header and the first `exposures` lines take."""
    return sum(map(len, islice(file, exposures + 1)))
