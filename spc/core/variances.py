"""The one fit of noise: a variance that is a sum of parts, such as read noise and shot noise."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def refit(
    parts: Floats,
    terms: Floats,
    squares: Floats,
    freedom: ArrayLike = 1.0,
    least: ArrayLike = 0.0,
    steps: int = 4,
) -> Floats:
    """Raise the likelihood that each squared residual has the mean `freedom * (terms @ parts)`.

    The steps multiply, so parts stay positive, and at or above `least`.
    """
    for _ in range(steps):
        precision = 1 / (terms @ parts + 1e-150)
        seen = (squares * precision * precision) @ terms
        parts = np.maximum(parts * seen / ((np.asarray(freedom) * precision) @ terms + 1e-300), least)
    return parts


def resolution(readings: NDArray[np.float64]) -> float:
    """The step of the converter, as far as readings of order 1 show one; else 0."""
    gaps = np.diff(np.sort(readings))
    return float(gaps[gaps > 1e-9].min()) if (gaps > 1e-9).any() else 0.0


def rounding_variance(step: float) -> float:
    return step**2 / 12
