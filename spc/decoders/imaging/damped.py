"""Damped least squares, by a few conjugate gradients."""

from collections.abc import Callable
from typing import Any

import numpy as np

from spc.decoders.imaging.prior import Images, Singles
from spc.decoders.imaging.vectors import dot


def correction(
    forward: Callable[[Images], Singles],
    adjoint: Callable[[Singles], Images],
    residuals: Singles,
    damping: Singles,
    tolerance: float,
    most: int,
) -> Images:
    """The x that minimises `|forward(x) - residuals|^2 + damping * |x|^2` in each channel.

    It stops when the gradient has fallen to `tolerance` of its size, which for orthonormal rows is at once.
    """
    pulled = adjoint(residuals)
    shape, damping = pulled.shape, damping.reshape(-1, 1).astype(np.float32)
    gradient = pulled.reshape(len(pulled), -1)
    direction: Any
    found, direction, slope = np.zeros_like(gradient), gradient, dot(gradient, gradient)
    goal = tolerance**2 * slope + np.finfo(np.float32).tiny ** 0.5
    for _ in range(most):
        if not (active := slope > goal).any():
            break
        change = forward(direction.reshape(shape))
        curvature = dot(change, change) + damping[:, 0] * dot(direction, direction)
        step = np.divide(slope, curvature, out=np.zeros_like(slope), where=active)[:, None]
        found += step * direction
        residuals = np.asarray(residuals - step * change, np.float32)
        gradient = adjoint(residuals).reshape(found.shape) - damping * found
        slope, previous = dot(gradient, gradient), slope
        direction = gradient + np.divide(slope, previous, out=0 * slope, where=active)[:, None] * direction
    return found.reshape(shape)
