"""What the adaptive plans share: measuring the two levels, beliefs about a step, and looks at the rest."""

from collections.abc import Generator
from dataclasses import dataclass, replace
from itertools import pairwise, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc.core.patterns import Boxes

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

_IMPOSSIBLE = 6.0
"""Sigmas by which a reading must lie beyond all that its box could read, to be taken for a glitch."""
_MOST_EVIDENCE = 20.0
"""The most nats that one reading counts against a step, so that later readings can overrule it."""
_UNEVEN = 0.03
"""The share of the contrast by which a tile may differ from smooth light before it is looked at again."""


@dataclass(frozen=True)
class Light:
    """What a box reads: `offset` plus `top` or `bottom` for each of its pixels, plus noise.

    The noise has a variance for each reading and one for each lit mirror; `level_variance` is that
    of the two levels' estimates, and `shading` how much they differ from place to place.
    """

    top: float
    bottom: float
    offset: float = 0.0
    reading_variance: float = 0.0
    mirror_variance: float = 0.0
    level_variance: float = 0.0
    shading: float = 0.0

    @property
    def has_two_levels(self) -> bool:
        return abs(self.top - self.bottom) > 2 * self.shading

    @property
    def has_fixed_noise(self) -> bool:
        return self.reading_variance > 100 * self.mirror_variance

    @property
    def is_dim(self) -> bool:
        """Whether one pixel's reading leaves its level open."""
        return bool(replace(self, level_variance=0).noise(1) > 0.3)

    def noise(self, pixels: Any) -> Floats:
        """The noise on a box, in pixels' worth of contrast. Never 0, so that no reading is certain."""
        variance = self.reading_variance + pixels * (self.mirror_variance + pixels * self.level_variance)
        contrast = abs(self.top - self.bottom)
        return np.maximum(np.sqrt(variance) / contrast, 0.02) if contrast else np.full(np.shape(pixels), 1e6)

    def updated(self, beliefs: NDArray[Any], asked: Boxes, values: Floats) -> NDArray[Any]:
        """Bayes' rule. Row i of `beliefs` holds the probability of steps 0..height in the column of box i."""
        top, _, height, width = asked.boxes.T.astype(np.float64)
        excess = values - self.offset - self.bottom * height * width
        seen = excess / ((self.top - self.bottom) or np.inf) / width
        sharpness = width / self.noise(height * width)
        # A reading that no step comes near explaining teaches nothing, so its question is asked again.
        sharpness[np.abs(seen - height / 2) > 1.5 * height + _IMPOSSIBLE / sharpness] = 0
        centre, low, high, sharpness = np.array(
            [top + np.clip(seen, -height, 2 * height), top, top + height, sharpness], np.float32
        )[:, :, None]
        squares = np.clip(np.arange(beliefs.shape[1], dtype=np.float32), low, high)
        squares -= centre
        squares *= sharpness
        squares *= squares
        squares -= squares.min(axis=1, keepdims=True)
        posterior = np.exp(-0.5 * np.minimum(squares, 2 * _MOST_EVIDENCE, out=squares), out=squares) * beliefs
        return posterior / posterior.sum(axis=1, keepdims=True)


def quantiles(beliefs: NDArray[Any], *shares: float) -> list[Indices]:
    """For each share, the first step in each row of `beliefs` at which that much is reached."""
    reached = np.cumsum(beliefs, axis=1)
    return [(reached >= share).argmax(axis=1) for share in shares]


def halving_row(beliefs: NDArray[Any]) -> Indices:
    """The pixel that is nearest to being as likely to have either level."""
    return np.abs(np.cumsum(beliefs[:, :-1], axis=1) - 0.5).argmin(axis=1)


def evenly(count: int, length: int) -> Indices:
    """`count` positions from the first of `length` to the last."""
    return np.linspace(0, length - 1, count).round().astype(np.intp)


