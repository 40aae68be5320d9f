"""Rows of a Hadamard matrix: stored in 4 bytes each and decoded through a fast transform."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from spc._support import seeded
from spc._support.limits import Shape
from spc._support.settings import Budget, Seed, settings
from spc.core.patterns import HadamardRows, Patterns
from spc.errors import InputError
from spc.operators import hadamard
from spc.plans.base import Queries, Whole, batches
from spc.plans.multilevel import Levels

Order = Literal["scrambled", "natural", "sequency", "cake-cutting", "russian-doll", "origami", "multilevel"]

_LAYOUTS: dict[Order, hadamard.Layout] = {
    "scrambled": "scrambled",
    "natural": "flat",
    "sequency": "grid",
    "cake-cutting": "grid",
    "russian-doll": "grid",
    "origami": "grid",
}


@settings
class Hadamard(Whole):
    """Whole-frame +-1 patterns, starting with the all-on row. A larger budget extends the same sequence.

    scrambled:     random rows over shuffled pixels, which act like Rademacher patterns.
    natural:       Sylvester order over row-major pixels.
    sequency:      coarse to fine, by the width of a pattern's stripes.
    cake-cutting:  coarse to fine, by the number of pieces that a pattern cuts the frame into.
    russian-doll:  the whole basis of each coarser grid first, and within that by the number of pieces.
    origami:       each pattern gives four, by folding it across and down, again by their pieces.
    multilevel:    each Walsh atom of a tile, mixed across all tiles, with fewer rows for finer atoms.

    pairs:  follow each mask with its complement. Without, a row costs one exposure.
    """

    kind = "hadamard"
    budget: Budget
    order: Order = "scrambled"
    seed: Seed = 0
    pairs: bool = True

    def run(self, shape: Shape) -> Queries:
        patterns: Patterns
        if self.order == "multilevel":
            levels = Levels.of(shape, self.seed)
            patterns = levels.patterns(levels.best(self.budget, levels.usual_strengths), self.coding)
        else:
            seed, rows = (
                self.seed if self.order == "scrambled" else 0,
                self._sequence(shape).astype(np.uint32),
            )
            patterns = HadamardRows(shape, _LAYOUTS[self.order], seed, rows, coding=self.coding)
        if self.budget > len(patterns):
            raise InputError(
                f"A {shape[0]}x{shape[1]} frame has at most {len(patterns)} Hadamard patterns in "
                f"{self.order} order, not {self.budget}."
            )
        for batch in batches(self.budget, 4):
            yield patterns[batch.start : batch.stop]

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
        pieces = (down + 1) * (across + 1)
        if self.order == "cake-cutting":
            keys.append(pieces)
        elif self.order == "russian-doll":
            # Each doll doubles the last: across, and then down.
            steps_down, steps_across = np.frexp(down)[1], np.frexp(across)[1]
            doll = np.maximum(steps_down, steps_across)
            keys += [pieces, (steps_down == doll) * (1 + (steps_across == doll)), doll]
        elif self.order == "origami":
            folds = range(1, max(height, width).bit_length())
            parent = sum((2 * (down >> fold & 1) + (across >> fold & 1)) << 2 * fold for fold in folds)
            keys += [pieces, parent + 0 * pieces]
        # On a padded frame, the rows within the frame's own size are a basis at every scale. The rest wait.
        keys.append((np.arange(height)[:, None] >= shape[0]) | (np.arange(width) >= shape[1]))
        return np.lexsort([key.ravel() for key in keys])
