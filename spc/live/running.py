"""The network's picture of a growing capture, each a few steps on from the one before."""

from dataclasses import replace

import numpy as np

from spc.core.evidence import FEWEST_READINGS
from spc.core.measurements import Floats, Measurements
from spc.core.patterns import Patterns
from spc.decoders.imaging import frames, learned
from spc.decoders.imaging.problem import Problem
from spc.decoders.network import denoiser
from spc.decoders.network.loop import Pass
from spc.operators.borders import NEAREST

_FIRST, _NEXT = Pass(6, 8.0, 1.5), Pass(2, 2.0, 1.2)
_MOST_VALUES = 1 << 17
"""Over all channels. The network would take a second over more."""


class Running:
    """Call it with one capture's measurements as they grow."""

    def __init__(self) -> None:
        self._last: Floats | None = None

    @staticmethod
    def suits(shape: tuple[int, int], channels: int) -> bool:
        quick = shape[0] * shape[1] * channels <= _MOST_VALUES
        return quick and learned.suits(shape, channels) and denoiser.runs()

    def __call__(self, measurements: Measurements) -> Floats | None:
        """The picture, or None while the measurements are too few."""
        if len(measurements) < FEWEST_READINGS:
            return None
        problem = Problem(_allowing_edge_loss(measurements), local=True)
        unit, start = problem.unit[:, None, None], problem.uniform_pictures()
        if self._last is not None:
            start = problem.lattice.from_frame((self._last / unit).astype(np.float32))
        images = learned.continued(problem, start, _FIRST if self._last is None else _NEXT)
        self._last = problem.lattice.to_frame(images) * unit
        return frames.picture(self._last)


def _allowing_edge_loss(measurements: Measurements) -> Measurements:
    """With the masks' borders as a nuisance. The judge is too slow to ask, and the loss would fill a tile."""
    even = np.ones((1, *measurements.shape))

    def borders(stack: Patterns) -> Floats:
        is_lossy = stack.orthogonal and stack.coding == "mask" and not stack.solid
        return stack.borders(even, NEAREST)[0] if is_lossy else np.zeros(len(stack))

    return replace(measurements, trends=measurements.each(borders)[:, None])
