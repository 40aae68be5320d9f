"""The paper's conventional sampling."""

import numpy as np

from spc._support.limits import Shape
from spc._support.settings import Budget, settings
from spc.core.patterns import Boxes
from spc.errors import InputError
from spc.plans.base import Queries, Regional, batches, centres


@settings
class Raster(Regional):
    """Single pixels on a uniform lattice. An uneven budget gives some columns one pixel more."""

    kind = "raster"
    budget: Budget

    def run(self, shape: Shape) -> Queries:
        height, width = shape
        if self.budget > height * width:
            raise InputError(
                f"A {height}x{width} raster has at most {height * width} measurements, not {self.budget}."
            )
        square = round(np.sqrt(self.budget * width / height))
        columns = min(max(square, -(-self.budget // height)), width, self.budget)
        counts = np.diff(np.arange(columns + 1) * self.budget // columns)
        tops = np.concatenate([centres(count, height) for count in counts])
        lefts = np.repeat(centres(columns, width), counts)
        for batch in batches(self.budget, 16):
            yield Boxes.at(shape, tops[batch.start : batch.stop], lefts[batch.start : batch.stop])
