"""The blur of the optics from a knife edge, and the gamma of a rig that shows greys."""

import numpy as np
from numpy.typing import NDArray

from spc._support import seeded
from spc._support.limits import Shape
from spc.acquisition.loop import capture
from spc.core import psf
from spc.core.calibration import Calibration
from spc.core.patterns import Grey
from spc.core.rig import Rig
from spc.errors import SpcError
from spc.plans import Hadamard
from spc.reconstruction.pipeline import reconstruct

_SIDE, _PAIRS = 64, 1024
_LEVELS, _VISITS, _HOLD = np.array([0, 0.3, 0.5, 0.7, 1]), 8, 4
_WORST = 0.25
"""The relative error beyond which a width or a gamma is not kept."""


def blur(rig: Rig, found: Calibration) -> tuple[float, float] | None:
    """The width of the Gaussian that blurs the frame's middle edge, and its error; None without one."""
    frame = found.upright_shape
    height, width = (min(side, _SIDE) for side in frame)
    region = (frame[0] - height) // 2, (frame[1] - width) // 2, height, width
    plan = Hadamard(min(_PAIRS, height * width), region=region)
    try:
        edge = reconstruct(capture(rig, plan, calibration=found), "boundary", psf=0)
    except SpcError:
        return None
    if edge.verdict != "supported" or edge.edge_width is None or edge.boundary is None:
        return None
    error = edge.settings["edge_width_error"]
    return (psf.width_for(edge.edge_width), error) if error < _WORST * max(edge.edge_width, 1) else None


def greys(shape: Shape) -> Grey:
    """Even greys in random order."""
    levels = _LEVELS[seeded.permutation(3, _VISITS * len(_LEVELS)) % len(_LEVELS)].repeat(_HOLD)
    return Grey(shape, np.broadcast_to(levels[:, None], (len(levels), shape[0] * shape[1])), coding="mask")


def gamma(shown: Grey, light: NDArray[np.float64]) -> tuple[float, float] | None:
    """The power of the level that gives the light, and its error; None if that is lost in noise."""
    visits = [light[shown.weights[:, 0] == level] for level in _LEVELS]
    dark, *between, bright = (each.mean() for each in visits)
    shares = (np.array(between) - dark) / (bright - dark or np.nan)
    if not (shares > 0).all():
        return None
    # Dim levels are weighed by their share, as noise moves their logarithms most.
    slopes = np.log(_LEVELS[1:-1]) * shares
    power = slopes @ (np.log(shares) * shares) / (slopes @ slopes)
    noise = np.sqrt(np.mean([each.var() / len(each) for each in visits]) * 2) / abs(bright - dark)
    error = float(noise / np.linalg.norm(slopes))
    return (float(power), error) if 0.1 <= power <= 10 and error < _WORST * power else None
