"""Grey patterns as masks."""

import numpy as np
from numpy.typing import NDArray

from spc._support.compiling import njit
from spc._support.limits import Shape

_LANES = 32
_ONE = 1 << 14
_WHITE = _ONE * _ONE


def dithered_fringes(shape: Shape, waves: NDArray[np.float64]) -> NDArray[np.uint8]:
    """Packed masks of `(1 + cos(a * row + b * column + c)) / 2` for each row (a, b, c) of `waves`.

    The dither is Floyd and Steinberg's, in whole numbers, so that every machine draws the same masks.
    """
    bits = np.empty((len(waves), -(-shape[0] * shape[1] // 8)), np.uint8)
    for first in range(0, len(waves), _LANES):
        down, across, phase = np.resize(waves[first : first + _LANES], (_LANES, 3)).T
        angles = np.outer(range(shape[0]), down) + phase, np.outer(range(shape[1]), across)
        rows, columns = (np.rint(_ONE * np.stack([np.cos(a), np.sin(a)], 1)).astype(np.int32) for a in angles)
        packed = np.zeros((bits.shape[1], _LANES), np.uint8)
        _diffuse(rows, columns, packed)
        bits[first : first + _LANES] = packed.T[: len(waves) - first]
    return bits


@njit(cache=True, nogil=True)
def _diffuse(rows: NDArray[np.int32], columns: NDArray[np.int32], packed: NDArray[np.uint8]) -> None:
    """Each pixel waits for the last, so many masks are drawn side by side. Mirrors are +-_WHITE."""
    width, lanes = len(columns), packed.shape[1]
    above, errors = np.zeros((width + 2, lanes), np.int32), np.zeros((width + 2, lanes), np.int32)
    for row in range(len(rows)):
        cosine, sine = rows[row, 0], rows[row, 1]
        for column in range(width):
            pixel = row * width + column
            byte, bit = packed[pixel >> 3], np.uint8(128 >> (pixel & 7))
            left, here = errors[column], errors[column + 1]
            behind, over, ahead = above[column], above[column + 1], above[column + 2]
            real, imaginary = columns[column, 0], columns[column, 1]
            for i in range(lanes):
                owed = np.int32(7 * left[i] + behind[i] + 5 * over[i] + 3 * ahead[i])
                level = np.int32(cosine[i] * real[i] - sine[i] * imaginary[i] + owed)
                here[i] = np.int32(level - (_WHITE if level > 0 else -_WHITE)) >> 4
                byte[i] |= bit if level > 0 else np.uint8(0)
        above, errors = errors, above


@njit(cache=True, nogil=True)
def dithered(greys: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Masks for pictures from 0 to 1, shaped (count, height, width), by the same diffusion."""
    count, height, width = greys.shape
    masks = np.empty(greys.shape, np.bool_)
    for number in range(count):
        above, errors = np.zeros(width + 2), np.zeros(width + 2)
        for row in range(height):
            for column in range(width):
                owed = 7 * errors[column] + above[column] + 5 * above[column + 1] + 3 * above[column + 2]
                level = greys[number, row, column] + owed / 16
                masks[number, row, column] = level > 0.5
                errors[column + 1] = level - (level > 0.5)
            above, errors = errors, above
    return masks
