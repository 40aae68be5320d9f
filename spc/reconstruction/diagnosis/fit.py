"""Least squares on the smoothest pictures, with each reading predicted from all the others."""

from dataclasses import dataclass

import numpy as np

from spc.reconstruction.diagnosis.robust import Flags, Floats, filled, log_odds, orthonormaliser

_FINEST_NOISE = 1e-3
"""Errors below this share of the readings' spread are rounding, and are not searched for faults."""


@dataclass(frozen=True, eq=False)
class Prediction:
    """Held-out values with their standard errors, and the offset that every value carries."""

    values: Floats
    errors: Floats
    terms: int
    offset: float
    offset_error: float


class Model:
    """A constant plus ever finer pictures, fitted to the `used` patterns. `table` is their responses."""

    def __init__(self, table: Floats, used: Flags) -> None:
        self.used, self.count = used, int(np.count_nonzero(used))
        table = table[:, : max(self.count - 8, 1)]
        centre = used @ table / self.count
        centred = table - centre
        to_basis = orthonormaliser(centred[used])
        self._basis, self._origin = centred @ to_basis, -centre @ to_basis
        self._terms = np.cumsum(used @ self._basis**2)

    def _centred(self, values: Floats) -> Floats:
        known = ~np.isnan(values) & self.used
        values = np.where(known, values, 0)
        return known * (
            values - values.sum(axis=-1, keepdims=True) / known.sum(axis=-1, keepdims=True).clip(1)
        )

    def evidence(self, values: Floats) -> Floats:
        """The log odds that `values`, or each row of them, belong to the patterns. NaN says nothing."""
        centred = self._centred(values)
        total = np.vecdot(centred, centred)[..., None]
        explained = np.cumsum((centred @ self._basis) ** 2, axis=-1) / np.where(total > 0, total, 1)
        return log_odds(explained, self._terms, self.weighty(centred) - 1).max(axis=-1)

    def weighty(self, centred: Floats) -> Floats:
        """How many values really count: all of Gaussian ones, but few where a few hold most of the signal."""
        squares = centred * centred
        spread_over = squares.sum(axis=-1) ** 2 / (np.vecdot(squares, squares) + 1e-300)
        return np.clip(3.5 * spread_over, 3, self.count)[..., None]

    def unexplained(self, series: Floats, terms: int) -> Floats:
        """What is left of each row of `series` after fitting `terms` pictures; 0 for patterns not used."""
        centred, basis = self._centred(series), self._basis[:, :terms]
        return (centred - centred @ basis @ basis.T) * self.used

    def predict(self, values: Floats) -> Prediction:
        """Use as many pictures as generalised cross-validation favours."""
        mean, centred = values[self.used].mean(), self._centred(values)
        parts, total = centred @ self._basis, centred @ centred
        spare = np.maximum(self.count - 1 - self._terms, 1)
        variances = np.maximum((total - np.cumsum(parts**2)) / spare, _FINEST_NOISE**2 * total / self.count)
        terms = int(np.argmin(variances / spare)) + 1
        basis, origin, noise = self._basis[:, :terms], self._origin[:terms], np.sqrt(variances[terms - 1])
        fitted, leverage = mean + basis @ parts[:terms], np.vecdot(basis, basis) + 1 / self.count
        # A reading that took part in the fit pulled it towards itself, by its leverage.
        leverage = np.where(self.used, leverage / np.maximum(1 - leverage, 1e-6), leverage)
        return Prediction(
            fitted - self.used * leverage * filled(values - fitted),
            noise * np.sqrt(1 + leverage) + 1e-100,
            terms,
            float(mean + origin @ parts[:terms]),
            float(noise * np.sqrt(1 / self.count + origin @ origin)),
        )
