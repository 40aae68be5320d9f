"""What a rig made of parts asks of its detector."""

from typing import Protocol, runtime_checkable

from spc.core.rig import Readings


class Detector(Protocol):
    """Reads the light on request, which is all that stepped timing needs.

    A spectrometer also has `wavelengths`: one for each channel, in nanometres.
    """

    name: str
    channels: int
    full_scale: float | None

    def read(self) -> Readings:
        """One fresh reading, begun after this call."""
        ...

    def close(self) -> None: ...


@runtime_checkable
class TriggeredDetector(Detector, Protocol):
    """Also reads once for each pulse on the modulator's trigger line."""

    def capacity(self, exposure: float, period: float) -> int:
        """The most pulses one `arm` may cover at this timing (seconds). Raises if it cannot keep it."""
        ...

    def arm(self, count: int) -> None:
        """Return once the detector is listening for `count` pulses."""
        ...

    def collect(self, seconds: float) -> Readings:
        """The readings of a sequence that lasts about `seconds`. Any other count than armed is an error."""
        ...
