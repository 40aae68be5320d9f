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
_DARKEST = 6.0
"""The most by which a beam's logarithm is taken to fall."""
_BATCH, _MOST_BATCHES = 48, 100


def multiplexed(shape: Shape, light: Light, budget: int) -> Generator[Patterns, Floats, None]:
    """`light` need only know the offset and the noise."""
    height, width = shape
    side = int(np.clip(np.sqrt(budget / 7), 4, min(12, height // 4, width // 3)))
    # Thin tiles at both ends show the levels when the edge runs close to the frame's border.
    rim, (middles, wide) = max(height // side // 4, 1), _strips(side, width)
    rows = np.r_[0, rim + np.arange(side) * (height - 2 * rim) // (side - 1), height]
    tiles = Boxes.at(shape, rows[:-1, None], middles - wide // 2, np.diff(rows)[:, None], wide)
    pixels, left = np.diff(rows)[:, None] * wide, budget - len(tiles)
    levels = ((yield tiles).reshape(pixels.shape[0], side) - light.offset) / pixels
    noise = np.sqrt(light.reading_variance + light.mirror_variance * pixels) / pixels
    places = np.ix_((rows[1:] + rows[:-1]) // 2, middles)
    beam = _beam(shape, places, levels, noise)
    if (found := _steps(levels / beam[places], rows, noise / beam[places])) is None:
        yield from mosaic(shape, light, left)
        return
    heights, top, bottom = np.interp(range(width), middles, found[0]), *found[1:]
    low, high = _bounds(heights - (margin := 0.75 * np.diff(rows).max()), heights + margin, wide, height)
    light = replace(light, top=top * np.median(beam), bottom=bottom * np.median(beam), level_variance=0)
    strips = int(np.clip(budget // 16, 2 * side, width // 3))
    for _ in range(min(left // (3 * strips), 2)):
        middles, wide = _strips(strips, width)
        start, length = low[middles], (high - low)[middles]
        sums = ((yield Boxes.at(shape, start, middles - wide // 2, length, wide)) - light.offset) / wide
        # The light above each row, and that above the edge.
        above = np.cumsum(np.pad(beam[:, middles], ((1, 0), (0, 0))), axis=0)
        first, last = (above[ends[middles], range(strips)] for ends in (low, high))
        reached = first + (sums - bottom * (last - first)) / (top - bottom)
        steps = np.clip((above[1:] + above[:-1] < 2 * reached).sum(axis=0), start, start + length)
        doubt = light.noise(length * wide) / wide * np.median(beam) * length / (last - first)
        margin = 2 + height / 64 + 2.5 * doubt + 0.08 * np.median(length)
        # A strip of one level says only that the edge is beyond it, as after a jump.
        ends = np.where(steps == start, 0, steps), np.where(steps == start + length, height, steps)
        heights, least, most = (
            np.interp(range(width), middles, each) for each in (steps, ends[0] - margin, ends[1] + margin)
        )
        (low, high), left = _bounds(least, most, width // strips, height), left - strips
    left -= yield from look(
        shape, light, (low, high), int(np.clip(budget // 20, 8, 48)) * (budget >= 96), left // 5
    )
    yield from _masks(shape, light, low, np.rint(heights).astype(np.intp), high, left)


def _strips(count: int, width: int) -> tuple[Indices, int]:
    """The middles of strips of odd width, so that each speaks for a column."""
    return centres(count, width), (width // count - 1) | 1


def _beam(shape: Shape, places: tuple[Indices, ...], levels: Floats, noise: Floats) -> Floats:
    """The Gaussian light on each pixel, from the ratios of neighbouring tiles. The edge is an outlier."""
    y, x = (each / length - 0.5 for each, length in zip(np.indices(shape, sparse=True), shape, strict=True))
    terms = np.broadcast_arrays(x, y, x * x, y * y, x * y)
    table = np.dstack(np.broadcast_arrays(levels, noise, *(term[places] for term in terms)))
    first, second = (
        np.concatenate([table[part].reshape(-1, 7), table[:, part].reshape(-1, 7)])
        for part in (np.s_[:-1], np.s_[1:])
    )
    rises, chance = second[:, 0] - first[:, 0], np.hypot(first[:, 1], second[:, 1])
    design = (second - first)[:, 2:] * (first + second)[:, :1] / 2
    beam, chance = np.zeros(5), chance + 1e-3 * np.ptp(levels) + 1e-100
    for _ in range(12):
        residual = np.abs(rises - design @ beam)
        weights = 1 / np.hypot(residual, chance + np.median(residual))
        beam = np.linalg.lstsq(design * weights[:, None], rises * weights, 1e-3)[0]
    logs = np.tensordot(beam, terms, 1)
    return np.exp(np.maximum(logs - logs.max(), -_DARKEST))


def _steps(levels: Floats, rows: Indices, noise: Floats) -> tuple[Floats, float, float] | None:
    """Each strip's boundary and the top and bottom level, from tiles; None if they show no one edge."""
    (down, across), rises = levels.shape, np.diff(levels, axis=0)
    # An edge within a tile is shared between the rises on either side of it.
    shared = np.pad(rises, ((1, 1), (0, 0)))
    shared, strips = shared[:-1] + shared[1:], np.arange(across)
    chance = maximum_filter1d(noise, 3, axis=0)
    sign = np.sign(np.median(shared[(np.abs(shared) - 3 * chance).argmax(axis=0), strips]))
    tile = (sign * shared - 3 * chance).argmax(axis=0)
    strength = sign * shared[tile, strips]
    around = (np.abs(np.arange(down - 1)[:, None] + 0.5 - tile) < 2) * (sign * rises).clip(0)
    elsewhere = ((np.abs(rises) - 2 * np.hypot(noise[1:], noise[:-1])) * (around == 0)).max(axis=0)
    seen = strength > np.maximum(
        5 * chance[tile, strips] + 1e-9 * np.abs(levels).max(), 0.25 * np.median(strength)
    )
    if seen.sum() < across / 3 or np.median(elsewhere[seen] / strength[seen]) > 0.4:
        return None
    heights = rows[1:-1] @ around / (around.sum(axis=0) + 1e-300)
    top, bottom = (np.median(levels[np.clip(tile + shift, 0, down - 1), strips][seen]) for shift in (-1, 1))
    if top == bottom:
        return None
    # Where the edge is too dim to see, or has left the frame, the strip's mean says how much is above it.
    shares = (np.average(levels, axis=0, weights=np.diff(rows)) - bottom) / (top - bottom)
    return np.where(seen, heights, rows[-1] * shares.clip(0, 1)), top, bottom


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
