"""A cyclic S-matrix, as a mask that slides past the scene gives."""

import numpy as np

from spc._support.limits import Shape, check_size
from spc._support.settings import Budget, settings
from spc.core.patterns import Bits
from spc.errors import InputError
from spc.plans.base import Queries, Whole, batches


@settings
class Cyclic(Whole):
    """One maximum-length sequence over the row-major pixels, moved on by a pixel for each mask.

    It has the next 2^n - 1 places that hold all the pixels, and as many masks.
    """

    kind = "cyclic"
    budget: Budget
    pairs: bool = False

    def run(self, shape: Shape) -> Queries:
        from scipy.signal import max_len_seq

        pixels = shape[0] * shape[1]
        line = max_len_seq(max(pixels.bit_length(), 2))[0] > 0
        if self.budget > len(line):
            raise InputError(
                f"A {shape[0]}x{shape[1]} frame has {len(line)} cyclic masks, not {self.budget}."
            )
        check_size(f"{self.budget:,} masks", self.budget * pixels // 8, "The Hadamard plan needs far less.")
        masks = np.lib.stride_tricks.sliding_window_view(np.append(line, line[:pixels]), pixels)
        for batch in batches(self.budget, pixels):
            yield Bits.whole_frame(shape, np.packbits(masks[batch.start : batch.stop], axis=1), self.coding)
