"""Where the edges of a scene lie: curves that move along the normals of a fixed reference.

A boundary fragment is one such curve, whose reference is the frame's top border and whose nodes are the
columns. An outline's reference is a smoothed first guess at it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag
from scipy.ndimage import distance_transform_edt, gaussian_filter1d

from spc._support.limits import Shape
from spc.decoders.edges.samples import Floats, Indices

FREE, BEND = -1.0, -2.0
"""In the place of a frequency: a curve's position or slope, and its quadratic or cubic term."""

SLOPE_SMOOTHING = 3
"""In nodes: enough that the stairs of a hard edge do not count as slopes."""

_MOST_TERMS = 320
_SHORTEST = 12
"""An outline of fewer pixels than this is a speck."""
_JUMP = 8
"""Pixels by which a fragment must rise in one column, and more than around it, to be broken there."""


@dataclass(frozen=True, eq=False)
class Curves:
    """A pixel has the top level if its `depth` is less than the height of its `node`.

    node, depth:      for each pixel, the nearest node and the distance from it along its normal.
    points, normals:  each node's place on the reference and its direction, as (row, column).
    pieces:           how many nodes each curve has, and whether it is closed.
    vertical:         for a fragment, whether it runs from top to bottom; None for outlines.
    smoothing, spread:  the pixels over which the reference was smoothed, and by which it may be off.
    """

    shape: Shape
    node: Indices
    depth: Floats
    points: Floats
    normals: Floats
    pieces: tuple[tuple[int, bool], ...]
    vertical: bool | None = None
    smoothing: float = 0.0
    spread: float = 0.0

    @classmethod
    def fragment(cls, shape: Shape, heights: Floats, vertical: bool) -> Self:
        """One node for each column, in pieces between the jumps of these heights."""
        depth, node = np.indices(shape).reshape(2, -1)[:: -1 if vertical else 1]
        order = np.s_[:, :: -1 if vertical else 1]
        points = np.column_stack([np.full(len(heights), -0.5), np.arange(len(heights))])[order]
        rises = np.abs(np.diff(heights))
        jumps = 1 + np.flatnonzero(rises > _JUMP + 4 * np.median(np.append(rises, 0)))
        pieces = tuple((int(count), False) for count in np.diff([0, *jumps, len(heights)]))
        normals = np.tile([1.0, 0.0], (len(heights), 1))[order]
        return cls(shape, node, depth + 0.5, points, normals, pieces, vertical)

    @classmethod
    def around(cls, cover: Floats, smoothing: float, spread: float) -> Self | None:
        """The outlines of where `cover` is over a half; None if it has none."""
        from scipy.spatial import KDTree

        if not (lines := [_smoothed(*line, smoothing) for line in traced(cover)]):
            return None
        points = np.concatenate([line for line, _ in lines])
        normals = np.concatenate([_normals(*line) for line in lines])
        marked = np.ones(cover.shape, bool)
        places = np.rint(points).astype(int).clip(0, np.subtract(cover.shape, 1))
        marked[*places.T] = False
        distance, nearest = distance_transform_edt(marked, return_indices=True)
        numbers = np.zeros(cover.shape, np.int64)
        numbers[*places.T] = np.arange(len(points))
        node, pixels = numbers[*nearest].ravel(), np.indices(cover.shape).reshape(2, -1).T
        near = np.flatnonzero(distance < 10 + smoothing)
        node[near] = KDTree(points).query(pixels[near])[1]
        along = np.einsum("ij,ij->i", pixels - points[node], normals[node])
        depth = np.copysign(distance.ravel(), along)
        depth[near] = along[near]
        pieces = tuple((len(line), closed) for line, closed in lines)
        return cls(
            (cover.shape[0], cover.shape[1]), node, depth, points, normals, pieces, None, smoothing, spread
        )

    @cached_property
    def terms(self) -> tuple[Floats, Floats]:
        """Shapes of unit norm that add up to the heights, as (nodes, terms), and each one's frequency."""
        share = min(_MOST_TERMS / len(self.points), 1)
        shapes, frequencies = zip(*(_terms(*piece, share) for piece in self.pieces), strict=True)
        return block_diag(*shapes), np.concatenate(frequencies)

    @property
    def least_variances(self) -> Floats:
        """Of each term. The reference was drawn from the same readings, and must not count as known."""
        passed = np.exp(-((np.pi * self.terms[1] * self.smoothing) ** 2) * 2)
        return self.spread**2 * 2.5 * self.smoothing * passed

    def slopes(self, heights: Floats) -> Floats:
        """Against the reference."""
        parts = zip(self._split(heights), self.pieces, strict=True)
        smooth = (
            gaussian_filter1d(np.gradient(part), SLOPE_SMOOTHING) if count > 1 else [0]
            for part, (count, _) in parts
        )
        return np.concatenate([*smooth]).clip(-3, 3)

    def outlines(self, heights: Floats) -> tuple[Floats, ...]:
        """Each as (points, 2), in rows and columns of pixel centres. A closed one ends where it began."""
        moved = self.points + heights[:, None] * self.normals
        if self.vertical is not None:
            return (moved,)
        parts = zip(self._split(moved), self.pieces, strict=True)
        return tuple(np.vstack([part, part[:1]]) if closed else part for part, (_, closed) in parts)

    def _split(self, rows: Floats) -> list[Floats]:
        return np.split(rows, np.cumsum([count for count, _ in self.pieces])[:-1])


