"""A Gaussian stand-in for any scene: smooth cosine pictures, whose power falls as a photograph's does."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc.core.measurements import Floats
from spc.core.patterns import Bits, Patterns
from spc.operators.sensing import Product, Sensing

_FALL = 2.5
"""The power of photographs falls as about this power of the spatial frequency."""
_CHUNK_PIXELS = 1 << 20
_BY_PRODUCT = 128
"""Up to so many pictures, a product with whole-frame bits is quicker than unpacking them."""


class Cosines(NamedTuple):
    """Orthonormal pictures, the uniform one first: `down[:, rows[i]]` times `across[:, columns[i]]`."""

    down: NDArray[np.float32]
    across: NDArray[np.float32]
    rows: NDArray[np.intp]
    columns: NDArray[np.intp]
    power: Floats

    def picture(self, amounts: Floats) -> Floats:
        return (self.down[:, self.rows] * amounts) @ self.across[:, self.columns].T

    def read_by(self, product: Product | Sensing) -> Floats:
        """Each pattern's value for each picture."""
        down, across = self.down.T[self.rows], self.across.T[self.columns]
        step = max(_CHUNK_PIXELS // (down.shape[1] * across.shape[1]), 1)
        parts = (np.s_[first : first + step] for first in range(0, len(down), step))
        pictures = (down[part, :, None] * across[part, None] for part in parts)
        return np.concatenate([product.forward(each) for each in pictures], dtype=float).T


def power_at(squares: Floats) -> Floats:
    """The expected power at these squared frequencies, in half-waves along the frame's longer side."""
    return squares.clip(1) ** (-_FALL / 2)


def waves(length: int, count: int) -> Floats:
    """The first cosines along one axis, each of unit norm, shaped (length, count)."""
    table = np.cos(np.pi / length * np.outer(np.arange(length) + 0.5, np.arange(count)))
    return table / np.linalg.norm(table, axis=0)


@lru_cache
def transform(length: int) -> NDArray[np.float32]:
    """All the `waves`, which make the orthonormal DCT."""
    return waves(length, length).astype(np.float32)


@lru_cache
def smoothest(shape: Shape, count: int) -> Cosines:
    vertical, horizontal = (np.arange(min(size, count)) * max(shape) / size for size in shape)
    squares = np.add.outer(vertical**2, horizontal**2).ravel()
    order = np.argsort(squares, kind="stable")[:count]
    rows, columns = np.divmod(order, len(horizontal))
    down, across = waves(shape[0], rows.max() + 1), waves(shape[1], columns.max() + 1)
    return Cosines(
        down.astype(np.float32), across.astype(np.float32), rows, columns, power_at(squares[order])
    )


def responses(stack: Patterns, count: int) -> Floats:
    """Each pattern's value for the smoothest orthonormal cosine pictures, the uniform one first."""
    down, across, rows, columns, _ = cosines = smoothest(stack.shape, count)
    top, left, height, width = stack.extents().T
    if stack.solid:
        above, before = (np.insert(each.cumsum(axis=0, dtype=float), 0, 0, 0) for each in (down, across))
        return (above[top + height] - above[top])[:, rows] * (before[left + width] - before[left])[:, columns]
    table = np.empty((len(stack), count))
    if isinstance(stack, Bits) and stack.size == stack.shape:
        from spc.operators.regions import along_lines

        # Cosine pictures are separable, so a product with each of a few waves serves them all.
        step = max(_CHUNK_PIXELS // stack.bits.shape[1], 1)
        for part in (np.s_[first : first + step] for first in range(0, len(stack), step)):
            lines = along_lines(stack.bits[part], stack.size, stack.coding != "mask", across)
            table[part] = (down.T @ lines)[:, rows, columns]
        return table
    if stack.orthogonal or (count <= _BY_PRODUCT and (height[0], width[0]) == stack.shape):
        return cosines.read_by(stack.product())
    step = max(_CHUNK_PIXELS // int(height[0] * width[0]), 1)
    for start in np.unique(top):
        level = np.flatnonzero(top == start)
        for chosen in np.split(level, range(step, len(level), step)):
            weights = stack[chosen].inner_weights().astype(np.float32)
            vertical = down[start : start + height[0]]
            strips = (weights[:, :, 0] @ vertical)[:, :, None] if width[0] == 1 else vertical.T @ weights
            spans = np.s_[:] if width[0] == len(across) else left[chosen, None] + np.arange(width[0])
            table[chosen] = (strips @ across[spans])[:, rows, columns]
    return table
