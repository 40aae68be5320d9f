"""The light on the borders between on and off mirrors, some of which misses the detector.

Each function sums `scene[p] + scene[q]` over the neighbours p and q that a pattern treats differently. It
only adds and subtracts, so scenes on a coarse enough grid give the same bits by every route.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc.operators import hadamard
from spc.operators.tiles import Indices, Tiling

Doubles = NDArray[np.float64]
Ring = tuple[tuple[int, int], ...]
"""Steps (down, right) to the neighbours at one distance. Of a step and its opposite, it has one."""
NEAREST: Ring = (0, 1), (1, 0)


def rings(radius: int) -> dict[int, Ring]:
    """Every ring out to `radius` pixels, by its squared distance."""
    steps = [(y, x) for y in range(radius + 1) for x in range(-radius, radius + 1) if (y, x) > (0, 0)]
    squares = sorted({y * y + x * x for y, x in steps if y * y + x * x <= radius**2})
    return {square: tuple((y, x) for y, x in steps if y * y + x * x == square) for square in squares}


def neighbours(pictures: NDArray[Any], ring: Ring) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """For each step that fits the frame, two views of the pictures that are that step apart."""
    height, width = pictures.shape[-2:]
    for down, right in ring:
        if down < height and abs(right) < width:
            first = pictures[..., : height - down, max(-right, 0) : width - max(right, 0)]
            yield first, pictures[..., down:, max(right, 0) : width - max(-right, 0)]


def of_masks(chunks: Iterable[NDArray[np.bool_]], scenes: Doubles, ring: Ring) -> Doubles:
    """Shaped (scenes, masks), for any masks, which come a few at a time."""
    from spc.operators.regions import Frames

    weights, parts = [one + other for one, other in neighbours(scenes, ring)], []
    for masks in chunks:
        parts.append(np.zeros((len(scenes), len(masks))))
        for (one, other), weight in zip(neighbours(masks, ring), weights, strict=True):
            bits = np.packbits((one != other).reshape(len(masks), -1), axis=1)
            parts[-1] += Frames(bits, weight.shape[1:], False).forward(weight)
    return np.hstack(parts)


def of_hadamard(basis: hadamard.Basis, scenes: Doubles, ring: Ring) -> Doubles:
    """Shaped (scenes, all the rows). Two pixels differ where the row of their columns' XOR is -1."""
    one, other, weights = _links(basis.columns.reshape(scenes.shape[1:]), scenes, ring)
    alike = hadamard.transform(_histograms(one ^ other, weights, basis.size))
    return ((alike[0] - alike) / 2).T


def of_atoms(tiling: Tiling, atoms: Indices, rows: Indices, scenes: Doubles, ring: Ring) -> Doubles:
    """Shaped (scenes, patterns). The same, for each two tiles that hold neighbours."""
    (top, down), (left, across) = map(np.divmod, tiling.lines, tiling.tile)
    tiles, cells = np.add.outer(top * tiling.grid[1], left), np.add.outer(down * tiling.tile[1], across)
    one, other, weights = _links(tiles * tiling.atoms + cells, scenes, ring)
    if not len(one):
        return np.zeros((len(scenes), len(atoms)))
    couples, which = np.unique(
        one // tiling.atoms * tiling.tiles + other // tiling.atoms, return_inverse=True
    )
    first, second = np.divmod(couples, tiling.tiles)
    table = _histograms(
        (one ^ other) % tiling.atoms * len(couples) + which, weights, tiling.atoms * len(couples)
    )
    used, layers = np.unique(atoms, return_inverse=True)
    alike = hadamard.transform(table.reshape(tiling.atoms, len(couples), -1))[used]
    flipped = tiling.flipped(used)
    alike[flipped[:, first] != flipped[:, second]] *= -1
    by_row = np.zeros((tiling.tiles, len(used), len(scenes)))
    np.add.at(by_row, first ^ second, alike.swapaxes(0, 1))
    return ((weights.sum(axis=1) - hadamard.transform(by_row)[rows, layers]) / 2).T


def _links(codes: NDArray[Any], scenes: Doubles, ring: Ring) -> tuple[Indices, Indices, Doubles]:
    """The codes at both ends of every link between neighbours, and each scene's light on it."""
    ends = [np.stack([one.ravel(), other.ravel()]) for one, other in neighbours(codes, ring)]
    light = [(one + other).reshape(len(scenes), -1) for one, other in neighbours(scenes, ring)]
    one, other = np.hstack([np.empty((2, 0), np.intp), *ends])
    return one, other, np.hstack([np.empty((len(scenes), 0)), *light])


def _histograms(places: Indices, weights: Doubles, size: int) -> Doubles:
    return np.column_stack([np.bincount(places, each, size) for each in weights]).astype(float)
