"""Whole Hadamard matrices by the name of their row order, over the pixels of a frame."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc.core.patterns import Coding, HadamardRows, Patterns
from spc.errors import InputError
from spc.files.importing.frames import Flip, Frames, Stack
from spc.files.importing.weights import compact

ORDERS = ("hadamard", "walsh", "paley")


class _Expanded(Stack):
    def __init__(self, patterns: Patterns) -> None:
        self._patterns = patterns
        self.shape = (len(patterns), *patterns.shape)

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        return self._patterns[rows].matrix()


def named_patterns(order: str, shape: Shape, coding: Coding, column_major: bool) -> Patterns:
    """hadamard is Sylvester's order; in walsh, row i changes sign i times; paley is the dyadic order."""
    height, width = shape
    pixels = height * width
    if pixels & (pixels - 1):
        raise InputError(
            f"A Hadamard matrix needs a power of two of pixels, and {height}x{width} has {pixels}."
        )
    rows = np.arange(pixels, dtype=np.uint32)
    if order == "walsh":
        rows ^= rows >> 1
    if order != "hadamard":
        bit_reversal = np.arange(pixels, dtype=np.uint32).reshape([2] * (pixels.bit_length() - 1)).T.ravel()
        rows = bit_reversal[rows]
    if column_major:  # Swapping the two halves of every pixel's index swaps those of the row's.
        rows = rows % height * width + rows // height
    return HadamardRows(shape, "flat", 0, rows, coding=coding)


def flipped(patterns: Patterns, flip: Flip) -> Patterns:
    """A flip negates some Hadamard rows, so they have to be spelt out."""
    return compact(Frames(_Expanded(patterns), patterns.shape, flip=flip), patterns.coding == "pair")[0]
