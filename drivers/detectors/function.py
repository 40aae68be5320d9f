"""A detector from one function of your own."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from drivers.detectors.base import Detector
from spc.core.rig import SATURATED, Readings
from spc.errors import RigError


class FunctionDetector(Detector):
    """Takes what `read()` returns as a reading: one number, or one per channel. Infinity means overload."""

    full_scale = None

    def __init__(self, read: Callable[[], ArrayLike], name: str = "function") -> None:
        self._read, self.name = read, name
        self.channels = len(self._values())

    def _values(self) -> np.ndarray:
        values = np.asarray(returned := self._read())
        if values.dtype.kind not in "biuf" or not values.size:
            raise RigError(f"{self.name} must return one real number for each channel, not {returned!r}.")
        return values.flatten()

    def read(self) -> Readings:
        values = self._values()
        return Readings.of(values[None], SATURATED if np.isinf(values).any() else 0)

    def close(self) -> None:
        return
