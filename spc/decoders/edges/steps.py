"""One joint posterior over whole steps in all columns: neighbours lend each other their readings."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from spc.core.measurements import Measurements
from spc.decoders.edges import curve, fitting
from spc.decoders.edges.kalman import JUMP, KINK
from spc.decoders.edges.levels import Model, Problem
from spc.decoders.edges.refinements import Fit, refined
from spc.decoders.edges.samples import Floats, Indices
from spc.decoders.edges.straight import line_through

_WIDENING = (0.2, 0.5), (1.0, 1.45)
"""A pixel's noise, in contrasts, and the factor on the band that it called for on simulated benches."""
_LEVEL_STRETCH = 3


def decoded(measurements: Measurements, levels: tuple[float, float] | None = None) -> fitting.Decoded:
    """The image is the posterior mean, and the boundary the posterior median in each column."""
    found = fitting.decode(measurements, "boundary", levels, _estimate)
    result, samples = found.result, found.fit.problem.samples
    if not found.fit.model.contrast or result.boundary is None or result.band is None:
        return found
    outline = np.column_stack([result.boundary - 0.5, np.arange(samples.shape[1])])
    # Columns that take their height from one visited column share its error.
    variances = (np.ptp(result.band, axis=0) / 4) ** 2 * samples.shape[1] / samples.searched().sum()
    line = line_through(result.boundary, samples.shape[0], lambda rows: rows * variances @ rows.T)
    outlines = (outline[:, ::-1] if samples.transposed else outline,)
    return replace(found, result=replace(result, edge_width=0.0, outlines=outlines, line=line))


def _estimate(problem: Problem, model: Model) -> fitting.Estimate:
    fit, samples = refined(Fit.of(problem, model)), problem.samples
    searched = samples.searched()
    table, cover = (each if searched.all() else each[searched] for each in (fit.table, fit.cover))
    probability, counts = curve.posterior(table, cover, samples.columns[searched], samples.shape[1])
    reached = probability.copy()
    for row in range(1, len(probability)):  # Several times quicker than a cumulative sum down the columns.
        reached[row] += reached[row - 1]
    tail = _tail(probability, reached)
    low, median, high = (_quantile(probability, reached, share) for share in (tail, 0.5, 1 - tail))
    band = np.stack([low, high])
    if np.median(samples.runs.mirrors) == 1:
        band = _widened(band, median, fit, table, samples.columns[searched])
    settings = {"kinks": round(counts[KINK]), "jumps": round(counts[JUMP])}
    cover = np.subtract(reached[-1], reached[:-1], out=reached[:-1])
    return fitting.Estimate(fit, np.rint(median), cover, band, settings)


def _widened(band: Floats, median: Floats, fit: Fit, table: Floats, columns: Indices) -> Floats:
    """A pixel says only on which side the edge is, and the sampler's Gaussians make too much of that.

    So noisy pixels widen the band, and a level stretch keeps every step that its readings together allow.
    """
    noise = np.sqrt(np.median(fit.problem.variance(fit.model))) / abs(fit.model.contrast)
    band = median + (band - median) * np.interp(noise, *_WIDENING)
    starts = np.flatnonzero(np.diff(np.rint(median[columns]), prepend=-1))
    for first, end in pairwise([*starts, len(columns)]):
        if end - first >= _LEVEL_STRETCH:
            pooled = table[first:end].sum(axis=0)
            allowed, stretch = (
                np.flatnonzero(pooled > pooled.max() - 2),
                np.s_[columns[first] : columns[end - 1] + 1],
            )
            band[0, stretch] = np.minimum(band[0, stretch], allowed[0] - 0.45)
            band[1, stretch] = np.maximum(band[1, stretch], allowed[-1] + 0.45)
    return band.clip(0, table.shape[1] - 1)


def _tail(probability: Floats, reached: Floats) -> float:
    """The share to cut from either end so that a little over 95 % is left.

    That is 2.5 % for broad posteriors, but more where they rest on one or two whole steps.
    """
    possible = probability > 0.1 / len(probability)
    middles = reached[possible] - probability[possible] / 2
    cut = np.quantile(
        np.minimum(middles, 1 - middles), 0.04, weights=probability[possible], method="inverted_cdf"
    )
    return float(np.clip(cut, 0.025, 0.06))


def _quantile(probability: Floats, reached: Floats, share: float) -> Floats:
    """Each whole step stands for half a pixel either side of it."""
    step = (reached < share).sum(axis=0, dtype=np.int32)
    at = step, np.arange(len(step))
    return np.clip(step + 0.5 - (reached[at] - share) / probability[at], 0, len(probability) - 1)
