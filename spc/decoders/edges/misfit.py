"""Is the scene two regions?

The noise is not known, and a wrong picture can pass off its error as noise. But noise has no structure and no
far outliers, so the residuals are searched for both.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc.core.result import MOST_MISFIT
from spc.decoders.edges.levels import Model, Problem
from spc.decoders.edges.samples import Floats
from spc.decoders.edges.sums import BANDS, WILD, Above

SHADING, _UNFITTED_SHADING = 0.04, 0.1
"""The share of the contrast by which a region's level may vary, as root mean square, and stay one region:
beyond a fitted beam, and for the paper's decoder, which fits none."""
_GLITCH_SHARE = 0.02
_GRIDS = (16, 16), (8, 8), (4, 4), (16, 1), (2, 4)
"""Blocks down and across in each coarse picture."""


def misfit(problem: Problem, model: Model, above: Above, boundary: Floats, paper: bool = False) -> float:
    """The residual over what noise and slight shading explain, where it is worst: about 1 for two regions."""
    runs, (height, width) = problem.samples.runs, problem.samples.shape
    residual = problem.residual(model, above.mean)
    # Optics blur an edge, and a wide box sees more of it than the one column that stands for it.
    steps = boundary[np.clip(runs.column + np.outer([-1, 0, 1], runs.width // 2), 0, width - 1)]
    margin = 2 + height // 128
    near = (runs.top - margin <= steps.max(axis=0)) & (steps.min(axis=0) <= runs.top + runs.length + margin)
    blur = near * 0.35 * model.contrast * runs.width * np.minimum(runs.width, runs.length)
    # With a reading for most pixels a general decoder can show shading too, so little is put up with.
    shading = (_UNFITTED_SHADING if paper else SHADING) * abs(model.contrast)
    shading *= max(1 - 2 * len(residual) / (height * width), 0.2)
    if not problem.samples.unpaired.any():
        shading *= 0.7  # A step fitted to random projections absorbs part of any shading.
    coherent = problem.noise_terms[:, 2]
    noise = problem.variance(model) + model.noise[2] * (np.minimum(np.median(coherent), coherent) - coherent)
    # Outliers inflate the fitted noise, so they are judged against the bulk of the residuals.
    bulk = np.clip(np.quantile(np.abs(residual) / np.sqrt(noise), 0.9) / 1.5, 0.5, 1)
    scores = residual / np.sqrt(bulk**2 * noise + blur**2 + shading**2 * problem.reach)
    extents = np.column_stack([runs.top, runs.column - runs.width // 2, runs.length, runs.width])
    kept = ~glitches(scores, extents, problem.samples.unpaired, (height, width))
    residual, scores = residual * kept, scores * kept
    # Large boxes are almost free of noise, and must not make slight shading look like proof.
    scale = np.sqrt(noise + blur**2 + np.where(runs.width > 1, 0.35, 0.1) * shading**2 * problem.reach)
    typical = min(np.sqrt(np.mean(residual**2 / problem.variance(model, above.touching))), 1)
    if not model.contrast and problem.noise_terms[:, 3].all():  # Nothing but noise excuses a flat scene.
        typical = np.sqrt(np.mean(residual**2 / (problem.noise_terms[:, 3] + problem.least_noise[0])))
    return float(max(typical, outlier(scores), _structure(problem, residual / scale, scale, shading)))


def glitches(
    scores: Floats, extents: NDArray[Any], unpaired: NDArray[np.bool_], shape: Shape
) -> NDArray[np.bool_]:
    """The few wild readings that no other, taken at about the same place but at another time, bears out."""
    found = np.zeros(len(scores), bool)
    (wild,) = np.nonzero(np.abs(scores) > WILD)
    if not 0 < len(wild) <= min(2 + _GLITCH_SHARE * len(scores), 2048):
        return found
    corners, sizes = extents[wild, :2], extents[wild, 2:]
    middles, pixels, frame = corners + sizes / 2, sizes.prod(axis=1), shape[0] * shape[1]
    # A pixel speaks for as far as the next on a lattice, and a box for those that it touches.
    reach = np.where(pixels[:, None] == 1, 1.1 * np.sqrt(frame / len(scores)), sizes + (sizes > 1))
    near = (2 * np.abs(middles[:, None] - middles) < reach[:, None] + reach).all(axis=2)
    signs, local = np.sign(scores[wild]) * unpaired[wild], pixels < frame
    agreeing = near & (signs[:, None] == signs) & (np.abs(wild[:, None] - wild) > 1) & local[:, None] & local
    found[wild] = ~agreeing.any(axis=1)
    return found


def outlier(scores: Floats) -> float:
    """The second largest score, since one may be a glitch, over the largest that noise would give."""
    if len(scores) < 2:
        return 0.0
    return np.partition(np.abs(scores), -2)[-2] / np.sqrt(2 * np.log(len(scores)) + 1)


def _structure(problem: Problem, scores: Floats, scale: Floats, shading: float) -> float:
    """How much of the residual coarse pictures explain, with `MOST_MISFIT` all that chance allows."""
    samples = problem.samples
    strips = samples.runs.column * BANDS // samples.shape[1]
    table = np.column_stack([problem.bands / scale[:, None], scores])
    order = np.argsort(strips, kind="stable")
    parts = np.split(table[order], np.searchsorted(strips[order], np.arange(1, BANDS)))
    products = np.stack([part.T @ part for part in parts])
    allowed = shading**2 * np.sum(problem.reach / scale**2)
    worst = 0.0
    for down, across in _GRIDS:
        merge = np.eye(down + 1)[[*np.arange(BANDS) * down // BANDS, down]]
        merged = merge.T @ products.reshape(across, -1, BANDS + 1, BANDS + 1).sum(axis=1) @ merge
        gram, moment = merged[:, :-1, :-1], merged[:, :-1, -1]
        sensitivity = np.sqrt(np.abs(np.einsum("sii->si", gram))) + 1e-150
        seen, overlap = moment / sensitivity, gram / sensitivity[:, :, None] / sensitivity[:, None, :]
        one_block = np.abs(seen) / (5 + 2.2 * shading * sensitivity)
        inverse = np.linalg.inv(overlap + 1e-6 * np.eye(down))
        explained = np.einsum("si,sij,sj", seen, inverse, seen)
        freedom = max(np.sum(inverse * overlap), 0)
        all_blocks = explained / (freedom + 4 * np.sqrt(2 * freedom) + 10 + allowed)
        worst = max(worst, one_block.max(), np.sqrt(max(all_blocks, 0)))
    return MOST_MISFIT * worst
