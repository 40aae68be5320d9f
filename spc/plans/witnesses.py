"""Random pairs that no picture is made from. They weigh every error alike, so they can test any picture."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from spc._support import seeded
from spc._support.limits import Shape
from spc.core.measurements import Floats, Measurements
from spc.core.patterns import HadamardRows, Patterns
from spc.operators.hadamard import next_power_of_two

_FEWEST, _MOST, _EXPOSURES_EACH = 4, 32, 64
_FEWEST_EXPOSURES = 128
TO_STOP_BY = 64
"""So many give a picture's PSNR with a standard error of 0.8 dB."""


def count_for(exposures: int) -> int:
    """About 3 % of the exposures, or none if those are very few."""
    return int(np.clip(exposures // _EXPOSURES_EACH, _FEWEST, _MOST)) * (exposures >= _FEWEST_EXPOSURES)


def are_witnesses(patterns: Patterns) -> bool:
    """Whether a plan that brings witnesses means these as such."""
    return isinstance(patterns, HadamardRows)


def drawn(shape: Shape, count: int, seed: int) -> HadamardRows:
    seed, rows = seeded.stream(seed, 1), next_power_of_two(shape[0] * shape[1]) - 1
    chosen = 1 + (seeded.uniform(seed + 1, np.arange(count * bool(rows))) * rows).astype(np.uint32)
    return HadamardRows(shape, "scrambled", seed, np.unique(chosen), coding="pair")


class Witnesses:
    """`count` of them for one run, to be `shown` a few at a time."""

    def __init__(self, shape: Shape, count: int, seed: int) -> None:
        self._patterns, self._values = drawn(shape, count, seed), np.empty(0)

    def __len__(self) -> int:
        return len(self._patterns)

    @property
    def exposures_left(self) -> int:
        return 2 * (len(self) - len(self._values))

    def shown(self, share: float = 1.0) -> Generator[Patterns, Floats, None]:
        """Show those that are missing from this share of them."""
        if len(missing := self._patterns[len(self._values) : round(share * len(self))]):
            self._values = np.append(self._values, (yield missing))

    def measurements(self, variance: float) -> Measurements:
        """Those that were shown. `variance` is the noise of one exposure."""
        values = self._values[:, None]
        measured = Measurements(self._patterns.shape, (self._patterns[: len(values)],), values)
        return replace(measured, noise=np.full_like(values, np.sqrt(2 * variance)))
