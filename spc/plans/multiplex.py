"""Following an edge when a detector's fixed noise drowns one column: many columns in each exposure.

A grid of tiles finds the edge in any light, and narrower strips bound it. Then each mask lights the bounded
stretch of a random half of the columns. Every column is in half of the exposures, each of which has the noise
only once, and the sum is linear in the boundary however blurred it is.
"""

from collections.abc import Generator
from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from spc._support import seeded
from spc._support.limits import Shape
from spc.core.patterns import Bits, Boxes, Patterns
from spc.plans.base import centres
from spc.plans.steps import Floats, Indices, Light, look, mosaic

FEWEST_QUERIES, SMALLEST_SIDE = 48, 16

_DYNAMIC_RANGE = 1000
"""The most light in a mask, in noises. A source or an amplifier is seldom steadier than that."""
_BATCH, _MOST_BATCHES = 48, 100


def multiplexed(shape: Shape, light: Light, budget: int) -> Generator[Patterns, Floats, None]:
    """`light` need only know the offset and the noise."""
    height, width = shape
    side = int(np.clip(np.sqrt(budget / 7), 4, min(12, height // 4, width // 3)))
    rows, (middles, wide) = np.arange(side + 1) * height // side, _strips(side, width)
    tiles = Boxes.at(shape, rows[:-1, None], middles - wide // 2, np.diff(rows)[:, None], wide)
    pixels, left = np.diff(rows)[:, None] * wide, budget - len(tiles)
    levels = ((yield tiles).reshape(side, side) - light.offset) / pixels
    noise = np.sqrt(light.reading_variance + light.mirror_variance * pixels.min()) / pixels.min()
    if (found := _steps(levels, rows, noise)) is None:
        yield from mosaic(shape, light, left)
        return
    heights, tops, bottoms = (np.interp(range(width), middles, each) for each in found)
    light = replace(light, top=float(np.median(tops)), bottom=float(np.median(bottoms)), level_variance=0)
    low, high = _bounds(heights, wide, 0.75 * height / side, height)
    strips = int(np.clip(budget // 16, 2 * side, width // 3))
    for _ in range(min(left // (3 * strips), 2)):
        middles, wide = _strips(strips, width)
        top, length = low[middles], (high - low)[middles]
        means = ((yield Boxes.at(shape, top, middles - wide // 2, length, wide)) - light.offset) / wide
        contrast = tops[middles] - bottoms[middles]
        steps = top + np.clip((means - bottoms[middles] * length) / contrast, 0, length)
        heights, left = np.interp(range(width), middles, steps), left - strips
        margin = 2 + height / 64 + 2.5 * light.noise(length * wide).mean() / wide + 0.08 * np.median(length)
        low, high = _bounds(heights, width // strips, margin, height)
    left -= yield from look(
        shape, light, (low, high), int(np.clip(budget // 20, 8, 48)) * (budget >= 96), left // 5
    )
    yield from _masks(shape, light, low, np.rint(heights).astype(np.intp), high, left)


def _strips(count: int, width: int) -> tuple[Indices, int]:
    """The middles of strips of odd width, so that each speaks for a column."""
    return centres(count, width), (width // count - 1) | 1


def _steps(levels: Floats, rows: Indices, noise: float) -> Floats | None:
    """Each strip's boundary, top level and bottom level, from its tiles; None if they show no one edge."""
    side, rises = len(levels), np.diff(levels, axis=0)
    # An edge within a tile is shared between the rises on either side of it.
    shared = np.pad(rises, ((1, 1), (0, 0)))
    shared, strips = shared[:-1] + shared[1:], np.arange(side)
    sign = np.sign(np.median(shared[np.abs(shared).argmax(axis=0), strips]))
    tile = (sign * shared).argmax(axis=0)
    strength = sign * shared[tile, strips]
    around = (np.abs(strips[:-1, None] + 0.5 - tile) < 2) * (sign * rises).clip(0)
    elsewhere = np.abs(rises * (around == 0)).max(axis=0)
    seen = strength > np.maximum(5 * noise + 1e-9 * np.abs(levels).max(), 0.25 * np.median(strength))
    if seen.sum() < side / 3 or np.median((elsewhere - 3 * noise)[seen] / strength[seen]) > 0.4:
        return None
    heights = rows[1:-1] @ around / (around.sum(axis=0) + 1e-300)
    tops, bottoms = (levels[np.clip(tile + shift, 0, side - 1), strips] for shift in (-1, 1))
    found = np.array([np.interp(strips, strips[seen], each[seen]) for each in (heights, tops, bottoms)])
    # A strip without an edge is all of one level, and the boundary has left the frame there.
    is_top = np.abs(levels.mean(axis=0) - found[1]) < np.abs(levels.mean(axis=0) - found[2])
    found[0] = np.where(seen, found[0], is_top * rows[-1])
    return found


def _bounds(heights: Floats, reach: int, margin: float, height: int) -> tuple[Indices, Indices]:
    """Rows between which the boundary lies, if it may be as it is anywhere within `reach` columns."""
    low = np.clip(minimum_filter1d(heights, 2 * reach + 1) - margin, 0, height - 2).astype(np.intp)
    return low, np.clip(maximum_filter1d(heights, 2 * reach + 1) + margin + 1, low + 2, height).astype(
        np.intp
    )


def _masks(
    shape: Shape, light: Light, low: Indices, middle: Indices, high: Indices, count: int
) -> Generator[Bits, Floats, None]:
    """Blocks of columns lit at random. Every fourth mask lights only their upper halves, to show the blur."""
    rows, width, area = np.arange(shape[0])[:, None], shape[1], np.sum(high - low)
    brightest = (
        _DYNAMIC_RANGE * np.sqrt(light.reading_variance) / (max(abs(light.top), abs(light.bottom)) * area)
    )
    share = np.clip(2 * brightest, 1 / 8, 1 / 2)
    # Blocks are as narrow as the noise lets a rough edge be resolved, and as there are masks to tell apart.
    error = light.noise(share * area) / np.sqrt(count * share * (1 - share) + 1)
    narrowest = int(np.clip(max((error / 0.3) ** (2 / 3), width / (count + 1)), 1, width / 16))
    step = max(_BATCH, -(-count // _MOST_BATCHES))
    for first in range(0, count, step):
        packed = []
        for number in range(first, min(first + step, count)):
            block = min(narrowest << (0, 0, 1, 0, 2)[number % 5], width // 8)
            blocks = (np.arange(width) + number) // block
            lit = seeded.uniform(seeded.stream(0, number), blocks) < share
            packed.append(np.packbits(lit & (rows >= low) & (rows < (middle if number % 4 == 3 else high))))
        yield Bits.whole_frame(shape, np.array(packed))
