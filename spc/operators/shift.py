"""Moving pictures by any fraction of a pixel."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape

Floats = NDArray[np.floating]

_TAPS = np.arange(-2, 4)
"""Lagrange's polynomial through six pixels. Unlike a windowed sinc, it moves smooth shading exactly."""


class Shift:
    """Moves pictures shaped (channels, height, width) down and right `by` so many pixels.

    known:  the pixels that come from within the frame. The others repeat its border.
    """

    def __init__(self, shape: Shape, by: tuple[float, float]) -> None:
        sources = [np.arange(length) - step for length, step in zip(shape, by, strict=True)]
        self._matrices = [_interpolation(each) for each in sources]
        self.known = np.outer(*(np.abs(each - (len(each) - 1) / 2) <= len(each) / 2 for each in sources))

    def forward(self, images: Floats) -> Floats:
        return _separably(self._matrices, images)

    def adjoint(self, images: Floats) -> Floats:
        return _separably([each.T for each in self._matrices], images)


def _interpolation(places: Floats) -> Any:
    from scipy.sparse import csr_array

    taps = np.floor(places).astype(int)[:, None] + _TAPS
    gaps, others = places[:, None] - taps, ~np.eye(len(_TAPS), dtype=bool)
    ratios = gaps[:, None] / np.where(others, _TAPS[:, None] - _TAPS, 1)
    weights = ratios.prod(axis=2, where=others).astype(np.float32)
    rows, columns = np.indices(taps.shape)[0].ravel(), taps.clip(0, len(places) - 1).ravel()
    return csr_array((weights.ravel(), (rows, columns)), (len(places), len(places)))


def _separably(matrices: list[Any], images: Floats) -> Floats:
    for axis, matrix in enumerate(matrices, 1):
        lines = images.swapaxes(0, axis)
        images = (matrix @ lines.reshape(len(lines), -1)).reshape(lines.shape).swapaxes(0, axis)
    return np.ascontiguousarray(images)
