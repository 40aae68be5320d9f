"""Sums down the runs. One pass gives a run's value for every place that the step could be."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc._support.compiling import njit
from spc.decoders.edges.samples import Floats, Indices, Runs, Samples

BANDS = 16


def band_weights(samples: Samples) -> Floats:
    """Each run's total weight in each of `BANDS` horizontal bands of the frame, shaped (runs, BANDS)."""
    sums = np.zeros((len(samples), BANDS))
    _add_bands(samples.runs, np.arange(BANDS + 1) * samples.shape[0] // BANDS, sums)
    return sums


def log_likelihoods(samples: Samples, excess: Floats, contrast: float, variance: Floats) -> Floats:
    """The log-likelihood of each step 0..height in each visited column.

    `excess` is what each run read above its value in a column that is all at the bottom level.
    """
    table = np.zeros((len(samples.columns), samples.shape[0] + 1))
    _add_likelihoods(samples.runs, samples.slot, excess, contrast, 0.5 / variance, table)
    return table


def weight_above(samples: Samples, cover: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of each run's weight above the step.

    `cover[c, r]` is the probability that row r of visited column c has the top level.
    """
    mean, square = np.zeros((2, len(samples)))
    _add_moments(samples.runs, samples.slot, cover, mean, square)
    return mean, np.maximum(square - mean**2, 0)


@njit(cache=True, fastmath=True)
def _add_bands(runs: Runs, edges: Indices, sums: Floats) -> None:
    for i in range(len(sums)):
        weights = runs.weights[runs.start[i] : runs.start[i] + runs.length[i]]
        for band in range(BANDS):
            inside = weights[max(edges[band] - runs.top[i], 0) : max(edges[band + 1] - runs.top[i], 0)]
            sums[i, band] = _total(inside)


@njit(cache=True)
def _add_likelihoods(
    runs: Runs, slot: Indices, excess: Floats, contrast: float, precision: Floats, table: Floats
) -> None:
    # Changes from row to row are added up first, so that a run costs its length and not the frame's height.
    for i in range(len(slot)):
        weights = runs.weights[runs.start[i] : runs.start[i] + runs.length[i]]
        changes = table[slot[i], runs.top[i] + 1 :]
        residual, scale = excess[i], precision[i]
        table[slot[i], 0] -= scale * residual**2
        for row in range(len(weights)):
            step = contrast * weights[row]
            changes[row] += scale * step * (2 * residual - step)
            residual -= step
    for column in table:
        total = 0.0
        for row in range(len(column)):
            total += column[row]
            column[row] = total


@njit(cache=True, fastmath=True)
def _add_moments(runs: Runs, slot: Indices, cover: Floats, mean: Floats, square: Floats) -> None:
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
