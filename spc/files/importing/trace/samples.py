"""A trace as running sums, from which the mean of any stretch is one subtraction."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from spc.errors import InputError

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

CHUNK = 1 << 22
_AMPLE, _ENOUGH = 128, 12
"""Points for each exposure: more are never needed, and fewer are not taken to save memory."""
_MOST_POINTS = 1 << 23


@dataclass(frozen=True, eq=False)
class Samples:
    """Each point is the mean of `step` samples. `sums` has a row more than there are points.

    `total` is the channels' mean of `sums`. Both leave out `level`, so that they keep their precision.
    """

    sums: Floats
    total: Floats
    level: Floats
    step: int

    @classmethod
    def of(cls, table: NDArray[Any], count: int) -> Self:
        length, channels = table.shape
        step = max(length // (_AMPLE * count), min(length // _MOST_POINTS, length // (_ENOUGH * count)), 1)
        level, sums = (
            np.median(table[:: length // 999 + 1].astype(float), axis=0),
            np.zeros((length // step + 1, channels)),
        )
        rows = max(CHUNK // (step * channels), 1)
        for first in range(1, len(sums), rows):
            part = sums[first : first + rows]
            chunk = table[(first - 1) * step :][: len(part) * step]
            if not (finite := np.isfinite(chunk)).all():
                raise InputError(
                    f"Sample {(first - 1) * step + finite.all(axis=1).argmin() + 1:,} is not finite, "
                    "as when a scope is out of range."
                )
            np.subtract(chunk.reshape(-1, step, channels).mean(axis=1, dtype=float), level, out=part)
        np.cumsum(sums, axis=0, out=sums)
        return cls(sums, sums[:, 0] if channels == 1 else sums.mean(axis=1), level, step)

    def __len__(self) -> int:
        return len(self.sums) - 1

    def place(self, samples: Floats) -> Floats:
        """From times counted in samples to times counted in points."""
        return (samples - (self.step - 1) / 2) / self.step

    def after(self, times: Floats) -> Indices:
        """The first point at or after each time."""
        return np.ceil(times - 1e-6).clip(0, len(self)).astype(np.intp)

    def mean(self, first: Indices, stop: Indices) -> Floats:
        """Over all channels, less the level; 0 where the stretch is empty."""
        return (self.total[stop] - self.total[first]) / np.maximum(stop - first, 1)

    def means(self, first: Indices, stop: Indices) -> Floats:
        return (self.sums[stop] - self.sums[first]) / (stop - first)[:, None] + self.level
