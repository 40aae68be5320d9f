"""Products with a large matrix of real weights, which take as long as it takes to read from memory."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc._support.compiling import njit
from spc.operators.sensing import Floats
from spc.operators.threads import share

_FEW_VECTORS = 8
_CHUNK_VALUES = 1 << 20


class LargeDense:
    """Weights of any type, of which no copy in floats is made.

    Products in float32 read floats rounded to 16 bits, which costs about as much as adding up in float32.
    """

    def __init__(self, weights: NDArray[Any]) -> None:
        self._weights = weights

    def forward(self, images: Floats) -> Floats:
        (weights, scales), images = self._scaled(images.dtype), images.reshape(len(images), -1)
        values = np.empty((len(images), len(weights)), images.dtype)
        if len(images) <= _FEW_VECTORS:
            share(_forward, len(weights), weights.size // 8, weights, np.ascontiguousarray(images), values)
        else:
            for rows in _chunks(weights):
                values[:, rows] = images @ weights[rows].astype(images.dtype, copy=False).T
        return values * scales

    def adjoint(self, values: Floats) -> Floats:
        weights, scales = self._scaled(values.dtype)
        values = values * scales
        images = np.zeros((len(values), weights.shape[1]), values.dtype)
        if len(values) <= _FEW_VECTORS:
            padded = np.ascontiguousarray(np.pad(values, ((0, 0), (0, -len(weights) % 4))))
            share(_adjoint, weights.shape[1], weights.size // 8, weights, padded, images)
        else:
            for rows in _chunks(weights):
                images += values[:, rows] @ weights[rows].astype(values.dtype, copy=False)
        return images

    def _scaled(self, dtype: np.dtype[Any]) -> tuple[NDArray[Any], Floats]:
        """Weights, and each row's factor."""
        if dtype == np.float32 and self._weights.dtype.kind == "f":
            return self._rounded
        return self._weights, np.ones(len(self._weights), dtype)

    @cached_property
    def _rounded(self) -> tuple[NDArray[np.int16], Floats]:
        rounded, scales = np.empty(self._weights.shape, np.int16), np.empty(len(self._weights), np.float32)
        for rows in _chunks(self._weights):
            chunk = self._weights[rows]
            scales[rows] = np.maximum(chunk.max(axis=1), -chunk.min(axis=1)) / np.iinfo(np.int16).max
            rounded[rows] = np.rint(chunk / np.where(scales[rows] > 0, scales[rows], 1)[:, None])
        return rounded, scales


def _chunks(weights: NDArray[Any]) -> list[slice]:
    step = max(_CHUNK_VALUES // weights.shape[1], 64)
    return [slice(first, first + step) for first in range(0, len(weights), step)]


@njit(cache=True, nogil=True, fastmath=True)
def _forward(start: int, stop: int, weights: NDArray[Any], images: Floats, values: Floats) -> None:
    """Four rows share each pass over an image. The last stands in for any that are lacking."""
    real = images.dtype.type
    for row in range(start, stop, 4):
        rows = row, min(row + 1, stop - 1), min(row + 2, stop - 1), min(row + 3, stop - 1)
        a, b, c, d = weights[rows[0]], weights[rows[1]], weights[rows[2]], weights[rows[3]]
        for channel in range(len(images)):
            image = images[channel]
            of_a = of_b = of_c = of_d = real(0)
            for pixel in range(len(image)):
                of_a += real(a[pixel]) * image[pixel]
                of_b += real(b[pixel]) * image[pixel]
                of_c += real(c[pixel]) * image[pixel]
                of_d += real(d[pixel]) * image[pixel]
            for place, total in enumerate((of_a, of_b, of_c, of_d)):
                values[channel, rows[place]] = total


@njit(cache=True, nogil=True, fastmath=True)
def _adjoint(start: int, stop: int, weights: NDArray[Any], values: Floats, images: Floats) -> None:
    """As above, where the rows that are lacking have values of 0."""
    real, last = images.dtype.type, len(weights) - 1
    for row in range(0, len(weights), 4):
        a, b = weights[row, start:stop], weights[min(row + 1, last), start:stop]
        c, d = weights[min(row + 2, last), start:stop], weights[min(row + 3, last), start:stop]
        for channel in range(len(images)):
            image = images[channel, start:stop]
            of_a, of_b, of_c, of_d = values[channel, row : row + 4]
            for pixel in range(len(image)):
                image[pixel] += (
                    of_a * real(a[pixel])
                    + of_b * real(b[pixel])
                    + of_c * real(c[pixel])
                    + of_d * real(d[pixel])
                )
