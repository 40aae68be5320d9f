"""patterns.bin: one checksummed record per block of patterns."""

import json
import math
import struct
import zlib
from typing import Any

import numpy as np

from spc._support.limits import Shape
from spc.core.patterns import KINDS
from spc.core.patterns.placed import Placed, placed
from spc.core.recording import Block
from spc.errors import RecordingError

_SIZES = struct.Struct("<IQ")
_CRC = struct.Struct("<I")
_PREFIX = _SIZES.size + _CRC.size


def encode(block: Block, same_as: int | None = None) -> list[bytes | memoryview]:
    """The pieces of one record, so that a large array is written without being copied.

    Patterns that are the `same_as` those of an earlier block are stored as that block's number.
    """
    patterns = block.patterns
    dtypes = patterns.stored if same_as is None else {}
    own = {name: patterns.arrays()[name].dtype.str for name in dtypes}
    narrow = {name: dtype for name, dtype in own.items() if dtype in patterns.narrower}
    arrays = {
        name: np.ascontiguousarray(patterns.arrays()[name], dtype)
        for name, dtype in (dtypes | narrow).items()
    }
    described = {"kind": patterns.kind, "role": block.role, **patterns.common()}
    if same_as is not None:
        described = {"kind": "again", "role": block.role, "block": same_as}
    if block.take:
        described["take"] = block.take
    if narrow:
        described["types"] = narrow
    described["arrays"] = {name: array.shape for name, array in arrays.items()}
    header = json.dumps(described).encode()
    header += b" " * (-len(header) % 8)
    body: list[bytes | memoryview] = [
        header,
        *(array.reshape(-1).view(np.uint8).data for array in arrays.values()),
    ]
    checksum = 0
    for piece in body:
        checksum = zlib.crc32(piece, checksum)
    sizes = _SIZES.pack(len(header), sum(array.nbytes for array in arrays.values()))
    return [sizes + _CRC.pack(zlib.crc32(sizes)), *body, _CRC.pack(checksum)]


def decode(content: bytes | memoryview, shape: Shape, exposures: int) -> tuple[list[Block], int]:
    """Return the whole blocks and the bytes that they take.

    A record is on disk before its first mask is shown. So a bad one is only a torn tail if none of the
    `exposures` that were read belongs to it, or if the file simply stops short.
    """
    view = memoryview(content)
    blocks: list[Block] = []
    offset = 0
    while offset + _PREFIX <= len(view):
        header_size, array_size = _SIZES.unpack_from(view, offset)
        start = offset + _PREFIX
        stop = start + header_size + array_size
        sizes_hold = _checks_out(view, offset, offset + _SIZES.size)
        if sizes_hold and stop + _CRC.size > len(view):
            break
        if not (sizes_hold and _checks_out(view, start, stop)):
            if sum(block.patterns.exposures for block in blocks) < exposures:
                raise RecordingError(
                    f"block {len(blocks) + 1}, at byte {offset}, does not match its checksum"
                )
            break
        header = json.loads(bytes(view[start : start + header_size]))
        blocks.append(_block(header, view[start + header_size : stop], blocks))
        if blocks[-1].patterns.shape != shape:
            raise RecordingError(f"block {len(blocks)} is for another frame than the manifest's")
        offset = stop + _CRC.size
    return blocks, offset


def _checks_out(view: memoryview, start: int, stop: int) -> bool:
    return (zlib.crc32(view[start:stop]),) == _CRC.unpack_from(view, stop)


def _block(header: dict[str, Any], payload: memoryview, earlier: list[Block]) -> Block:
    kind, role, shapes, take = (
        header.pop("kind"),
        header.pop("role"),
        header.pop("arrays"),
        header.pop("take", 0),
    )
    if take not in ((earlier[-1].take, earlier[-1].take + 1) if earlier else (0,)):
        raise RecordingError(f"block {len(earlier) + 1} is out of its turn")
    if kind == "again":
        if header["block"] not in range(len(earlier)):
            raise RecordingError(f"block {len(earlier) + 1} repeats one that does not come before it")
        return Block(earlier[header["block"]].patterns, role, take)
    frame, region = header["shape"], None
    if kind == Placed.kind:
        kind, region = header.pop("of"), header.pop("region")
        header["shape"] = region[2:]
    cls, narrow = KINDS[kind], header.pop("types", {})
    if not set(narrow.values()) <= set(cls.narrower):
        raise RecordingError(f"block {len(earlier) + 1} has arrays of an unknown type")
    fields: dict[str, Any] = {
        key: tuple(value) if isinstance(value, list) else value for key, value in header.items()
    }
    offset = 0
    for name, dtype in cls.stored.items():
        dtype = narrow.get(name, dtype)
        stored = np.frombuffer(payload, dtype, math.prod(shapes[name]), offset).reshape(shapes[name])
        # Aligned and writable, so that compiled kernels see one array type whatever its origin.
        fields[name] = np.require(stored, requirements=["ALIGNED", "WRITEABLE"])
        offset += stored.nbytes
    patterns = cls(**fields)
    return Block(placed(patterns, tuple(frame), tuple(region[:2])) if region else patterns, role, take)
