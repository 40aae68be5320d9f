"""Products with patterns that are given as bits or as rectangles."""

import numpy as np
from numpy.typing import NDArray

from spc._support.compiling import njit
from spc._support.limits import Shape
from spc.operators.bits import BitMatrix
from spc.operators.sensing import Floats


class Frames:
    """Bit patterns as large as the pictures."""

    def __init__(self, bits: NDArray[np.uint8], size: Shape, signed: bool) -> None:
        self._matrix = BitMatrix(bits, size[0] * size[1], signed)

    def forward(self, images: Floats) -> Floats:
        return np.ascontiguousarray(self._matrix.matmat(images.reshape(len(images), -1).T).T)

    def adjoint(self, values: Floats) -> Floats:
        return np.ascontiguousarray(self._matrix.rmatmat(values.T).T)


def along_lines(bits: NDArray[np.uint8], size: Shape, signed: bool, weights: Floats) -> Floats:
    """Each line of each pattern times `weights`, which are (width, k): shaped (patterns, height, k)."""
    height, width = size
    if width % 8:
        bits = np.packbits(np.unpackbits(bits, axis=1, count=height * width).reshape(-1, width), axis=1)
    lines = BitMatrix(bits.reshape(-1, -(-width // 8)), width, signed)
    return lines.matmat(weights).reshape(-1, height, weights.shape[1])


class Regions:
    """One bit matrix for each place on the frame that patterns cover."""

    def __init__(
        self, shape: Shape, origins: NDArray[np.int32], bits: NDArray[np.uint8], size: Shape, signed: bool
    ) -> None:
        self._shape, self._size, self._count = shape, size, len(bits)
        height, width = size
        places = origins @ np.array([shape[1], 1])
        order = np.argsort(places, kind="stable")
        self._regions = []
        for rows in np.split(order, np.flatnonzero(np.diff(places[order])) + 1):
            top, left = origins[rows[0]].tolist()
            window = np.s_[:, top : top + height, left : left + width]
            self._regions.append((rows, window, Frames(bits[rows], size, signed)))

    def forward(self, images: Floats) -> Floats:
        values = np.empty((len(images), self._count), images.dtype)
        for rows, window, region in self._regions:
            values[:, rows] = region.forward(images[window])
        return values

    def adjoint(self, values: Floats) -> Floats:
        images = np.zeros((len(values), *self._shape), values.dtype)
        for rows, window, region in self._regions:
            images[window] += region.adjoint(values[:, rows]).reshape(-1, *self._size)
        return images.reshape(len(values), -1)


class Patches:
    """The same, pattern by pattern: for places with too few patterns to repay a matrix each."""

    def __init__(
        self, shape: Shape, origins: NDArray[np.int32], bits: NDArray[np.uint8], size: Shape, signed: bool
    ) -> None:
        order = np.lexsort(origins.T)  # Those of one place then find it in the cache.
        self._shape, self._layout = shape, (order, origins, bits, size[0], size[1], -1.0 if signed else 0.0)

    def forward(self, images: Floats) -> Floats:
        values = np.empty((len(images), len(self._layout[0])), images.dtype)
        _visit_patches(*self._layout, images, values, False)
        return values

    def adjoint(self, values: Floats) -> Floats:
        images = np.zeros((len(values), *self._shape), values.dtype)
        _visit_patches(*self._layout, images, np.ascontiguousarray(values), True)
        return images.reshape(len(values), -1)


@njit(cache=True, nogil=True)
def _visit_patches(
    order: NDArray[np.intp],
    origins: NDArray[np.int32],
    bits: NDArray[np.uint8],
    height: int,
    width: int,
    off: float,
    images: Floats,
    values: Floats,
    paints: bool,
) -> None:
    """Sum the `images` into the `values`, or paint the other way."""
    for channel in range(len(images)):
        for i in order:
            patch, total = images[channel, origins[i, 0] :, origins[i, 1] :], 0.0
            for row in range(height):
                for column in range(width):
                    place = row * width + column
                    weight = off + (1 - off) * (bits[i, place >> 3] >> (7 - (place & 7)) & 1)
                    if paints:
                        patch[row, column] += weight * values[channel, i]
                    else:
                        total += weight * patch[row, column]
            if not paints:
                values[channel, i] = total


class Rectangles:
    def __init__(self, shape: Shape, boxes: NDArray[np.int32]) -> None:
        self._shape = shape
        corners = boxes[:, :2].astype(np.int64)
        self._corners = np.hstack([corners, corners + boxes[:, 2:]]).clip(0, 2 * shape)

    def forward(self, images: Floats) -> Floats:
        values = np.empty((len(images), len(self._corners)), images.dtype)
        _sum_rectangles(self._corners, images, values)
        return values

    def adjoint(self, values: Floats) -> Floats:
        images = np.zeros((len(values), *self._shape), values.dtype)
        _paint_rectangles(self._corners, values, images)
        return images.reshape(len(values), -1)


@njit(cache=True, nogil=True)
def _sum_rectangles(corners: NDArray[np.int64], images: Floats, values: Floats) -> None:
    for channel in range(len(images)):
        for i in range(len(corners)):
            total = 0.0
            for row in range(corners[i, 0], corners[i, 2]):
                for column in range(corners[i, 1], corners[i, 3]):
                    total += images[channel, row, column]
            values[channel, i] = total


@njit(cache=True, nogil=True)
def _paint_rectangles(corners: NDArray[np.int64], values: Floats, images: Floats) -> None:
    for channel in range(len(images)):
        for i in range(len(corners)):
            for row in range(corners[i, 0], corners[i, 2]):
                for column in range(corners[i, 1], corners[i, 3]):
                    images[channel, row, column] += values[channel, i]
