"""The two ways to keep a modulator and a detector in step. Times are in seconds."""

from typing import Annotated

from pydantic import AfterValidator

from spc._support.settings import NonNegative, Positive, settings

_LONGEST = 30


def _in_seconds(time: float) -> float:
    if time > _LONGEST:
        raise ValueError(f"times are in seconds, up to {_LONGEST}, so {time:g} is too long (2 ms is 0.002)")
    return time


_SECONDS = AfterValidator(_in_seconds)


@settings
class Stepped:
    """Show a mask, wait `settle` (by default as long as the modulator asks), and read."""

    settle: Annotated[NonNegative, _SECONDS] | None = None


@settings
class Triggered:
    """Upload masks, arm the detector, and let the modulator light each for `exposure`, `dark` apart."""

    exposure: Annotated[Positive, _SECONDS] = 0.002
    dark: Annotated[Positive, _SECONDS] = 0.0005

    @property
    def period(self) -> float:
        return self.exposure + self.dark
