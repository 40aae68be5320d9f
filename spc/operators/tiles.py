"""Walsh atoms on a grid of tiles, mixed across the tiles by Hadamard rows."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from spc._support import seeded
from spc._support.limits import Shape
from spc.operators import hadamard
from spc.operators.sensing import Floats

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Tiling:
    """A `grid` of tiles of `tile` cells each, all powers of two, stretched over a frame of `shape` pixels.

    Tiles, and the cells within one, are numbered row-major. With H as Sylvester's matrix, the pattern
    (atom, row) gives cell c of tile t the weight `H[atom, c] * H[row, t] * sign(atom, t)`.
    """

    shape: Shape
    grid: Shape
    tile: Shape
    seed: int

    @property
    def tiles(self) -> int:
        return self.grid[0] * self.grid[1]

    @property
    def atoms(self) -> int:
        return self.tile[0] * self.tile[1]

    @cached_property
    def lines(self) -> list[Indices]:
        """The row of cells that holds the centre of each row of pixels, and the same for columns."""
        axes = zip(self.shape, self.grid, self.tile, strict=True)
        return [(2 * np.arange(length) + 1) * tiles * cells // (2 * length) for length, tiles, cells in axes]

    def flipped(self, atoms: Indices) -> NDArray[np.bool_]:
        """Where the sign is -1, shaped (atoms, tiles): at random, but never for atom 0, the tiles' means."""
        places = atoms[:, None] * self.tiles + np.arange(self.tiles)
        return (seeded.words(self.seed, places) & np.uint64(1) > 0) & (atoms[:, None] > 0)

    def lit(self, atoms: Indices, rows: Indices) -> NDArray[np.bool_]:
        def negative(indices: Indices, among: Indices) -> NDArray[np.bool_]:
            return np.bitwise_count(indices[:, None] & among) & 1 > 0

        (top, down), (left, across) = map(np.divmod, self.lines, self.tile)
        tiles = (negative(rows, np.arange(self.tiles)) ^ self.flipped(atoms)).reshape(-1, *self.grid)
        lines = tiles.take(left, axis=2) ^ negative(atoms, across)[:, None]
        return lines.take(top, axis=1) == negative(atoms, down * self.tile[1])[..., None]


class MixedAtoms:
    """The +-1 weights of such patterns. Products only add and subtract, in their operand's precision."""

    def __init__(self, tiling: Tiling, atoms: Indices, rows: Indices) -> None:
        self._grid, self._tile = grid, tile = tiling.grid, tiling.tile
        self._size, self._width = tiling.tiles * tiling.atoms, grid[1] * tile[1]
        pixels = np.add.outer(tiling.lines[0] * self._width, tiling.lines[1]).ravel()
        self._pixels = None if np.array_equal(pixels, np.arange(self._size)) else pixels
        used, layers = np.unique(atoms, return_inverse=True)
        (top, left), (u, v) = np.divmod(np.arange(tiling.tiles), grid[1]), np.divmod(used[:, None], tile[1])
        self._coefficients = ((top * tile[0] + u) * self._width + left * tile[1] + v).ravel()
        self._signs = 1 - 2 * tiling.flipped(used).ravel().view(np.int8)
        self._rows = layers * tiling.tiles + rows

    def forward(self, images: Floats) -> Floats:
        cells = images.reshape(len(images), -1)
        if self._pixels is not None:
            cells = _summed(cells, self._pixels, self._size)
        layers = _in_blocks(cells, self._width, self._tile).take(self._coefficients, axis=1) * self._signs
        return _in_blocks(layers, self._grid[1], self._grid).take(self._rows, axis=1)

    def adjoint(self, values: Floats) -> Floats:
        layers = _in_blocks(_summed(values, self._rows, len(self._signs)), self._grid[1], self._grid)
        coefficients = _summed(layers * self._signs, self._coefficients, self._size)
        cells = _in_blocks(coefficients, self._width, self._tile)
        return cells if self._pixels is None else cells.take(self._pixels, axis=1)


def _summed(values: Floats, places: Indices, size: int) -> Floats:
    sums = np.zeros((len(values), size), values.dtype)
    for channel, each in zip(sums, values, strict=True):
        np.add.at(channel, places, each)
    return sums


def _in_blocks(pictures: Floats, width: int, block: Shape) -> Floats:
    """The Walsh transform of every block of flattened pictures, in the block's own place."""
    down, across = (_matrix(side, pictures.dtype) for side in block)
    lines = pictures.reshape(-1, block[1]) @ across
    return (down @ lines.reshape(-1, block[0], width)).reshape(pictures.shape)


@cache
def _matrix(size: int, dtype: np.dtype[np.floating]) -> Floats:
    return hadamard.transform(np.eye(size)).astype(dtype)
