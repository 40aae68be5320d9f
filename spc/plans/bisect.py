"""The paper's adaptive sampling, after Burnashev and Zigangirov."""

from dataclasses import replace

import numpy as np

from spc._support.limits import Shape
from spc._support.settings import Budget, Count, NonNegative, settings
from spc.core.patterns import Boxes
from spc.errors import InputError
from spc.plans.base import Queries, Regional, centres
from spc.plans.rademacher import column_count
from spc.plans.steps import Light, halving_row, look, mosaic, quantiles, survey


@settings
class Bisect(Regional):
    """In each of `columns` columns, read the pixel at the posterior's median and update by Bayes' rule.

    `levels` are (top, bottom) and `noise` is the standard deviation of one pixel's reading. If either is
    left out, a few of the budget's queries measure it.
    """

    kind = "bisect"
    adaptive = upright = True
    budget: Budget
    columns: Count | None = None
    levels: tuple[float, float] | None = None
    noise: NonNegative | None = None

    def __post_init__(self) -> None:
        if self.levels is not None and self.levels[0] == self.levels[1]:
            raise InputError(f"levels must differ, but both are {self.levels[0]}.")

    def run(self, shape: Shape) -> Queries:
        height, width = shape
        columns = centres(column_count(self.columns, self.budget, shape), width)
        light, left = Light(0, 0), self.budget
        if self.levels is None or self.noise is None:
            light, spent = yield from survey(shape, columns, self.budget, widest=1)
            left -= spent
        if self.levels is not None:
            light = replace(light, top=self.levels[0], bottom=self.levels[1], level_variance=0)
        if self.noise is not None:
            light = replace(light, reading_variance=self.noise**2, mirror_variance=0)
        if not light.has_two_levels:
            yield from mosaic(shape, light, left)
            return
        beliefs = np.full((len(columns), height + 1), 1 / (height + 1))
        # Bisection finds a tidy edge in any scene, so before its last round it looks at the rest.
        tiles = min(self.budget // 32, 20) if width > 1 and self.budget >= 128 else 0
        while left > 0:
            if tiles and left <= len(columns) + 2 * tiles:
                low, high = (
                    np.interp(range(width), columns, each) for each in quantiles(beliefs, 0.05, 0.95)
                )
                left -= yield from look(shape, light, (low, high), tiles, left)
                tiles = 0
                continue
            turn = centres(min(left, len(columns)), len(columns))
            asked = Boxes.at(shape, halving_row(beliefs[turn]), columns[turn])
            beliefs[turn] = light.updated(beliefs[turn], asked, (yield asked))
            left -= len(turn)
