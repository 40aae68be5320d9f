"""From the light on a detector to its readings."""

from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from drivers.bench.settings import BenchSettings
from spc.core.rig import SATURATED, Readings

Table = NDArray[np.float64]
"""Shaped (exposures, channels)."""


class Electronics:
    """An amplifier and a converter. They remember earlier exposures, so they must see all in order."""

    def __init__(self, bench: BenchSettings, white: float, pixels: int, channels: int) -> None:
        self._bench, self._white, self._frame, self._channels = bench, white, white * pixels, channels
        self._dark = (bench.offset + bench.ambient) * white
        self._range = (bench.full_scale or np.inf) * self._frame
        self._lost = np.sort(bench.lost_triggers)
        self.full_scale = abs(bench.gain) * (abs(self._dark) + self._range) if bench.full_scale else None
        self.rest()

    def rest(self) -> None:
        """Forget all masks, as after a long time with room light alone."""
        memory = self._bench.lag + len(self._lost) + 1
        self._earlier = np.full((memory, self._channels), self._bench.ambient * self._white)
        self._held = self._earlier[-1]

    def read(self, light: Table, noise: Table | float, start: int, seconds: float) -> Readings:
        """Read exposures from `start` on. `noise` is what the amplifier adds, in pixels."""
        bench = self._bench
        level = self._delayed(self._settled(light, seconds), start)
        level = level / (1 + bench.nonlinearity * np.abs(level) / self._frame)
        if bench.power != 1:
            level = np.sign(level) * self._frame * np.abs(level / self._frame) ** bench.power
        if bench.coupling:
            held = _low_passed(level, float(np.exp(-seconds / bench.coupling)), self._held)
            level, self._held = level - held, held[-1] if len(held) else self._held
        level += (bench.offset + noise) * self._white
        level[:, list(bench.dead_channels)] = bench.offset * self._white
        if step := bench.adc_step * self._white:
            level = np.rint(level / step) * step
        clipped = (np.abs(level - self._dark) >= self._range).any(axis=1)
        level = np.clip(level, self._dark - self._range, self._dark + self._range)
        readings = bench.gain * level
        if bench.word:
            half = 2.0 ** (bench.word - 1)
            readings = (np.rint(readings) + half) % (2 * half) - half
        return Readings.of(readings, SATURATED * clipped)

    def _settled(self, light: Table, seconds: float) -> Table:
        """The output of a first-order filter at the end of each exposure."""
        if not self._bench.settling:
            return light
        return _low_passed(light, float(np.exp(-seconds / self._bench.settling)), self._earlier[-1])

    def _delayed(self, level: Table, start: int) -> Table:
        memory, positions = len(self._earlier), np.arange(len(level))
        line = np.concatenate([self._earlier, level])
        self._earlier = line[-memory:]
        slipped = np.searchsorted(self._lost, start + positions, side="right")
        return line[memory + positions - self._bench.lag - slipped]


def _low_passed(table: Table, carry: float, before: NDArray[np.float64]) -> Table:
    """The output of a first-order filter, which stood at `before`."""
    channels = [
        list(accumulate(series, lambda held, now: now + carry * (held - now), initial=first))[1:]
        for series, first in zip(table.T.tolist(), before.tolist(), strict=True)
    ]
    return np.array(channels).T
