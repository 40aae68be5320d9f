"""What the solver needs to know about a penalty."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape

Singles = NDArray[np.float32]
Images = NDArray[np.float32]
"""Shaped (channels, height, width)."""


class Prior(ABC):
    """A convex penalty that is small for likely pictures and grows in proportion to their contrast.

    `threshold` is the shrinkage at which the solver is quickest, on complete data of unit spread. It also
    sets the scale of the prior's weight. A `local` prior links only neighbouring pixels, so it is slow to
    even out areas that are large for the number of readings.
    """

    method: ClassVar[str]
    basis: ClassVar[str | None] = None
    threshold: ClassVar[float]
    local: ClassVar[bool] = True

    @abstractmethod
    def memory_size(self, shape: Shape) -> int:
        """How many numbers `shrink` keeps for each channel."""

    @abstractmethod
    def shrink(self, images: Images, thresholds: Singles, nonnegative: bool, memory: Singles) -> Images:
        """Approach the minimum of `|x - images|^2 / 2 + threshold * penalty(x)` in each channel.

        `memory` starts as zeros and carries the work over from call to call, so the answer becomes exact as
        `images` settles. `images` may be overwritten.
        """


def floor(nonnegative: bool) -> np.float32:
    """The lowest value that a pixel may take."""
    return np.float32(0 if nonnegative else np.finfo(np.float32).min)
