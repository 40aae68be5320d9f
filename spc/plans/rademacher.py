"""Random +-1 projections: of one column at a time, as in the paper, or of the whole frame."""

import numpy as np

from spc._support import seeded
from spc._support.limits import Shape, check_size
from spc._support.settings import Budget, Count, Seed, settings
from spc.core.patterns import Bits
from spc.errors import InputError
from spc.plans.base import Queries, Regional, Whole, batches, centres


def column_count(columns: int | None, budget: int, shape: Shape) -> int:
    """The number of columns to visit. Left out, each gets about 0.8 log2(height) measurements."""
    height, width = shape
    if columns is None:
        return min(max(budget // max(round(0.8 * np.log2(height)), 4), 1), width)
    if columns > min(width, budget):
        raise InputError(
            f"columns is {columns}, but a frame {width} wide with a budget of {budget} "
            f"allows at most {min(width, budget)}."
        )
    return columns


def _check_storage(budget: int, pixels: int) -> None:
    advice = "The Hadamard plan needs only 4 bytes a pattern."
    check_size(f"{budget:,} random patterns of {pixels:,} pixels", budget * -(-pixels // 8), advice)


@settings
class Columns(Regional):
    """Projections of evenly spaced columns, taken in turn so that any prefix covers the frame."""

    kind = "columns"
    exposures_per_measurement = 2
    budget: Budget
    columns: Count | None = None
    seed: Seed = 0

    def run(self, shape: Shape) -> Queries:
        height, width = shape
        lefts = centres(column_count(self.columns, self.budget, shape), width)
        _check_storage(self.budget, height)
        for batch in batches(self.budget, -(-height // 8)):
            origins = np.zeros((len(batch), 2), np.int32)
            origins[:, 1] = lefts[np.arange(batch.start, batch.stop) % len(lefts)]
            bits = seeded.bit_rows(seeded.stream(self.seed, 0), batch.start, len(batch), height)
            yield Bits(shape, (height, 1), origins, bits, coding="pair")


@settings
class Rademacher(Whole):
    """Projections of the whole frame. A larger budget extends the same sequence."""

    kind = "rademacher"
    budget: Budget
    seed: Seed = 0
    pairs: bool = True

    def run(self, shape: Shape) -> Queries:
        pixels = shape[0] * shape[1]
        _check_storage(self.budget, pixels)
        for batch in batches(self.budget, -(-pixels // 8)):
            bits = seeded.bit_rows(seeded.stream(self.seed, 0), batch.start, len(batch), pixels)
            yield Bits.whole_frame(shape, bits, self.coding)
