"""The angle and offset of a boundary that is straight."""

from collections.abc import Callable

import numpy as np

from spc.core.result import Line
from spc.decoders.edges.samples import Floats

_STRAIGHT = 0.4
"""The rms pixels by which a straight boundary may leave its line. Stairs of whole pixels give 0.29."""
_FEWEST_COLUMNS = 8


def line_through(boundary: Floats, length: int, covariance: Callable[[Floats], Floats]) -> Line | None:
    """`covariance(rows)` is that of `rows @ boundary`. Where the edge has left the frame does not count."""
    inside = (boundary > 0) & (boundary < length)
    if inside.sum() < _FEWEST_COLUMNS:
        return None
    design = np.vander(np.arange(len(boundary)) - (len(boundary) - 1) / 2, 2) * inside[:, None]
    rows = np.linalg.solve(design.T @ design, design.T)
    slope, offset = fit = rows @ boundary
    if (scatter := np.mean((boundary - design @ fit)[inside] ** 2)) > _STRAIGHT**2:
        return None
    slope_error, offset_error = np.sqrt(np.abs(np.diag(covariance(rows) + scatter * rows @ rows.T)))
    angle, angle_error = np.degrees([np.arctan(slope), slope_error / (1 + slope**2)])
    return Line(float(angle), float(angle_error), float(offset), float(offset_error))
