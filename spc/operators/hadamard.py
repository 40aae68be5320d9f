"""How the pixels of any frame sit in a Sylvester-Hadamard matrix."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from spc._support import seeded
from spc._support.limits import Shape

Layout = Literal["flat", "grid", "scrambled"]


def next_power_of_two(n: int) -> int:
    return 1 << (n - 1).bit_length()


@dataclass(frozen=True, eq=False)
class Basis:
    """Row r weighs row-major pixel p by `(-1) ** popcount(r & columns[p])`."""

    size: int
    columns: NDArray[np.uint32]

    def lit(self, rows: NDArray[np.uint32]) -> NDArray[np.bool_]:
        """Where each row is +1, shaped (rows, pixels)."""
        return (np.bitwise_count(rows[:, None] & self.columns) & 1) == 0


@lru_cache(maxsize=4)
def basis(shape: Shape, layout: Layout, seed: int = 0) -> Basis:
    """Place the pixels in order (flat), on a frame padded to powers of two (grid), or at random."""
    height, width = shape
    pixels = height * width
    size = next_power_of_two(pixels)
    columns = np.arange(pixels)
    if layout == "grid":
        size = next_power_of_two(height) * next_power_of_two(width)
        columns = columns // width * next_power_of_two(width) + columns % width
    elif layout == "scrambled":
        columns = seeded.permutation(seed, size)[:pixels]
    return Basis(size, columns.astype(np.uint32))


def transform(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """The unnormalised Walsh-Hadamard transform along the first axis, in Sylvester order."""
    result = values.copy()
    half = 1
    while half < len(values):
        upper, lower = result.reshape(len(values) // (2 * half), 2, -1).swapaxes(0, 1)
        upper[...], lower[...] = upper + lower, upper - lower
        half *= 2
    return result


def sign_changes(size: int) -> NDArray[np.int64]:
    """How often each row of the Sylvester matrix changes sign."""
    changes = np.zeros(1, np.int64)
    while len(changes) < size:
        # Rows [h, h] and [h, -h] repeat the changes of h, and one of them has another at the join.
        changes = np.concatenate([2 * changes + changes % 2, 2 * changes + 1 - changes % 2])
    return changes
