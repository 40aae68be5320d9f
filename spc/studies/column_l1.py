"""The paper's open question: l1 decoding of each column in the Haar basis, in place of MAP."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from spc import scenes, solvers
from spc.core.measurements import Measurements
from spc.decoders.edges.samples import nearest
from spc.errors import InputError

COLUMN_DECODERS = ("column-lasso", "column-dantzig")


@lru_cache(maxsize=1)
def _haar(height: int) -> NDArray[np.float64]:
    """Haar functions as columns. A step uses one of each scale."""
    coarse, details = np.eye(height), list[NDArray[np.float64]]()
    while coarse.shape[1] > 1:
        even, odd = np.pad(coarse, ((0, 0), (0, coarse.shape[1] % 2)), "edge").reshape(height, -1, 2).T
        coarse, details = (even + odd).T / np.sqrt(2), [(even - odd).T / np.sqrt(2), *details]
    return np.hstack([coarse, *details])


def decode(measurements: Measurements, method: str, sigma: float) -> NDArray[np.float64]:
    """Solve each column at the universal threshold for the known `sigma`, and hold it across its strip.

    Like MAP, it is told that a column is a step from -1 to +1: it returns the step nearest to the solution.
    """
    height, width = measurements.shape
    patterns = measurements.patterns[0]
    extents = patterns.extents()
    if patterns.coding == "mask" or (extents[:, 2:] != (height, 1)).any():
        raise InputError(f"{method} decodes only the columns plan.")
    solve = solvers.lasso if method == "column-lasso" else solvers.dantzig
    lefts = np.unique(extents[:, 1]).astype(np.int64)
    steps = []
    for left in lefts:
        rows = extents[:, 1] == left
        signs = patterns[rows].inner_weights()[:, :, 0].astype(float)
        threshold = max(sigma, 1e-6) * np.sqrt(2 * np.log(height) * height * len(signs))
        column = _haar(height) @ solve(signs @ _haar(height), measurements.values[rows, 0], threshold).x
        steps.append(np.argmin(np.concatenate([[0], np.cumsum(column)])))
    return scenes.from_boundary(np.array(steps)[nearest(lefts, width)], height)