def traced(cover: NDArray[np.floating]) -> list[tuple[Floats, bool]]:
    """Where `cover` crosses a half: lines of (row, column) a pixel apart, and whether each is closed."""
    from contourpy import contour_generator

    lines = []
    for found in contour_generator(z=cover).lines(0.5) if min(cover.shape) > 1 else ():
        line = np.asarray(found)[:, ::-1]
        travelled = np.append(0, np.cumsum(np.hypot(*np.diff(line, axis=0).T)))
        if travelled[-1] >= _SHORTEST:
            closed = bool((line[0] == line[-1]).all())
            places = np.linspace(0, travelled[-1], round(travelled[-1]) + 1 - closed, endpoint=not closed)
            lines.append((np.column_stack([np.interp(places, travelled, each) for each in line.T]), closed))
    return lines


def _smoothed(line: Floats, closed: bool, smoothing: float) -> tuple[Floats, bool]:
    smoothing = min(smoothing, len(line) / 16)
    margin = int(4 * smoothing) + 1
    padding = ((margin, margin), (0, 0))
    padded = np.pad(line, padding, "wrap") if closed else np.pad(line, padding, "reflect", reflect_type="odd")
    # Smoothing twice, and taking the difference back, keeps a circle from shrinking.
    once = gaussian_filter1d(padded, smoothing, axis=0)
    return (2 * once - gaussian_filter1d(once, smoothing, axis=0))[margin:-margin], closed


def _normals(line: Floats, closed: bool) -> Floats:
    """Away from the covered side, which a traced line keeps to one hand."""
    tangents = np.roll(line, -1, axis=0) - np.roll(line, 1, axis=0) if closed else np.gradient(line, axis=0)
    return tangents[:, ::-1] * [-1, 1] / np.maximum(np.hypot(*tangents.T), 1e-9)[:, None]


def _terms(count: int, closed: bool, share: float) -> tuple[Floats, Floats]:
    along, numbers = (np.arange(count) + 0.5) / count, np.arange(1, min(max(int(share * count), 5), count))
    if closed:
        turns = (numbers + 1) // 2
        waves = np.cos(2 * np.pi * np.outer(along, turns) + np.pi / 2 * (numbers % 2))
        shapes, frequency = np.column_stack([np.ones(count), waves]), np.append(FREE, turns / count)
    else:
        # Cosines are level at both ends. With polynomials beside them, a smooth curve needs few.
        degree = min(count // 4, 3)
        polynomials = np.polynomial.legendre.legvander(2 * along - 1, degree)
        shapes = np.column_stack([polynomials, np.cos(np.pi * np.outer(along, numbers))])
        frequency = np.append([FREE, FREE, BEND, BEND][: degree + 1], numbers / (2 * count))
    return shapes / np.maximum(np.linalg.norm(shapes, axis=0), 1e-6), frequency
