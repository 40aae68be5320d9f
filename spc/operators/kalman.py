"""The Kalman filter of noise that is a sum of damped oscillators, read at any times, plus white noise.

It factors the noise's covariance as `L @ diag(variances) @ L.T` in linear time, as celerite does.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc._support.compiling import njit

Complexes = NDArray[np.complex128]
Doubles = NDArray[np.float64]


class Filter:
    """Row i reads `real(weights[i] @ oscillators)` at `times[i]`, and white noise of variance `white[i]`.

    Oscillator j turns and fades by `exp(poles[j])` in a unit of time, and its real part has `powers[j]`.
    """

    def __init__(
        self, poles: Complexes, powers: Doubles, times: NDArray[Any], weights: Complexes, white: Doubles
    ) -> None:
        gaps, which = np.unique(np.diff(times, prepend=times[:1]), return_inverse=True)
        self._turns, self._weights = np.exp(np.outer(gaps, poles))[which], np.ascontiguousarray(weights)
        self._gains, self.variances = np.empty_like(self._turns), np.empty(len(times))
        _factor(self._turns, self._weights, powers, white, self._gains, self.variances)

    def innovations(self, series: NDArray[Any]) -> NDArray[Any]:
        """What the earlier rows do not predict of each, for series shaped (count, rows)."""
        return self._swept(series, False)

    def adjoint(self, innovations: NDArray[Any]) -> NDArray[Any]:
        return self._swept(innovations, True)

    def _swept(self, series: NDArray[Any], backwards: bool) -> NDArray[Any]:
        table = np.array(series, np.float64, order="C")
        _sweep(self._turns, self._weights, self._gains, table, backwards)
        return table.astype(series.dtype, copy=False)


@njit(cache=True, nogil=True)
def _factor(
    turns: Complexes,
    weights: Complexes,
    powers: Doubles,
    white: Doubles,
    gains: Complexes,
    variances: Doubles,
) -> None:
    """The state z is complex, so its uncertainty is both E[z z*] (`plain`) and E[z z] (`pseudo`)."""
    size = len(powers)
    plain, pseudo = np.zeros((size, size), np.complex128), np.zeros((size, size), np.complex128)
    for j in range(size):
        plain[j, j] = 2 * powers[j]
    for i in range(len(white)):
        turn, weight, gain, variance = turns[i], weights[i], gains[i], 0.0
        for j in range(size):
            gain[j] = 0
            for k in range(size):
                plain[j, k] *= turn[j] * turn[k].conjugate()
                pseudo[j, k] *= turn[j] * turn[k]
                if j == k:
                    plain[j, j] += 2 * powers[j] * (1 - abs(turn[j]) ** 2)
                gain[j] += (plain[j, k] * weight[k].conjugate() + pseudo[j, k] * weight[k]) / 2
            variance += (weight[j] * gain[j]).real
        variances[i] = variance = white[i] + max(variance, 0.0)
        for j in range(size):
            for k in range(size):
                plain[j, k] -= gain[j] * gain[k].conjugate() / variance
                pseudo[j, k] -= gain[j] * gain[k] / variance
        for j in range(size):
            gain[j] /= variance


@njit(cache=True, nogil=True)
def _sweep(turns: Complexes, weights: Complexes, gains: Complexes, table: Doubles, backwards: bool) -> None:
    count, size = turns.shape
    read, fed = (gains, weights) if backwards else (weights, gains)
    for series in table:
        state = np.zeros(size, np.complex128)
        for step in range(count):
            i = count - 1 - step if backwards else step
            for j in range(size if step else 0):
                state[j] *= turns[i + backwards, j]
                series[i] -= (read[i, j] * state[j]).real
            for j in range(size):
                state[j] += fed[i, j] * series[i]
