"""Sums down the runs. One pass gives a run's value for every place that the step could be."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spc._support.compiling import njit
from spc.decoders.edges.samples import Floats, Indices, Runs, Samples

BANDS = 16
WILD = 5.0
"""Gaussian noise passes this many sigmas once in two million readings, so one that does is a glitch."""


class Above(NamedTuple):
    """Each run's weight above the step, as its posterior mean and variance, and the probability that the
    step touches the run."""

    mean: Floats
    variance: Floats
    touching: Floats


def band_weights(samples: Samples, bands: int = BANDS) -> Floats:
    """Each run's total weight in each horizontal band of the frame, shaped (runs, bands)."""
    sums = np.zeros((len(samples), bands))
    _add_bands(samples.runs, np.arange(bands + 1) * samples.shape[0] // bands, sums)
    return sums


def log_likelihoods(
    samples: Samples, excess: Floats, contrast: float, clear: Floats, touched: Floats
) -> Floats:
    """The log-likelihood of each step 0..height in each visited column, less that of no residual at all.

    `excess` is what each run read above its value in a column that is all at the bottom level. Its variance
    is `touched` if the step touches it, and `clear` if not. No run costs more than a `WILD` residual does.
    """
    table = np.zeros((len(samples.columns), samples.shape[0] + 1))
    _add_likelihoods(samples.runs, samples.slot, excess, contrast, clear, touched, table)
    return table


def weight_above(samples: Samples, cover: Floats) -> Above:
    """`cover[c, r]` is the probability that row r of visited column c has the top level."""
    mean, square, touching = np.zeros((3, len(samples)))
    _add_moments(samples.runs, samples.slot, cover, mean, square, touching)
    return Above(mean, np.maximum(square - mean**2, 0), touching)


@njit(cache=True, fastmath=True)
def row_moments(
    runs: Runs, slot: Indices, cover: Floats, contrast: float, bottom: float, down: Floats
) -> Floats:
    """What each run reads from the scene times the first three polynomials `down` it, shaped (3, runs)."""
    moments = np.zeros((3, len(slot)))
    for i in range(len(slot)):
        plain = first = second = 0.0
        for k in range(runs.length[i]):
            row = runs.top[i] + k
            light = runs.weights[runs.start[i] + k] * (bottom + contrast * cover[slot[i], row])
            plain, first, second = plain + light, first + light * down[row, 1], second + light * down[row, 2]
        moments[0, i], moments[1, i], moments[2, i] = plain, first, second
    return moments


@njit(cache=True, fastmath=True)
def weights_under(runs: Runs, slot: Indices, light: Floats) -> NDArray[np.float32]:
    """The runs' weights times `light`, which has a row for each visited column."""
    weights = np.zeros(len(runs.weights), np.float32)
    for i in range(len(slot)):
        for k in range(runs.length[i]):
            weights[runs.start[i] + k] = runs.weights[runs.start[i] + k] * light[slot[i], runs.top[i] + k]
    return weights


@njit(cache=True, fastmath=True)
def _add_bands(runs: Runs, edges: Indices, sums: Floats) -> None:
    for i in range(len(sums)):
        weights = runs.weights[runs.start[i] : runs.start[i] + runs.length[i]]
        for band in range(sums.shape[1]):
            inside = weights[max(edges[band] - runs.top[i], 0) : max(edges[band + 1] - runs.top[i], 0)]
            sums[i, band] = _total(inside)


@njit(cache=True, fastmath=True)
def _add_likelihoods(
    runs: Runs, slot: Indices, excess: Floats, contrast: float, clear: Floats, touched: Floats, table: Floats
) -> None:
    # Changes from row to row are added up first, so that a run costs its length and not the frame's height.
    most = WILD**2 / 2
    for i in range(len(slot)):
        weights = runs.weights[runs.start[i] : runs.start[i] + runs.length[i]]
        changes = table[slot[i], runs.top[i] :]
        residual, scale, toll = excess[i], 0.5 / touched[i], 0.5 * np.log(touched[i] / clear[i])
        outside, cost = min(0.5 * residual**2 / clear[i], most), min(scale * residual**2 + toll, most)
        table[slot[i], 0] -= outside
        changes[0] += outside - cost
        later = changes[1:]
        for row in range(len(weights)):
            residual -= contrast * weights[row]
            before, cost = cost, min(scale * residual * residual + toll, most)
            later[row] += before - cost
        if len(weights) + 1 < len(changes):
            changes[len(weights) + 1] += cost - min(0.5 * residual**2 / clear[i], most)
    for column in table:
        total = 0.0
        for row in range(len(column)):
            total += column[row]
            column[row] = total


@njit(cache=True, fastmath=True)
def _add_moments(
    runs: Runs, slot: Indices, cover: Floats, mean: Floats, square: Floats, touching: Floats
) -> None:
    for i in range(len(slot)):
        weights = runs.weights[runs.start[i] : runs.start[i] + runs.length[i]]
        chances = cover[slot[i], runs.top[i] : runs.top[i] + runs.length[i]]
        # Most of a run lies surely above or surely below the step, and needs only a plain sum or none.
        sure, possible = _count_above(chances, 1 - 1e-9), _count_above(chances, 1e-9)
        above = _total(weights[:sure])
        first, second = above, above * above
        for row in range(sure, possible):
            first += chances[row] * weights[row]
            second += chances[row] * weights[row] * (2 * above + weights[row])
            above += weights[row]
        mean[i], square[i] = first, second
        top, end = runs.top[i], runs.top[i] + runs.length[i]
        reaches = cover[slot[i], top - 1] if top else 1.0
        touching[i] = max(reaches - (cover[slot[i], end] if end < cover.shape[1] else 0.0), 0.0)


@njit(cache=True, fastmath=True)
def _total(weights: NDArray[Any]) -> float:
    total = 0.0
    for row in range(len(weights)):
        total += weights[row]
    return total


@njit(cache=True)
def _count_above(falling: Floats, limit: float) -> int:
    low, high = 0, len(falling)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if falling[middle] > limit else (low, middle)
    return low
