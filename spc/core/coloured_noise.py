"""Noise with a spectrum: hum, flicker whose phase wanders, and the slow wander of a lamp."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from spc.operators.kalman import Filter

Floats = NDArray[np.float64]


class Band(NamedTuple):
    """A Lorentzian: its centre and half-width in radians an exposure, and its variance.

    Hum has no width, and a lamp's wander is centred on 0.
    """

    frequency: float
    width: float
    power: float


def kalman_filter(bands: tuple[Band, ...], times: NDArray[Any], second: Floats, white: Floats) -> "Filter":
    """For rows that each read the exposure at `times`, plus `second` times the next one."""
    from spc.operators.kalman import Filter

    frequencies, widths, powers = np.array(bands).T
    poles = 1j * frequencies - widths
    return Filter(poles, powers.copy(), times, 1 + np.outer(second, np.exp(poles)), white)


@dataclass(frozen=True, eq=False)
class ColouredNoise:
    """The part of the values' noise that is not white.

    bands:    with their powers in units of the white variance.
    times:    the exposure of each value.
    removed:  its likeliest course, which has been taken out of the values for decoders that do not whiten.
    """

    bands: tuple[Band, ...]
    times: NDArray[np.intp]
    removed: Floats

    @cached_property
    def _filter(self) -> "Filter":
        return kalman_filter(self.bands, self.times, np.zeros(len(self.times)), np.ones(len(self.times)))

    @cached_property
    def deviations(self) -> Floats:
        """How many times noisier than white noise each value is, given all those before it."""
        return np.sqrt(self._filter.variances)

    def whitened(self, series: NDArray[Any]) -> NDArray[Any]:
        """Series shaped (count, values), mixed so that only white noise of the same size is left in them."""
        return np.divide(self._filter.innovations(series), self.deviations, dtype=series.dtype)

    def adjoint(self, series: NDArray[Any]) -> NDArray[Any]:
        """That of `whitened`."""
        return self._filter.adjoint(np.divide(series, self.deviations, dtype=series.dtype))

    def __getstate__(self) -> dict[str, Any]:
        return {"bands": self.bands, "times": self.times, "removed": self.removed}

    def __getitem__(self, kept: NDArray[np.bool_]) -> Self:
        return replace(self, times=self.times[kept], removed=self.removed[kept])
