"""Following an edge when a detector's fixed noise drowns one column: many columns in each exposure.

Strips bound the edge more closely than the overview's tiles did. Then each mask lights the bounded
stretch of a random half of the columns. Every column is in half of the exposures, each of which has the noise
only once, and the sum is linear in the boundary however blurred it is.
"""

from collections.abc import Generator

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from spc._support import seeded
from spc._support.limits import Shape
from spc.core.patterns import Bits, Boxes, Patterns
from spc.plans.overview import Overview, strips_of
from spc.plans.steps import Floats, Indices, Light, look

_DYNAMIC_RANGE = 1000
"""The most light in a mask, in noises. A source or an amplifier is seldom steadier than that."""
_BATCH, _MOST_BATCHES = 48, 100


def multiplexed(shape: Shape, view: Overview, budget: int) -> Generator[Patterns, Floats, None]:
    (height, width), (light, beam, heights, tile), left = shape, view, budget
    top, bottom = light.top, light.bottom
    low, high = _bounds(heights - 0.75 * tile[0], heights + 0.75 * tile[0], tile[1], height)
    strips = int(np.clip(budget // 14, 2 * width // tile[1], width // 3))
    for _ in range(min(left // (3 * strips), 2)):
        middles, wide = strips_of(strips, width)
        start, length = low[middles], (high - low)[middles]
        sums = ((yield Boxes.at(shape, start, middles - wide // 2, length, wide)) - light.offset) / wide
        # The light above each row, and that above the edge.
        above = np.cumsum(np.pad(beam[:, middles], ((1, 0), (0, 0))), axis=0)
        first, last = (above[ends[middles], range(strips)] for ends in (low, high))
        reached = first + (sums - bottom * (last - first)) / (top - bottom)
        steps = np.clip((above[1:] + above[:-1] < 2 * reached).sum(axis=0), start, start + length)
        spread = light.noise(length * wide) / wide * length / (last - first)
        margin = 2 + height / 64 + 2.5 * spread + 0.08 * np.median(length)
        # A strip of one level says only that the edge is beyond it, as after a jump.
        ends = np.where(steps == start, 0, steps), np.where(steps == start + length, height, steps)
        heights, least, most = (
            np.interp(range(width), middles, each) for each in (steps, ends[0] - margin, ends[1] + margin)
        )
        (low, high), left = _bounds(least, most, width // strips, height), left - strips
    left -= yield from look(
        shape, light, (low, high), int(np.clip(budget // 17, 8, 48)) * (budget >= 76), left // 5
    )
    yield from _masks(shape, light, low, np.rint(heights).astype(np.intp), high, left)


def _bounds(least: Floats, most: Floats, reach: int, height: int) -> tuple[Indices, Indices]:
    """Rows between which the boundary lies, if it may be as it is anywhere within `reach` columns."""
    low = np.clip(minimum_filter1d(least, 2 * reach + 1), 0, height - 2)
    high = np.clip(maximum_filter1d(most, 2 * reach + 1) + 1, low + 2, height)
    return low.astype(np.intp), high.astype(np.intp)


def _masks(
    shape: Shape, light: Light, low: Indices, middle: Indices, high: Indices, count: int
) -> Generator[Bits, Floats, None]:
    """Blocks of columns lit at random. Every fourth mask stops near the edge, to show its profile."""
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
            end = middle + (number // 4 % 7 - 3) * (high - low) // 20 if number % 4 == 3 else high
            packed.append(np.packbits(lit & (rows >= low) & (rows < end)))
        yield Bits.whole_frame(shape, np.array(packed))
