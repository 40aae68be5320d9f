"""Least squares by conjugate gradients (CGLS), for many right-hand sides at once and in their precision."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spc.decoders.imaging.vectors import dot

Map = Callable[[NDArray[Any]], NDArray[Any]]


class Solved(NamedTuple):
    images: NDArray[Any]
    residuals: NDArray[Any]
    converged: bool


def solve(
    forward: Map,
    adjoint: Map,
    values: NDArray[Any],
    damping: NDArray[Any],
    tolerance: float,
    most: int,
    start: NDArray[Any] | None = None,
) -> Solved:
    """The x that minimises `|forward(x) - values|^2 + damping * |x|^2` in each channel.

    It stops when the gradient has fallen to `tolerance` of its size, which for orthonormal rows is at once.
    Where that takes long, a `start` near the answer helps.
    """
    residuals = values if start is None else values - forward(start)
    pulled = adjoint(residuals)
    shape, damping = pulled.shape, damping.reshape(-1, 1).astype(values.dtype)
    found = (np.zeros_like(pulled) if start is None else start.copy()).reshape(len(pulled), -1)
    direction = gradient = pulled.reshape(found.shape) - damping * found
    slope = dot(gradient, gradient)
    goal = tolerance**2 * slope + np.finfo(values.dtype).tiny ** 0.5
    for _ in range(most):
        if not (active := slope > goal).any():
            break
        change = forward(direction.reshape(shape))
        curvature = dot(change, change) + damping[:, 0] * dot(direction, direction)
        step = np.divide(slope, curvature, out=np.zeros_like(slope), where=active)[:, None]
        found += step * direction
        residuals = np.asarray(residuals - step * change, values.dtype)
        gradient = adjoint(residuals).reshape(found.shape) - damping * found
        slope, previous = dot(gradient, gradient), slope
        direction = gradient + np.divide(slope, previous, out=0 * slope, where=active)[:, None] * direction
    return Solved(found.reshape(shape), residuals, bool((slope <= goal).all()))
