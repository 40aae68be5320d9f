"""Letting an adaptive plan ask for boxes as if the light were even."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from spc.core.patterns import Boxes

_TOO_DIM, _WELL_LIT = 0.2, 0.5


class Lighting:
    def __init__(self, flat: NDArray[np.float64]) -> None:
        self._flat = flat
        self._sums = np.pad(flat.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))

    def sensitivity(self, asked: Boxes) -> NDArray[np.float64]:
        """The mean of the flat field over each box; 1 for an empty one."""
        top, left, height, width = asked.boxes.T
        bottom, right, sums = top + height, left + width, self._sums
        total = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
        return np.divide(total, height * width, out=np.ones(len(asked)), where=height * width > 0)

    def moved_into_the_light(self, asked: Boxes) -> Boxes:
        """Boxes outside the beam would read as black, so the nearest lit place answers for them."""
        dim = self.sensitivity(asked) < _TOO_DIM
        if not dim.any():
            return asked
        boxes = asked.boxes.copy()
        corners, sizes = boxes[dim, :2], boxes[dim, 2:]
        row, column = (corners + sizes // 2).T
        boxes[dim, :2] = np.clip(self._nearest_lit[:, row, column].T - sizes // 2, 0, asked.shape - sizes)
        return Boxes(asked.shape, boxes, coding=asked.coding)

    def evened(self, shown: Boxes, values: NDArray[np.float64]) -> NDArray[np.float64]:
        return values / np.maximum(self.sensitivity(shown), _TOO_DIM)

    @cached_property
    def _nearest_lit(self) -> NDArray[np.int32]:
        from scipy.ndimage import distance_transform_edt

        # Well inside the beam, as the flat field is least certain at its edge.
        depth = distance_transform_edt(self._flat >= _WELL_LIT * min(self._flat.max(), 1))
        outside = depth < min(1 + min(self._flat.shape) / 32, depth.max())
        return distance_transform_edt(outside, return_distances=False, return_indices=True)
