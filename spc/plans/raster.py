"""The paper's conventional sampling."""

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc._support.settings import Budget, settings
from spc.core.patterns import Boxes, answers
from spc.errors import InputError
from spc.plans.base import Conditions, Earlier, Plan, Queries, Regional, batches, centres
from spc.plans.stand_in import StandIn

Indices = NDArray[np.intp]


@settings
class Raster(Regional):
    """Single pixels on a uniform lattice. An uneven budget gives some columns one pixel more."""

    kind = "raster"
    budget: Budget

    def run(self, shape: Shape) -> Queries:
        yield from _scan(shape, *_pixels(shape, self.column_counts(shape)))

    def column_counts(self, shape: Shape) -> Indices:
        """How many pixels each column of the lattice has."""
        height, width = shape
        if self.budget > height * width:
            raise InputError(
                f"A {height}x{width} raster has at most {height * width} measurements, not {self.budget}."
            )
        square = round(np.sqrt(self.budget * width / height))
        columns = min(max(square, -(-self.budget // height)), width, self.budget)
        return np.diff(np.arange(columns + 1) * self.budget // columns)

    def _continuing(self, earlier: Earlier) -> Plan:
        return _FillingIn(self, answers(earlier.patterns, lambda stack: stack.extents())[:, :2])


class _FillingIn(StandIn):
    """The points of a finer lattice in whose cells no pixel has been `read`."""

    plan: Raster

    def __init__(self, plan: Raster, read: Indices) -> None:
        super().__init__(plan, plan.budget - len(read))
        self._read = read.astype(np.intp)

    def run_under(self, shape: Shape, conditions: Conditions) -> Queries:
        counts, (tops, lefts) = self.plan.column_counts(shape), self._read.T
        columns = (2 * lefts + 1) * len(counts) // (2 * shape[1])
        rows = (2 * tops + 1) * counts[columns] // (2 * shape[0])
        empty = np.setdiff1d(np.arange(counts.sum()), (counts.cumsum() - counts)[columns] + rows)
        # Where two pixels share a cell, more cells are empty than the budget allows for.
        chosen = empty[centres(self.budget, len(empty))]
        yield from _scan(shape, *(each[chosen] for each in _pixels(shape, counts)))


def _pixels(shape: Shape, counts: Indices) -> tuple[Indices, Indices]:
    tops = np.concatenate([centres(count, shape[0]) for count in counts])
    return tops, np.repeat(centres(len(counts), shape[1]), counts)


def _scan(shape: Shape, tops: Indices, lefts: Indices) -> Queries:
    for batch in batches(len(tops), 16):
        yield Boxes.at(shape, tops[batch.start : batch.stop], lefts[batch.start : batch.stop])
