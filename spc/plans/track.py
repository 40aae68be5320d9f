"""Adaptive queries that follow the boundary, from coarse to fine."""

from collections.abc import Generator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc._support.settings import Budget, settings
from spc.core.patterns import Bits, Boxes, Patterns
from spc.plans import witnesses
from spc.plans.base import Queries, Regional, centres
from spc.plans.multiplex import multiplexed
from spc.plans.overview import FEWEST_QUERIES, SMALLEST_SIDE, overview
from spc.plans.steps import (
    Floats,
    Indices,
    Light,
    centred,
    evenly,
    halving_row,
    look,
    mosaic,
    quantiles,
    survey,
)

_ROUNDS = 114
"""With the survey before and the looks, a capture has at most 128 batches."""
_SHADED = 0.09
"""The share of the contrast by which the ends may differ before one level could pass for the other."""
_CERTAIN = 0.003
"""The posterior width, in pixels, under which a column is asked no more."""


class Known(NamedTuple):
    """Where an earlier capture found the step in some `columns`, give or take `spread` pixels."""

    columns: Indices
    steps: Floats
    spread: Floats


@settings
class Track(Regional):
    """Locate the boundary in a few columns, then in more wherever it is least certain.

    vertical:  the boundary runs from top to bottom, between a left and a right region.
    pixels:    ask for single pixels unless they are too dim, and not for runs that span the posterior.
    """

    kind = "track"
    adaptive = upright = witnessed = True
    budget: Budget
    vertical: bool = False
    pixels: bool = False

    def run(self, shape: Shape) -> Queries:
        light = yield from self.queries(shape)
        # Where their noise is more than a wrong pixel in every column would give, witnesses say nothing.
        if light.has_two_levels and 2 * replace(light, level_variance=0).noise(
            shape[0] * shape[1] / 2
        ) ** 2 < max(shape):
            yield from witnesses.Witnesses(shape, witnesses.count_for(self.budget), 0).shown()

    def queries(self, shape: Shape, known: Known | None = None) -> Generator[Patterns, Floats, Light]:
        """All but the witnesses. It returns the levels and the noise that it found."""
        queries = self._follow(shape[::-1] if self.vertical else shape, known)
        asked = next(queries)
        while True:
            values = yield _transposed(asked) if self.vertical else asked
            try:
                asked = queries.send(values)
            except StopIteration as end:
                return end.value

    def _follow(self, shape: Shape, known: Known | None) -> Generator[Patterns, Floats, Light]:
        first = np.unique(evenly(min(max(round(self.budget**0.5 / 3), 2), 9), shape[1]))
        roomy = self.budget >= FEWEST_QUERIES and min(shape) >= SMALLEST_SIDE
        light, spent = yield from survey(shape, first, self.budget, shape[1], until_fixed_noise=roomy)
        left, view = self.budget - spent, None
        drowned = not light.has_two_levels or (light.is_dim and light.has_fixed_noise)
        if roomy and (drowned or light.shading > _SHADED * abs(light.top - light.bottom)):
            view, spent = yield from overview(shape, light, left)
            left -= spent
        if view and drowned:
            yield from multiplexed(shape, view, left)
            return view.light
        if (roomy and drowned) or not light.has_two_levels:
            yield from mosaic(shape, light, left)
            return light
        tiles = int(np.clip(self.budget // 24, 8, 48)) * (self.budget >= 64)
        light, beam = (view.light, view.beam) if view else (light, np.broadcast_to(1.0, shape))
        outline = _Outline(shape, light, beam, first, self.pixels)
        if known is not None:
            outline.recall(known)
        for rounds in range(_ROUNDS, 0, -1):
            # The rest of the frame is looked at while there is still budget to look closer.
            free = left - (tiles + 7 + self.budget // 32 if tiles else 0)
            columns = outline.choose(least=-(-free // rounds), most=max(free // 3, min(free, 4)))
            if len(columns):
                asked = outline.queries(columns)
                outline.learn(columns, asked, (yield asked))
                left -= len(asked)
            elif not tiles:
                break
            if tiles and (not len(columns) or rounds == 2):
                if len(flanks := outline.flanks(tiles // 6)) < left - tiles - 1:
                    left -= len((yield flanks))
                left -= yield from look(shape, light, outline.bounds(), tiles, left)
                tiles = 0
        return light


def _transposed(asked: Patterns) -> Patterns:
    if asked.solid:
        return Boxes(asked.shape[::-1], asked.extents()[:, [1, 0, 3, 2]])
    return Bits.from_masks(asked.lit().swapaxes(1, 2))


class _Outline:
    """What is known of the boundary: a belief about the step in each knot, that is, each column visited."""

    def __init__(self, shape: Shape, light: Light, beam: Floats, first: Indices, pixels: bool) -> None:
        height, width = shape
        self.shape, self.light, self.beam = shape, light, beam
        self.dim = light.is_dim
        # A run's reading is only as good as the levels are even; one pixel need only be nearer the right one.
        self.pixels = (pixels or light.shading > 0.02 * abs(light.top - light.bottom)) and not self.dim
        self.beliefs = np.zeros((width, height + 1), np.float32)
        self.is_knot = np.zeros(width, bool)
        self.low, self.step, self.high = np.zeros((3, width), np.intp)
        self.posterior_width = np.zeros(width)
        self.is_knot[first] = True
        self._believe(first, np.full((len(first), height + 1), 1 / (height + 1), np.float32))

    def recall(self, known: Known) -> None:
        self.is_knot[known.columns] = True
        beliefs = self._bump(known.steps, known.spread)
        self._believe(known.columns, beliefs / beliefs.sum(axis=1, keepdims=True))

    def choose(self, least: int, most: int) -> Indices:
        """The columns where a query should remove most error: uncertain knots, and the middles of gaps."""
        knots = np.flatnonzero(self.is_knot)
        gaps, widths = np.diff(knots), self.posterior_width[knots]
        surprise = self._surprise(knots)
        # A gap waits until both its ends are known better than its middle.
        ready = np.maximum(widths[:-1], widths[1:]) <= np.maximum(surprise, 0.3)
        gains = np.concatenate(
            [np.where(widths > _CERTAIN, widths * self._spans(knots), 0), 0.8 * ready * (gaps - 1) * surprise]
        )
        count = min(max(np.count_nonzero(gains > gains.max() / 2), least), most, np.count_nonzero(gains))
        best = np.argsort(-gains, kind="stable")[: max(count, 0)]
        split = best[best >= len(knots)] - len(knots)
        middles = self._add_knots(knots[split], knots[split + 1], surprise[split])
        return np.sort(np.concatenate([knots[best[best < len(knots)]], middles]))

    def queries(self, columns: Indices) -> Boxes:
        """A run down each column that spans the posterior, made wider if the light is too dim for it."""
        height, width = self.shape
        if self.pixels:
            return Boxes.at(self.shape, halving_row(self.beliefs[columns]), columns)
        low, high = self.low[columns], self.high[columns]
        across = np.ones(len(columns), np.intp)
        if self.dim:
            knots = np.flatnonzero(self.is_knot)
            room = np.minimum(self._spans(knots)[np.searchsorted(knots, columns)], min(height, width))
            wanted = self.light.noise(high - low) / (0.3 * np.maximum(self.posterior_width[columns], 0.5))
            across += 2 * ((np.clip(wanted, 1, room).astype(np.intp) - 1) // 2)
        top = np.clip(low - across, 0, height - 1)
        bottom = np.clip(high + across, top + 1, height)
        return centred(self.shape, top, columns, bottom - top, across)

    def learn(self, columns: Indices, asked: Boxes, values: Floats) -> None:
        lit = self.beam[asked.boxes[:, 0] + asked.boxes[:, 2] // 2, columns]
        values = values + (values - self.light.offset) * (1 / lit - 1)
        self._believe(columns, self.light.updated(self.beliefs[columns], asked, values))

    def flanks(self, count: int) -> Boxes:
        """Short runs that end at the step, above and below it in turn. Those that span it hide a blur."""
        height, knots = self.shape[0], np.flatnonzero(self.is_knot)
        columns, length = knots[centres(count, len(knots))], min(4, height)
        top = self.step[columns] - length * (np.arange(count) % 2)
        return Boxes.at(self.shape, top.clip(0, height - length), columns, length)

    def bounds(self) -> tuple[Floats, Floats]:
        """The least and the most that the boundary may be in every column."""
        knots, columns = np.flatnonzero(self.is_knot), np.arange(self.shape[1])
        return np.interp(columns, knots, self.low[knots]), np.interp(columns, knots, self.high[knots])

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
        spread = 0.85 * surprise + (self.posterior_width[left] + self.posterior_width[right]) / 2 + 0.1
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
        self.posterior_width[columns] = np.einsum("ij,ij->i", beliefs, distance)
