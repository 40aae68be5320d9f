"""readings.csv: one line per exposure, each with its own checksum."""

import zlib
from itertools import chain

import numpy as np

from spc.core.rig import Readings
from spc.errors import RecordingError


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


def decode(content: bytes, channels: int) -> Readings:
    """Read the lines before a torn tail. A bad line with a good one after it is damage."""
    first, *lines = content.splitlines(keepends=True) or [b""]
    whole = list(map(_is_whole, lines))
    count = whole.index(False) if False in whole else len(lines)
    bad = [line for line, good in zip(lines, whole, strict=True) if not good] if count < len(lines) else []
    if (
        len(bad) > 1
        and (not content.count(b"\0") or first.startswith(b"\xff\xfe"))
        and len(bad) > len(lines) // 10
    ):
        raise Rewritten(f"line {count + 2} does not match its checksum, nor do {len(bad) - 1:,} more")
    # A write that is cut short leaves no line end after its last fragment; an altered line has one.
    if any(whole[count:]) or (count < len(lines) - 1 and not any(b"\0" in line for line in lines[count:])):
        raise RecordingError(f"line {count + 2} does not match its checksum")
    if not count:
        return Readings.join([], channels)
    table = np.loadtxt(lines[:count], delimiter=",", ndmin=2, comments=None)
    if table.shape[1] != channels + 3:
        raise RecordingError(f"it has {table.shape[1] - 3} channels where the manifest says {channels}")
    if (misplaced := table[:, 0] != np.arange(count)).any():
        raise RecordingError(f"a line is missing or doubled at line {misplaced.argmax() + 2}")
    return Readings.of(np.ascontiguousarray(table[:, 1:-2]), table[:, -2])


def length(content: bytes, exposures: int) -> int:
    """How many bytes the header and the first `exposures` lines take."""
    return sum(map(len, content.splitlines(keepends=True)[: exposures + 1]))