def centred(shape: Shape, top: Any, column: Any, height: Any, width: Any) -> Boxes:
    """Boxes about the given columns, moved inwards where they would leave the frame."""
    return Boxes.at(shape, top, np.clip(column - width // 2, 0, shape[1] - width), height, width)


def survey(
    shape: Shape, columns: Indices, budget: int, widest: int, until_fixed_noise: bool = False
) -> Generator[Boxes, Floats, tuple[Light, int]]:
    """Measure levels, offset and noise with a small part of `budget`; return them and the queries spent.

    The top and bottom ends of some of `columns` are read, with larger boxes if small ones are too dim,
    unless their noise is the same for every exposure and that is all that is wanted.
    """
    height = shape[0]
    count = min(max(round(budget**0.5 / 3), 1), 8)
    repeats = max(count // 2, 2) if count > 1 else 1
    visited, middle = columns[evenly(count, len(columns))], columns[len(columns) // 2]
    # The ends give the levels, and empty boxes the offset. Two inner boxes, read again and again, give the
    # noise, and show a beam, which may be the same at every end.
    sizes = [count, count, repeats, repeats, count]
    where = np.concatenate([visited, visited, np.full(2 * repeats + count, middle)])
    quarters, lit = np.repeat([0, 4, 1, 3, 0], sizes), np.repeat([1, 1, 1, 1, 0], sizes)
    length, spent = max(height // 128, 1), 0
    width = min((length - 1) | 1, widest)
    while True:
        asked = centred(shape, quarters * (height - length) // 4, where, length, lit * width)
        if len(asked) >= budget:
            yield asked[:budget]
            return Light(0, 0), budget
        readings = np.array((yield asked))
        groups = np.split(readings, np.cumsum(sizes)[:-1])
        spent += len(asked)
        usual = np.repeat([np.median(readings[: 2 * count])] * 2 + [*map(np.median, groups[2:])], sizes)
        if 2 * spent < budget and len(strays := _strays(readings, groups)):
            first, second = readings[strays], (yield asked[strays])
            nearer = np.abs(first - usual[strays]) < np.abs(second - usual[strays])
            readings[strays] = np.where(nearer, first, second)
            spent += len(strays)
        light = _light(groups, length * width)
        longer = min(4 * length, max(height // 8, 1))
        wider = min(8 * width + 1, longer, widest)
        clear = replace(light, level_variance=0).noise(length * width) < 0.15 * length * width
        if (
            clear
            or (until_fixed_noise and light.has_fixed_noise)
            or (longer, wider) == (length, width)
            or spent + len(asked) > budget / 3
        ):
            return light, spent
        length, width = longer, wider


def _strays(readings: Floats, groups: list[Floats]) -> Indices:
    """The readings of the end, and of the other box, that are far less like their fellows than any other."""
    away = [np.abs(group - np.median(group)) for group in groups]
    strays, start = [], 0
    for pool in np.concatenate(away[:2]), np.concatenate(away[2:]):
        # Of just two readings of a box, either may be the one that is off.
        farthest = pool >= 0.999 * pool.max()
        if farthest.sum() <= 2 and pool.max() > 5 * pool[~farthest].max(initial=0) + 1e-9 * np.ptp(readings):
            strays += [*(start + np.flatnonzero(farthest))]
        start += len(pool)
    return np.array(strays, np.intp)


def look(
    shape: Shape, light: Light, bounds: tuple[Any, Any], count: int, spare: int
) -> Generator[Boxes, Floats, int]:
    """Tile both regions with about `count` boxes, and return the queries spent, which are `spare` at most.

    `bounds` are the least and most that the boundary may be in each column. The tiles fix the levels and the
    beam, and one that holds anything else is quartered, which tells an object from a glitch and places it.
    """
    tiles, is_top = _tiles(shape, *bounds, count)
    expected, spent = None, 0
    for _ in range(4):
        if not 0 < len(tiles) < spare - spent:
            break
        # The empty box gives the offset. Being tall, it also tells a decoder which way the search ran.
        values = yield Boxes(shape, np.vstack([[0, 0, 1, 0], tiles]).astype(np.int32))
        spent += len(values)
        pixels = tiles[:, 2:].prod(axis=1)
        levels = (values[1:] - values[0]) / pixels
        noise = replace(light, level_variance=0).noise(pixels) / pixels
        allowed = abs(light.top - light.bottom) * (5 * noise + _UNEVEN)
        if expected is None:
            expected = np.array([np.median(levels[is_top == side]) for side in is_top])
            if np.mean(np.abs(levels - expected) > allowed) > 1 / 4:
                expected = _in_a_beam(shape, tiles, is_top, levels, expected)
        surprise = np.abs(levels - expected) / allowed
        room = min((spare - spent - 1) // 4, max(count // 4, 1))
        odd = np.argsort(-surprise, kind="stable")[: min(np.count_nonzero(surprise > 1), room)]
        tiles, expected = _quarters(tiles[odd]), np.tile(expected[odd], 4)
    return spent


def _tiles(shape: Shape, low: Floats, high: Floats, count: int) -> tuple[Indices, NDArray[np.bool_]]:
    """Boxes of even width clear of the boundary, and which of them lie above it."""
    height, width = shape
    strips = min(max(round(np.sqrt(1.3 * count * width / height)), 1), width // 2, count // 2)
    margin, tiles = 2 + height // 64, []
    for left, right in pairwise(2 * (np.arange(strips + 1) * (width // 2) // max(strips, 1))):
        above = max(int(low[left:right].min()) - margin, 0)
        below = max(height - int(high[left:right].max()) - margin, 0)
        upper = np.clip(round(count // strips * above / max(above + below, 1)), 1, count // strips - 1)
        for start, length, parts in (0, above, upper), (height - below, below, count // strips - upper):
            rows = np.unique(start + np.arange(parts + 1) * length // parts)
            tiles += [(top, left, bottom - top, right - left, start == 0) for top, bottom in pairwise(rows)]
    table = np.array(tiles, np.intp).reshape(-1, 5)
    return table[:, :4], table[:, 4] > 0


def _quarters(tiles: Indices) -> Indices:
    """Four boxes of even width in each tile. Where it is too small to halve, they repeat."""
    top, left, height, width = tiles.T
    tall, wide = -(-height // 2), -(-width // 4) * 2
    corners = product((top, top + height - tall), (left, left + width - wide))
    return np.concatenate([np.column_stack([*corner, tall, wide]) for corner in corners])


def _in_a_beam(
    shape: Shape, tiles: Indices, is_top: NDArray[np.bool_], levels: Floats, fitted: Floats
) -> Floats:
    """The level of each tile if the two regions lie in a beam: a fit of least absolute residuals."""
    y, x = ((tiles[:, :2] + tiles[:, 2:] / 2) / shape - 0.5).T
    base = fitted
    terms = np.column_stack([is_top, ~is_top, x, y, x * x, y * y, x * y])[:, : 2 + len(tiles) // 3]
    weights, least = np.ones(len(tiles)), 1e-3 * np.ptp(base) + 1e-100
    # A beam multiplies the levels, and a second quadratic on top of the first brings it close to a Gaussian.
    for turn in range(12):
        base = fitted if turn == 4 else base
        design = np.column_stack([np.ptp(base) * terms[:, :2], base[:, None] * terms])
        fitted = design @ np.linalg.lstsq(design * weights[:, None], levels * weights, 1e-6)[0]
        weights = (np.abs(levels - fitted) + least) ** -0.5
    return fitted


def mosaic(shape: Shape, light: Light, budget: int) -> Generator[Boxes, Floats, None]:
    """With no two levels to follow, tile the frame: coarsely, and then finely unless it is all one level."""
    for count in min(budget // 8, 64), budget - min(budget // 8, 64):
        if count:
            across = min(max(int(np.sqrt(count * shape[1] / shape[0])), 1), count, shape[1])
            down = min(count // across, shape[0])
            rows, columns = np.arange(down + 1) * shape[0] // down, np.arange(across + 1) * shape[1] // across
            tiles = Boxes.at(shape, rows[:-1, None], columns[:-1], np.diff(rows)[:, None], np.diff(columns))
            pixels = tiles.boxes[:, 2:].prod(axis=1)
            levels = ((yield tiles) - light.offset) / pixels
            noise = np.sqrt(light.reading_variance + light.mirror_variance * pixels.min()) / pixels.min()
            if count >= 16 and np.ptp(levels) <= 8 * noise + 1e-9 * abs(levels[0]):
                return


def _light(groups: list[Floats], pixels: int) -> Light:
    tops, bottoms, *inner, darks = groups
    count, offset = len(darks), darks.mean()
    variance = np.var(inner, axis=1, ddof=1).mean() if count > 1 else np.abs(inner[0] - tops).item() ** 2 / 2
    fixed = np.var(darks, ddof=1) if count > 1 else variance * (darks[0] != 0)
    if fixed > variance / 6:
        variance = fixed = max((variance + fixed) / 2, fixed / 1.5)
    # Where the boundary leaves the frame both ends of a column have one level, so sort them by brightness.
    ends = np.concatenate([tops, bottoms])
    middle = (ends.min() + ends.max()) / 2
    bright, dim = ends[ends >= middle], ends[ends <= middle]
    top, bottom = (bright, dim) if tops.sum() > bottoms.sum() else (dim, bright)
    strays = np.abs(np.concatenate([bright - np.median(bright), dim - np.median(dim)]))
    unevenness = max(np.quantile(strays, 0.8) ** 2 - 3 * variance, 0)
    # An inner box that is well between the levels lies on the edge, and says nothing of them.
    signed = np.mean(inner, axis=1)[:, None] - [np.median(bright), np.median(dim)]
    nearer, further = np.sort(np.abs(signed)).T
    offsets = nearer[(further > 2.5 * nearer) | (signed.prod(axis=1) > 0)]
    unevenness = max(unevenness, np.max(offsets**2 - 9 * variance / len(inner[0]), initial=0) / 2)
    level_variance = variance / min(len(bright), len(dim)) + fixed / count + unevenness
    apart = abs(tops.mean() - bottoms.mean()) * np.sqrt(count / 2)
    if count > 2 and max(apart, np.ptp(ends) / 2) <= 3.5 * np.sqrt(variance):
        top = bottom = ends
    return Light(
        top=(np.median(top) - offset) / pixels,
        bottom=(np.median(bottom) - offset) / pixels,
        offset=offset,
        reading_variance=fixed * (1 + 2 / count),
        mirror_variance=(variance - fixed) * (1 + 2 / count) / pixels,
        level_variance=level_variance / pixels**2,
        shading=np.sqrt(unevenness) / pixels,
    )
