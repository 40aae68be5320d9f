"""Differential ghost imaging (Ferri and co-authors, 2010), as a baseline."""

import numpy as np

from spc.core.measurements import Measurements
from spc.core.result import Result
from spc.decoders.imaging import frames


def decode(measurements: Measurements) -> Result:
    """The patterns' covariance with the readings, less what each pattern's own total explains of those.

    A correlation has no units, so it gets the gain and level that fit the readings best.
    """
    frames.check(measurements, bytes_per_pixel=32)
    values, uniform = measurements.values, measurements.uniform
    is_light = measurements.each(lambda stack: stack.carries_offset).all()
    totals = np.column_stack([uniform, *[np.ones(len(values))] * bool(is_light)])
    pictures = measurements.sensing.adjoint((values - totals @ np.linalg.lstsq(totals, values)[0]).T)
    pictures -= pictures.mean(axis=(1, 2), keepdims=True)
    for picture, read, echo in zip(pictures, values.T, measurements.sensing.forward(pictures), strict=True):
        scale = np.linalg.norm(uniform) / (np.linalg.norm(echo) or 1) or 1
        gain, level = np.linalg.lstsq(np.column_stack([scale * echo, uniform]), read)[0]
        picture[:] = scale * gain * picture + level
    return Result(frames.picture(pictures), "correlation")
