"""Sizes past which input is refused before anything is allocated. All lie well above real use."""

import operator
from collections.abc import Sequence

from spc.errors import InputError

MAX_PIXELS = 4096 * 4096
MAX_MEASUREMENTS = 1 << 25
MAX_CHANNELS = 8192
MAX_ARRAY_BYTES = 8 << 30

Shape = tuple[int, int]


def frame_shape(shape: Sequence[int]) -> Shape:
    """Return `shape` as (height, width), refusing anything that is not a usable frame."""
    try:
        height, width = map(operator.index, shape)
    except (TypeError, ValueError):
        raise InputError(f"A frame's shape is (height, width) in whole pixels, not {shape!r}.") from None
    if height < 1 or width < 1:
        raise InputError(f"A {height}x{width} frame has no pixels.")
    if height * width > MAX_PIXELS:
        raise InputError(f"A {height}x{width} frame is past the limit of {MAX_PIXELS:,} pixels.")
    return height, width


def check_size(what: str, size_in_bytes: int, advice: str = "") -> None:
    if size_in_bytes > MAX_ARRAY_BYTES:
        raise InputError(
            f"{what} would take {size_in_bytes / 2**30:,.1f} GiB, past the limit of "
            f"{MAX_ARRAY_BYTES >> 30} GiB. {advice}".strip()
        )
