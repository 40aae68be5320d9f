"""What any patterns read from the few pixels that lie near an edge."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter

from spc._support.compiling import njit
from spc._support.limits import check_size
from spc.core.measurements import Measurements
from spc.core.patterns import Patterns
from spc.decoders.edges.samples import Floats, Indices

_WEIGHTS_AT_ONCE = 1 << 24
_MARGIN = 10
"""Pixels around those that are asked for, fetched with them because the edge may move."""


class Weights:
    """The columns of the operator that have been needed so far."""

    def __init__(self, measurements: Measurements) -> None:
        self._measurements = measurements
        self._row = np.full(measurements.shape[0] * measurements.shape[1], -1)
        self._table: NDArray[Any] = np.zeros((0, len(measurements)), np.int8)

    def sums(self, pixels: Indices, groups: Indices, count: int, pictures: Floats) -> Floats:
        """What each pattern reads from each group of `pixels`, shaped (pictures, groups, patterns)."""
        if len(missing := pixels[self._row[pixels] < 0]):
            self._fetch(missing)
        if (flat := self._measurements.flat) is not None:
            pictures = pictures * flat.ravel()[pixels]
        sums = np.zeros((len(pictures), count, len(self._measurements)), np.float32)
        _add(self._table, self._row[pixels], groups, pictures.astype(np.float32), sums)
        return sums.astype(np.float64)

    def _fetch(self, pixels: Indices) -> None:
        shape, wanted = self._measurements.shape, np.zeros(len(self._row), bool)
        wanted[pixels] = True
        new = np.flatnonzero(maximum_filter(wanted.reshape(shape), 2 * _MARGIN + 1).ravel() & (self._row < 0))
        size = (len(self._table) + len(new)) * len(self._measurements)
        check_size("The patterns' weights along the edge", 4 * size, "Use method auto or tv.")
        rows, columns = np.divmod(new, shape[1])
        parts = [part for stack in self._measurements.patterns for part in _at(stack, rows, columns)]
        self._row[new] = len(self._table) + np.arange(len(new))
        self._table = np.concatenate([self._table, np.ascontiguousarray(np.concatenate(parts).T)])


def _at(stack: Patterns, rows: Indices, columns: Indices) -> list[NDArray[Any]]:
    """Blocks of weights, each shaped (patterns, pixels)."""
    largest = int(stack.extents()[:, 2:].prod(axis=1).max()) * (not stack.solid)
    step, blocks = max(_WEIGHTS_AT_ONCE // max(largest, len(rows)), 1), []
    for first in range(0, len(stack), step):
        part = stack[first : first + step]
        if largest == stack.shape[0] * stack.shape[1]:
            block = part.inner_weights().reshape(len(part), -1).take(rows * stack.shape[1] + columns, axis=1)
        else:
            top, left, height, width = part.extents().T[:, :, None]
            down, across = rows.astype(np.int32) - top, columns.astype(np.int32) - left
            block = ((down >= 0) & (down < height) & (across >= 0) & (across < width)).view(np.int8)
            if not stack.solid:
                inner, inside = part.inner_weights(), np.nonzero(block)
                block = block.astype(inner.dtype)
                block[inside] = inner[inside[0], down[inside], across[inside]]
        blocks.append(block.astype(np.float32 if block.dtype.kind == "f" else np.int8, copy=False))
    return blocks


@njit(cache=True, fastmath=True, nogil=True)
def _add(
    table: NDArray[Any],
    rows: Indices,
    groups: Indices,
    pictures: NDArray[np.float32],
    sums: NDArray[np.float32],
) -> None:
    for pixel in range(len(rows)):
        weights = table[rows[pixel]]
        for picture in range(len(pictures)):
            value, into = pictures[picture, pixel], sums[picture, groups[pixel]]
            for pattern in range(len(weights)):
                into[pattern] += value * np.float32(weights[pattern])
