"""A grid of tiles, which finds an edge and the beam that it lies in, however dim or uneven the light."""

from collections.abc import Generator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from spc._support.limits import Shape
from spc.core.patterns import Boxes
from spc.plans.base import centres
from spc.plans.steps import Floats, Indices, Light

FEWEST_QUERIES, SMALLEST_SIDE = 48, 16

_DARKEST = 6.0
"""The most by which a beam's logarithm is taken to fall."""


class Overview(NamedTuple):
    """The levels of `light` are those where `beam` is 1. `heights` is the boundary to within a `tile`."""

    light: Light
    beam: Floats
    heights: Floats
    tile: Shape


def overview(
    shape: Shape, light: Light, budget: int
) -> Generator[Boxes, Floats, tuple[Overview | None, int]]:
    """None if the tiles show no one edge; and the queries spent. `light` need only know offset and noise."""
    height, width = shape
    side = int(np.clip(np.sqrt(budget / 7), 4, min(12, height // 4, width // 3)))
    # Thin tiles at both ends show the levels when the edge runs close to the frame's border.
    rim, (middles, wide) = max(height // side // 4, 1), strips_of(side, width)
    rows = np.r_[0, rim + np.arange(side) * (height - 2 * rim) // (side - 1), height]
    tiles = Boxes.at(shape, rows[:-1, None], middles - wide // 2, np.diff(rows)[:, None], wide)
    pixels = np.diff(rows)[:, None] * wide
    levels = ((yield tiles).reshape(-1, side) - light.offset) / pixels
    noise = np.sqrt(light.reading_variance + light.mirror_variance * pixels) / pixels
    places = np.ix_((rows[1:] + rows[:-1]) // 2, middles)
    beam = _beam(shape, places, levels, noise)
    if (found := _steps(levels / beam[places], rows, noise / beam[places])) is None:
        return None, len(tiles)
    light = replace(light, top=found[1], bottom=found[2], level_variance=0)
    heights = np.interp(range(width), middles, found[0])
    return Overview(light, beam, heights, (int(np.diff(rows).max()), wide)), len(tiles)


def strips_of(count: int, width: int) -> tuple[Indices, int]:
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
    logs = np.maximum(logs, logs.max() - _DARKEST)
    return np.exp(logs - np.median(logs[places]))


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
