"""Adaptive queries that follow the boundary, from coarse to fine."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc._support.settings import Budget, settings
from spc.core.patterns import Boxes
from spc.plans.base import Plan, Queries, centres
from spc.plans.steps import Floats, Indices, Light, centred, evenly, halving_row, mosaic, quantiles, survey

_ROUNDS = 120
"""With the survey before and the checks after, a capture has at most 128 batches."""


@settings
class Track(Plan):
    """Locate the boundary in a few columns, then in more wherever it is least certain.

    vertical:  the boundary runs from top to bottom, between a left and a right region.
    pixels:    ask for single pixels unless they are too dim, and not for runs as long as the doubt.
    """

    kind = "track"
    adaptive = True
    budget: Budget
    vertical: bool = False
    pixels: bool = False

    def run(self, shape: Shape) -> Queries:
        queries = self._follow(shape[::-1] if self.vertical else shape)
        asked = next(queries)
        while True:
            values = yield Boxes(shape, asked.boxes[:, [1, 0, 3, 2]]) if self.vertical else asked
            try:
                asked = queries.send(values)
            except StopIteration:
                return

    def _follow(self, shape: Shape) -> Generator[Boxes, Floats, None]:
        first = np.unique(evenly(min(max(round(self.budget**0.5 / 3), 2), 9), shape[1]))
        light, spent = yield from survey(shape, first, self.budget, widest=shape[1])
        if not light.has_two_levels:
            yield from mosaic(shape, light, self.budget - spent)
            return
        strips = min(int(self.budget**0.5 / 4), 8, shape[1]) if self.budget >= 32 else 0
        left = self.budget - spent - 2 * strips
        outline = _Outline(shape, light, first, self.pixels)
        for rounds in range(_ROUNDS, 0, -1):
            columns = outline.choose(least=-(-left // rounds), most=max(left // 3, min(left, 4)))
            if not len(columns):
                break
            asked = outline.queries(columns)
            outline.learn(columns, asked, (yield asked))
            left -= len(asked)
        if strips and len(checks := outline.regions(strips)):
            yield checks


class _Outline:
    """What is known of the boundary: a belief about the step in each knot, that is, each column visited."""

    def __init__(self, shape: Shape, light: Light, first: Indices, pixels: bool) -> None:
        height, width = shape
        self.shape, self.light = shape, light
        self.dim = replace(light, level_variance=0).blur(1) > 0.3
        # A run's reading is only as good as the levels are even; one pixel need only be nearer the right one.
        self.pixels = (pixels or light.shading > 0.02 * abs(light.top - light.bottom)) and not self.dim
        self.beliefs = np.zeros((width, height + 1), np.float32)
        self.is_knot = np.zeros(width, bool)
        self.low, self.step, self.high = np.zeros((3, width), np.intp)
        self.doubt = np.zeros(width)
        self.is_knot[first] = True
        self._believe(first, np.full((len(first), height + 1), 1 / (height + 1), np.float32))

    def choose(self, least: int, most: int) -> Indices:
        """The columns where a query should remove most error: knots in doubt, and the middles of gaps."""
        knots = np.flatnonzero(self.is_knot)
        gaps, doubt = np.diff(knots), self.doubt[knots]
        surprise = self._surprise(knots)
        # A gap waits until both its ends are known better than its middle.
        ready = np.maximum(doubt[:-1], doubt[1:]) <= np.maximum(surprise, 0.3)
        gains = np.concatenate(
            [np.where(doubt > 0.003, doubt * self._spans(knots), 0), 0.8 * ready * (gaps - 1) * surprise]
        )
        count = min(max(np.count_nonzero(gains > gains.max() / 2), least), most, np.count_nonzero(gains))
        best = np.argsort(-gains, kind="stable")[: max(count, 0)]
        split = best[best >= len(knots)] - len(knots)
        middles = self._add_knots(knots[split], knots[split + 1], surprise[split])
        return np.sort(np.concatenate([knots[best[best < len(knots)]], middles]))

    def queries(self, columns: Indices) -> Boxes:
        """A run down each column that spans the doubt, made wider if the light is too dim for it."""
        height, width = self.shape
        if self.pixels:
            return Boxes.at(self.shape, halving_row(self.beliefs[columns]), columns)
        low, high = self.low[columns], self.high[columns]
        across = np.ones(len(columns), np.intp)
        if self.dim:
            knots = np.flatnonzero(self.is_knot)
            room = np.minimum(self._spans(knots)[np.searchsorted(knots, columns)], min(height, width))
            wanted = self.light.blur(high - low) / (0.3 * np.maximum(self.doubt[columns], 0.5))
            across += 2 * ((np.clip(wanted, 1, room).astype(np.intp) - 1) // 2)
        top = np.clip(low - across, 0, height - 1)
        bottom = np.clip(high + across, top + 1, height)
        return centred(self.shape, top, columns, bottom - top, across)

    def learn(self, columns: Indices, asked: Boxes, values: Floats) -> None:
        self._believe(columns, self.light.updated(self.beliefs[columns], asked, values))

    def regions(self, strips: int) -> Boxes:
        """Large boxes above and below the boundary. They fix the levels, and expose any third region."""
        height, width = self.shape
        knots = np.flatnonzero(self.is_knot)
        boxes: list[tuple[int, ...]] = []
        columns = knots[np.searchsorted(knots, centres(strips, width)).clip(max=len(knots) - 1)]
        for strip, column in enumerate(columns.tolist()):
            # In turn: close to the boundary, far from it, and all between. A gradient differs among these.
            far, longest = strip % 3 == 1, height if strip % 3 == 2 else 1 + height // 24
            reach = min(width // (2 * strips), longest // 2, column, width - 1 - column)
            first, last = np.searchsorted(knots, [column - reach, column + reach])
            near = knots[max(first - 1, 0) : last + 1]
            margin = 1 + height // 64
            above, below = self.low[near].min() - margin, self.high[near].max() + margin
            upper, lower = min(above, longest), min(height - below, longest)
            for top, length in (
                (0 if far else above - upper, upper),
                (height - lower if far else below, lower),
            ):
                half = min(reach, (length - 1) // 2)
                boxes += [(top, column - half, length, 2 * half + 1)] * int(length > 0)
        return Boxes(self.shape, np.array(boxes, np.int32).reshape(-1, 4))

    def _spans(self, knots: Indices) -> Floats:
        """How many columns take their height from each knot."""
        return np.diff([-0.5, *(knots[:-1] + knots[1:]) / 2, self.shape[1] - 0.5])

    def _surprise(self, knots: Indices) -> Floats:
        """How far the middle of each gap may lie from the line between its ends; 0 if that is certain."""
        gaps, rises = np.diff(knots), np.diff(self.step[knots])
        if len(gaps) < 2:
            return gaps / 4
        turns = np.abs(np.diff(rises / gaps))
        turn = (np.append(turns[0], turns) + np.append(turns, turns[-1])) / 2
        bend = np.minimum((turn + 1.3 * turns.clip(max=2).mean()) * gaps / 8, (np.abs(rises) + gaps) / 2)
        straight = (turn == 0) & (rises % gaps == 0) & (gaps <= self.shape[1] / 128)
        return np.where(straight, 0, bend + gaps / 40 + 0.2 * (rises % gaps != 0))

    def _add_knots(self, left: Indices, right: Indices, surprise: Floats) -> Indices:
        """Start each middle near the line between its neighbours or, across a jump, near either of them."""
        middles = (left + right) // 2
        ends = self.step[left], self.step[right]
        line = ends[0] + (ends[1] - ends[0]) * (middles - left) / (right - left)
        spread = 0.85 * surprise + (self.doubt[left] + self.doubt[right]) / 2 + 0.1
        beliefs = self._bump(line, spread)
        steep = np.abs(ends[1] - ends[0]) > 2 * (right - left) + 2
        for end in ends:
            beliefs[steep] += self._bump(end[steep], 0.5 + (right - left)[steep] / 8)
        self.is_knot[middles] = True
        self._believe(middles, beliefs / beliefs.sum(axis=1, keepdims=True))
        return middles

    def _bump(self, centre: Floats | Indices, spread: Floats) -> NDArray[np.float32]:
        """Heavy-tailed beliefs, so that a wrong guess costs a query or two and no more."""
        bump = np.arange(self.shape[0] + 1, dtype=np.float32) - centre.astype(np.float32)[:, None]
        bump *= (0.7 / spread).astype(np.float32)[:, None]
        bump = (1 / (1 + bump * bump)) ** 2
        return bump / bump.sum(axis=1, keepdims=True) + np.float32(1e-5 / bump.shape[1])

    def _believe(self, columns: Indices, beliefs: NDArray[np.float32]) -> None:
        self.beliefs[columns] = beliefs
        self.low[columns], self.step[columns], self.high[columns] = quantiles(beliefs, 0.01, 0.5, 0.99)
        steps = np.arange(beliefs.shape[1], dtype=np.float32)
        distance = np.abs(steps - self.step[columns, None].astype(np.float32))
        self.doubt[columns] = np.einsum("ij,ij->i", beliefs, distance)
