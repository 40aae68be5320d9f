"""From frames of numbers to the most compact patterns that hold them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import check_size
from spc.core.patterns import Bits, Coding, Grey, Patterns
from spc.errors import InputError
from spc.files.importing.frames import Frames
from spc.files.importing.structure import as_regions, without_complements
from spc.plans.shortest import shortest

_MIRROR_ON = (1, 255, 65535)
_SHARE_THAT_MAKES_A_MASK = 0.7


@dataclass
class _Census:
    """Where the patterns are positive, and how many of their values are +level, -level or neither."""

    bits: NDArray[np.uint8]
    level: Any = None
    plus: int = 0
    minus: int = 0
    other: int = 0
    first_other: str = ""


def compact(frames: Frames, pairs: bool) -> tuple[Patterns, float]:
    """The patterns, and the factor by which the given weights exceed theirs."""
    census = _census(frames)
    on, size = census.plus + census.minus, len(frames) * frames.shape[0] * frames.shape[1]
    if not on:
        raise InputError("The patterns are all zero.")
    if census.other and census.level in _MIRROR_ON and on > _SHARE_THAT_MAKES_A_MASK * (on + census.other):
        raise InputError(
            f"{census.first_other}, among masks of {-census.level if census.minus else 0:g} and "
            f"{census.level:g} ({census.other} such values in all). A mirror is on or off: correct the masks."
        )
    coding: Coding = "pair" if pairs else "signed"
    are_masks = not census.other and not census.minus and census.level in _MIRROR_ON
    if are_masks or (census.minus and on == size):
        stack = Bits.whole_frame(frames.shape, census.bits, "mask" if are_masks and not pairs else coding)
        return shortest(without_complements(stack) if pairs else stack), 1 if are_masks else census.level
    if census.minus and not census.other and (regions := as_regions(frames, coding)) is not None:
        return regions, census.level
    return _grey(frames, coding), 1


def _census(frames: Frames) -> _Census:
    row_bytes = -(-frames.shape[0] * frames.shape[1] // 8)
    check_size(f"{len(frames):,} patterns", len(frames) * row_bytes)
    census, first = _Census(np.zeros((len(frames), row_bytes), np.uint8)), 0
    for chunk in frames:
        chunk = chunk.view(np.uint8) if chunk.dtype == bool else chunk
        if nonzero := int(np.count_nonzero(chunk)):
            _count(census, chunk, first, nonzero)
        first += len(chunk)
    return census


def _count(census: _Census, chunk: NDArray[Any], first: int, nonzero: int) -> None:
    if census.level is None:
        sample = np.abs(chunk[chunk != 0][:4096].astype(np.float64))
        level = np.sort(sample)[len(sample) // 2].item()
        census.level = int(level) if level.is_integer() else level  # An int compares without a float copy.
    lit = chunk == census.level
    census.bits[first : first + len(chunk)] = np.packbits(lit.reshape(len(chunk), -1), axis=1)
    plus = int(np.count_nonzero(lit))
    # NumPy 2.0 to 2.2.0 can crash on comparing unsigned numbers with a negative one.
    negative = chunk == -census.level if plus < nonzero and chunk.dtype.kind != "u" else np.False_
    minus = int(np.count_nonzero(negative))
    census.plus, census.minus = census.plus + plus, census.minus + minus
    if other := nonzero - plus - minus:
        census.other += other
        if not (finite := np.isfinite(chunk)).all():
            raise InputError(f"{_locate(chunk, ~finite, first)}; patterns must be finite.")
        census.first_other = census.first_other or _locate(chunk, ~lit & (chunk != 0) & ~negative, first)


def _locate(chunk: NDArray[Any], where: NDArray[np.bool_], first: int) -> str:
    pattern, row, column = place = np.unravel_index(where.argmax(), where.shape)
    value = "NaN" if np.isnan(chunk[place]) else f"{chunk[place]:g}"
    return f"Pattern {first + pattern + 1} has {value} at row {row + 1}, column {column + 1}"


def _grey(frames: Frames, coding: Coding) -> Grey:
    weights = frames.unchanging()
    if weights is None or weights.dtype != _narrowest(weights.dtype):
        weights = _gathered(frames)
    if coding == "pair" and weights.min() >= 0:
        raise InputError(
            "Grey patterns have no one complement. For pairs, give the signed difference of the two as the "
            "pattern."
        )
    return Grey(frames.shape, weights.reshape(len(frames), -1), coding=coding)


def _gathered(frames: Frames) -> NDArray[Any]:
    size, first = (len(frames), *frames.shape), 0
    weights: NDArray[Any] = np.empty(0, bool)
    for chunk in frames:
        # The pictures in a folder need not all have one depth.
        if (dtype := _narrowest(np.result_type(chunk, weights))) != weights.dtype:
            check_size(f"{len(frames):,} patterns of real weights", dtype.itemsize * math.prod(size))
            weights = weights.astype(dtype) if first else np.empty(size, dtype)
        weights[first : first + len(chunk)] = chunk
        first += len(chunk)
    return weights


def _narrowest(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Of the types in which greys are kept, the smallest that loses nothing."""
    return np.dtype(next((each for each in Grey.narrower if np.can_cast(dtype, each)), np.float64))
