"""The light on the borders between on and off mirrors, for every kind of pattern and to the same bits."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from spc.core.patterns import Bits, Boxes, HadamardRows, Patterns
from spc.core.patterns.placed import Placed
from spc.operators import borders, hadamard

Doubles = NDArray[np.float64]


class Edges:
    """Of an image (height, width, channels), which is rounded to a grid on which every sum is exact."""

    def __init__(self, image: Doubles) -> None:
        headroom = 48 - (image.shape[0] * image.shape[1]).bit_length()
        grid = np.ldexp(1.0, np.maximum(np.frexp(np.abs(image).max(axis=(0, 1)))[1] - headroom, -900))
        self._scenes = np.ascontiguousarray(np.moveaxis(np.rint(image / grid) * grid, 2, 0))
        self._spectrum: tuple[hadamard.Basis, Doubles] | None = None

    def light(self, patterns: Patterns) -> Doubles:
        """Shaped (exposures, channels). A checkerboard has about eight times the light that it passes."""
        match patterns:
            case Boxes(coding="mask"):
                return self._of_boxes(patterns.boxes)
            case Bits() if patterns.size != patterns.shape:
                return self._of_patches(patterns)
            case HadamardRows():
                if self._spectrum is None or self._spectrum[0] is not patterns.basis:
                    self._spectrum = (
                        patterns.basis,
                        borders.of_hadamard(patterns.basis, self._scenes, borders.NEAREST),
                    )
                each = self._spectrum[1][:, patterns.rows]
            case Placed():
                return self.light(Bits.showing(patterns))
            case _:
                each = patterns.borders(self._scenes, borders.NEAREST)
        return np.repeat(each.T, patterns.per_pattern, axis=0)

    @cached_property
    def _runs(self) -> tuple[Doubles, Doubles]:
        """Running sums along the borders between rows, and along those between columns."""
        scenes = self._scenes
        between_rows = np.pad(scenes[:, 1:] + scenes[:, :-1], ((0, 0), (1, 1), (1, 0)))
        between_columns = np.pad(scenes[:, :, 1:] + scenes[:, :, :-1], ((0, 0), (1, 0), (1, 1)))
        return between_rows.cumsum(axis=2), between_columns.cumsum(axis=1)

    def _of_boxes(self, boxes: NDArray[np.int32]) -> Doubles:
        """Each side of a box is a run of borders, unless it lies on the frame's."""
        top, left, height, width = boxes.T
        bottom, right, (rows, columns) = top + height, left + width, self._runs
        sides = [rows[:, edge, right] - rows[:, edge, left] for edge in (top, bottom)]
        sides += [columns[:, bottom, edge] - columns[:, top, edge] for edge in (left, right)]
        return np.transpose(np.sum(sides, axis=0) * (height * width > 0))

    def _of_patches(self, patterns: Bits) -> Doubles:
        """Each mask with a rim of off mirrors, wherever that is on the frame."""
        patches = patterns.patches()
        masks = np.stack([patches, ~patches][: patterns.per_pattern], axis=1)
        light = np.empty((len(patterns), patterns.per_pattern, len(self._scenes)))
        origins, which = np.unique(patterns.origins, axis=0, return_inverse=True)
        order = np.argsort(which.ravel(), kind="stable")
        for origin, rows in zip(
            origins, np.split(order, np.cumsum(np.bincount(which.ravel()))[:-1]), strict=True
        ):
            before, after = (
                np.minimum(origin, 1),
                np.minimum(np.subtract(patterns.shape, origin + patterns.size), 1),
            )
            rimmed = np.pad(masks[rows], ((0, 0), (0, 0), *zip(before, after, strict=True)))
            (top, left), (height, width) = origin - before, rimmed.shape[2:]
            scenes = self._scenes[:, top : top + height, left : left + width]
            links = zip(
                borders.neighbours(rimmed, borders.NEAREST),
                borders.neighbours(scenes, borders.NEAREST),
                strict=True,
            )
            light[rows] = sum(
                np.tensordot(one != other, first + second, ((2, 3), (1, 2)))
                for (one, other), (first, second) in links
            )
        return light.reshape(-1, len(self._scenes))
