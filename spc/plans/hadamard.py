"""Rows of a Hadamard matrix: stored in 4 bytes each and decoded through a fast transform."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from spc._support import seeded
from spc._support.limits import Shape
from spc._support.settings import Budget, Seed, settings
from spc.core.patterns import HadamardRows
from spc.errors import InputError
from spc.operators import hadamard
from spc.plans.base import Plan, Queries, batches

Order = Literal["scrambled", "natural", "sequency", "cake-cutting"]

_LAYOUTS: dict[Order, hadamard.Layout] = {
    "scrambled": "scrambled",
    "natural": "flat",
    "sequency": "grid",
    "cake-cutting": "grid",
}


@settings
class Hadamard(Plan):
    """Whole-frame +-1 patterns, starting with the all-on row. A larger budget extends the same sequence.

    scrambled:     random rows over shuffled pixels, which act like Rademacher patterns.
    natural:       Sylvester order over row-major pixels.
    sequency:      coarse to fine, by the width of a pattern's stripes.
    cake-cutting:  coarse to fine, by the number of pieces that a pattern cuts the frame into.
    """

    kind = "hadamard"
    exposures_per_measurement = 2
    budget: Budget
    order: Order = "scrambled"
    seed: Seed = 0

    def run(self, shape: Shape) -> Queries:
        rows = self._sequence(shape).astype(np.uint32)
        if self.budget > len(rows):
            raise InputError(
                f"A {shape[0]}x{shape[1]} frame has at most {len(rows)} Hadamard patterns in "
                f"{self.order} order, not {self.budget}."
            )
        seed = self.seed if self.order == "scrambled" else 0
        for batch in batches(self.budget, 4):
            yield HadamardRows(
                shape, _LAYOUTS[self.order], seed, rows[batch.start : batch.stop], coding="pair"
            )

    def _sequence(self, shape: Shape) -> NDArray[np.intp]:
        size = hadamard.next_power_of_two(shape[0] * shape[1])
        if self.order == "natural":
            return np.arange(size)
        if self.order == "scrambled":
            return np.append(0, 1 + seeded.permutation(seeded.stream(self.seed, 0), size - 1))
        height, width = map(hadamard.next_power_of_two, shape)
        down, across = np.ix_(hadamard.sign_changes(height), hadamard.sign_changes(width))
        # Sign changes per pixel, over a common denominator, so that oblong frames refine evenly.
        vertical, horizontal = down * width, across * height
        keys = [vertical + horizontal, np.maximum(vertical, horizontal)]
        if self.order == "cake-cutting":
            keys.append((down + 1) * (across + 1))
        # On a padded frame, the rows within the frame's own size are a basis at every scale. The rest wait.
        keys.append((np.arange(height)[:, None] >= shape[0]) | (np.arange(width) >= shape[1]))
        return np.lexsort([key.ravel() for key in keys])
