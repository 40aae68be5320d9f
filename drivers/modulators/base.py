"""What a rig made of parts asks of its modulator."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc.core.mirrors import MirrorMap

_USB_BITS_PER_SECOND = 300e6


class Modulator(ABC):
    """Holds one mask at a time, which is all that stepped timing needs."""

    name: str
    size: Shape
    """Rows and columns of mirrors."""
    settle: float = 0.1
    """Seconds after `show` returns by which the mask is sure to be lit."""
    grey: bool = False
    """Whether `show` also takes floats from 0 to 1."""

    @abstractmethod
    def show(self, mirrors: NDArray[Any]) -> None:
        """Put up a bool frame shaped `size`, and keep it there."""

    def confirm(self) -> None:
        """Raise if the frame that was last shown is no longer there. Called once it has been read."""
        return

    def idle(self) -> None:
        """Rest the mirrors until they are next used."""
        self.show(np.zeros(self.size, bool))

    @abstractmethod
    def close(self) -> None:
        """Release the device. A rig calls this once, after `idle`."""


class TriggeredModulator(Modulator):
    """Also plays a stored sequence by its own clock, with its trigger line high during each exposure."""

    @abstractmethod
    def capacity(self, exposure: float, period: float) -> int:
        """The most masks in one sequence at this timing (seconds). Raises if it cannot keep it."""

    @abstractmethod
    def upload(self, masks: NDArray[np.bool_], mapping: MirrorMap, exposure: float, period: float) -> None:
        """Store masks (count, *mapping.shape) as the sequence, and leave the trigger line low."""

    def upload_seconds(self, masks: NDArray[np.bool_], mapping: MirrorMap) -> float:
        """About how long these masks add to an upload. The default is for packed bits over USB 2."""
        return len(masks) * self.size[0] * self.size[1] / _USB_BITS_PER_SECOND

    @abstractmethod
    def start(self) -> None:
        """Play the sequence once, without waiting for it."""

    @abstractmethod
    def finish(self) -> None:
        """End a sequence whose readings have arrived. Raises if the device reports a fault in it."""


def microseconds(seconds: float) -> int:
    return round(seconds * 1e6)
