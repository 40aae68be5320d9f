"""The paper's 3-D class: a volume with its step along axis 0, sampled on a grid of columns.

The sampled columns, side by side, make an ordinary frame to capture and decode with `map`.
"""

import numpy as np
from numpy.typing import ArrayLike

from spc.decoders.edges.samples import Floats, nearest
from spc.errors import InputError
from spc.plans.base import centres


def grid_frame(volume: ArrayLike, side: int) -> Floats:
    """The columns at the middles of `side` x `side` tiles, as a frame shaped (depth, side * side)."""
    array = np.asarray(volume, np.float64)
    if array.ndim != 3 or not 1 <= side <= min(array.shape[1:]):
        raise InputError(f"A {side}x{side} grid of columns does not fit a volume of shape {array.shape}.")
    rows, columns = (centres(side, length) for length in array.shape[1:])
    return array[:, rows[:, None], columns].reshape(len(array), -1)


def hold_across_tiles(frame: Floats, shape: tuple[int, int, int]) -> Floats:
    """The volume of `shape` in which each column of a decoded `grid_frame` fills its tile."""
    side = round(np.sqrt(frame.shape[1]))
    if frame.shape != (shape[0], side * side):
        raise InputError(f"A frame of shape {frame.shape} is no grid of columns from a volume of {shape}.")
    rows, columns = (nearest(centres(side, length), length) for length in shape[1:])
    return frame.reshape(-1, side, side)[:, rows[:, None], columns]
