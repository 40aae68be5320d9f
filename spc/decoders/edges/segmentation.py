"""A first scene from a rough picture: which pixels have which of two levels, under what beam."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter, maximum_filter, minimum_filter

from spc.decoders.edges.curves import Curves
from spc.decoders.edges.samples import Floats
from spc.decoders.edges.scene import BEAM_TERMS, POWERS, Scene, surface, times_terms

_SAMPLES = 52
"""Levels and beam are fitted on about this many pixels each way."""
_PER_OUTLINE, _PER_BEAM = 0.3, 0.25
"""By how much the logarithm of the misfit must fall to earn a frame's width of outline, or a beam."""
_FIRST_STRAY = 0.25
"""The share of the smaller region that may be on the wrong side of a fragment in a rough picture."""
_FIRST_SPREAD = 1 / 64
"""How far off a rough picture's edge may be, as a share of the frame."""


@dataclass(frozen=True, eq=False)
class Segmentation:
    """mix:    the channels' shares in a signal whose two levels are 1 apart.
    cover:  each pixel's share of the brighter level; `levels` are that and the darker one.
    rest:   the mean square that smooth shading on either side leaves unexplained away from the edges.
    """

    mix: Floats
    cover: Floats
    levels: Floats
    beam: Floats
    rest: float
    variance: float

    def sharpened(self) -> Floats:
        """The two levels in the beam, with edges about as soft as a rough picture's are uncertain."""
        cover = gaussian_filter(1.0 * (self.cover > 0.5), _FIRST_SPREAD * np.sqrt(self.cover.size) / 2)
        return np.exp(surface(np.append(0, self.beam), (len(cover), len(cover.T)))) * (self.levels[1] + cover)


def segmented(picture: Floats) -> Segmentation | None:
    """None if the picture is flat."""
    layers = np.atleast_3d(picture)
    step = -(-np.array(layers.shape[:2]) // _SAMPLES)
    few = layers[step[0] // 2 :: step[0], step[1] // 2 :: step[1]]
    pixels = few.reshape(-1, layers.shape[2])
    if not np.ptp(pixels, axis=0).max() > 1e-6 * np.abs(pixels).max():
        return None
    mix = np.linalg.svd(pixels - pixels.mean(axis=0), full_matrices=False)[2][0]
    mix *= np.copysign(1, mix.sum()) / (pixels @ mix).std()
    signal, terms = pixels @ mix, times_terms(np.ones(few.shape[:2]), slice(1 + BEAM_TERMS)).reshape(6, -1).T
    low, high = np.quantile(signal, [0.002, 0.998])
    starts = (0.5, False), (0.25, True), (0.5, True)
    trials = (
        _two_levels(signal, terms, low + share * (high - low), lit, few.shape[1]) for share, lit in starts
    )
    _, levels, beam = min(trials, key=lambda trial: trial[0])
    if not (contrast := levels[0] - levels[1]) > 0:
        return None
    cover = (layers @ mix / np.exp(surface(np.append(0, beam), layers.shape[:2])) - levels[1]) / contrast
    bright = cover[step[0] // 2 :: step[0], step[1] // 2 :: step[1]] > 0.5
    inner = (maximum_filter(bright, 5) == minimum_filter(bright, 5)).ravel()
    light = np.exp(terms[:, 1:] @ beam)[:, None]
    design = np.hstack([terms * light * side.reshape(-1, 1) for side in (bright, ~bright)])[inner]
    left = signal[inner] - design @ np.linalg.lstsq(design, signal[inner])[0]
    rest = np.mean(left**2) if inner.mean() > 0.25 else 1.0
    return Segmentation(
        mix / contrast, cover.clip(0, 1), levels / contrast, beam, rest / contrast**2, contrast**-2
    )


def _two_levels(
    signal: Floats, terms: NDArray[np.float32], threshold: float, in_beam: bool, width: int
) -> tuple[float, Floats, Floats]:
    """Alternate between the pixels' sides and a step of levels and beam. The first value is a cost."""
    bright, beam, light = signal > threshold, np.zeros(BEAM_TERMS), np.ones(len(signal))
    levels = np.array([signal[side].mean() if side.any() else 0.0 for side in (bright, ~bright)])
    for _ in range(8 if in_beam else 3):
        fitted = light * np.where(bright, *levels)
        design = np.column_stack([light * bright, light * ~bright, in_beam * fitted[:, None] * terms[:, 1:]])
        step = np.linalg.solve(
            design.T @ design + 1e-3 * np.eye(2 + BEAM_TERMS), design.T @ (signal - fitted)
        )
        step /= max(4 * np.abs(step[2:]).max(), 1)
        levels, beam = levels + step[:2], beam + step[2:]
        light = np.exp(terms[:, 1:] @ beam)
        bright = signal > light * levels.mean()
    # A beam can pass a dark region off as dim light on a bright one, but leaves a longer outline to tell by.
    sides = bright.reshape(-1, width)
    outline = (np.diff(sides, axis=0).sum() + np.diff(sides, axis=1).sum()) / np.sqrt(sides.size)
    misfit = np.mean((signal - light * np.where(bright, *levels)) ** 2)
    return float(np.log(misfit + 1e-6) + _PER_OUTLINE * outline + _PER_BEAM * in_beam), levels, beam


def first_scene(found: Segmentation) -> Scene | None:
    """None if there is no edge."""
    size = np.sqrt(found.cover.size)
    levels = np.outer(found.levels, np.eye(len(POWERS))[0])
    return outlined(
        gaussian_filter(found.cover, size / 200),
        levels,
        found.beam,
        size / 32,
        _FIRST_SPREAD * size,
        _FIRST_STRAY,
    )


def outlined(
    cover: Floats, levels: Floats, beam: Floats, smoothing: float, spread: float, stray: float
) -> Scene | None:
    """The scene in which the first of `levels` has this cover: a fragment, or else outlines.

    A fragment may leave out a share `stray` of the smaller region, counted by how well it is lit.
    """
    options, light = [], np.exp(2 * surface(np.append(0, beam), (len(cover), len(cover.T))))
    for vertical, order in product((False, True), (1, -1)):
        first = (cover.T > 0.5 if vertical else cover > 0.5) == (order > 0)
        weights = light.T if vertical else light
        agreement = np.cumsum(np.pad((2 * first - 1) * weights, ((1, 0), (0, 0))), axis=0)
        wrong, heights = np.sum(first * weights) - agreement.max(axis=0).sum(), agreement.argmax(axis=0)
        if wrong <= stray * min(np.sum(first * weights), np.sum(~first * weights)):
            options.append((wrong / 4 + np.abs(np.diff(heights)).sum(), vertical, order, 1.0 * heights))
    curves: Curves | None
    if options:
        _, vertical, order, heights = min(options, key=lambda option: option[0])
        curves = Curves.fragment((cover.shape[0], cover.shape[1]), heights, vertical)
    elif (curves := Curves.around(cover, smoothing, spread)) is None:
        return None
    else:
        order, heights = 1, np.zeros(len(curves.points))
    return Scene(
        curves, heights, np.full(len(heights), max(spread, 1) ** 2), levels[::order], beam, np.zeros(2)
    )
