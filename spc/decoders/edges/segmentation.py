"""Which pixels of a rough picture have which of two levels, under what beam."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spc.core.measurements import Floats
from spc.decoders.edges import shading
from spc.decoders.edges.shading import BEAM_TERMS, beam_light

_SAMPLES = 52
"""Levels and beam are fitted on about this many pixels each way."""
_PER_OUTLINE, _PER_BEAM = 0.3, 0.25
"""By how much the logarithm of the misfit must fall to earn a frame's width of outline, or a beam."""
FIRST_SPREAD = 1 / 64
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
        shape, width = (len(self.cover), len(self.cover.T)), FIRST_SPREAD * np.sqrt(self.cover.size) / 2
        down, across = (_blurring(length, width) for length in shape)
        return beam_light(self.beam, shape) * (self.levels[1] + down @ (self.cover > 0.5) @ across.T)


def _blurring(length: int, width: float) -> Floats:
    """A Gaussian blur as a matrix. Every default decode comes here, and importing SciPy's takes longer."""
    weights = np.exp(-((np.subtract.outer(np.arange(length), np.arange(length)) / width) ** 2) / 2)
    return weights / weights.sum(axis=1, keepdims=True)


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
    signal, terms = pixels @ mix, shading.beam_terms(few.shape[:2])
    low, high = np.quantile(signal, [0.002, 0.998])
    starts = (0.5, False), (0.25, True), (0.5, True)
    trials = (
        _two_levels(signal, terms, low + share * (high - low), lit, few.shape[1]) for share, lit in starts
    )
    _, levels, beam = min(trials, key=lambda trial: trial[0])
    if not (contrast := levels[0] - levels[1]) > 0:
        return None
    cover = (layers @ mix / beam_light(beam, layers.shape[:2]) - levels[1]) / contrast
    bright = cover[step[0] // 2 :: step[0], step[1] // 2 :: step[1]] > 0.5
    around = sliding_window_view(np.pad(bright, 2, "edge"), (5, 5)).sum(axis=(2, 3)).ravel()
    inner = (around == 0) | (around == 25)
    shades = np.column_stack([np.ones(len(terms)), terms]) * np.exp(terms @ beam)[:, None]
    design = np.hstack([shades * side.reshape(-1, 1) for side in (bright, ~bright)])[inner]
    left = signal[inner] - design @ np.linalg.lstsq(design, signal[inner])[0]
    rest = np.mean(left**2) if inner.mean() > 0.25 else 1.0
    return Segmentation(
        mix / contrast, cover.clip(0, 1), levels / contrast, beam, rest / contrast**2, contrast**-2
    )


def _two_levels(
    signal: Floats, terms: Floats, threshold: float, in_beam: bool, width: int
) -> tuple[float, Floats, Floats]:
    """Alternate between the pixels' sides and a step of levels and beam. The first value is a cost."""
    bright, beam, light = signal > threshold, np.zeros(BEAM_TERMS), np.ones(len(signal))
    levels = np.array([signal[side].mean() if side.any() else 0.0 for side in (bright, ~bright)])
    for _ in range(8 if in_beam else 3):
        levels, beam = shading.refit(signal, terms * in_beam, bright, levels, beam)
        light = np.exp(terms @ beam)
        bright = signal > light * levels.mean()
    # A beam can pass a dark region off as dim light on a bright one, but leaves a longer outline to tell by.
    sides = bright.reshape(-1, width)
    outline = (np.diff(sides, axis=0).sum() + np.diff(sides, axis=1).sum()) / np.sqrt(sides.size)
    misfit = np.mean((signal - light * np.where(bright, *levels)) ** 2)
    return float(np.log(misfit + 1e-6) + _PER_OUTLINE * outline + _PER_BEAM * in_beam), levels, beam
