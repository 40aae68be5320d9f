"""Finding noise with a spectrum, in the replicates and in what the scene leaves of the values."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from spc.core.coloured_noise import Band, ColouredNoise, kalman_filter
from spc.core.evidence import HARMLESS, HEAVY, HINT_SIGMAS, PROOF, TERM
from spc.core.result import Finding
from spc.core.variances import rounding_variance
from spc.reconstruction.judge import signals
from spc.reconstruction.judge.case import Case
from spc.reconstruction.judge.regression import Floats, Indices, density, median, spread

_MOST_BANDS, _MOST_ROWS, _MOST_EVALUATIONS = 3, 6000, 120
_UNKNOWN = 1e8
"""The variance of a row of which nothing is known, over that of the bands."""
_REACH = 20.0
"""How far the logarithm of a band's width or power may move from its guess."""
_WIDEST = 0.5
"""A wider band is as good as white."""


@dataclass(frozen=True, eq=False)
class Residuals:
    """The usable values of an account and then its replicates, less what is expected of each.

    second:    the weight of the next exposure: -1 in a pair's value, 1 in its sum, and else 0.
    variance:  of each row if all were white noise.
    """

    case: Case
    rows: Floats
    times: Indices
    second: Floats
    variance: Floats
    is_value: np.ndarray

    @classmethod
    def of(cls, case: Case) -> Self:
        fit, usable, replicates = case.fit, case.usable, case.replicates
        parts = [
            (
                fit.residuals[usable],
                case.places[0, usable],
                -1.0 * case.shown.paired[usable],
                fit.widths[usable],
            )
        ]
        if sums := case.sums:
            kept = case.replicate_usable
            parts.append(
                (
                    sums.residuals[kept],
                    case.replicate_places[0, kept],
                    1.0 * replicates.paired[kept],
                    sums.variance[kept],
                )
            )
        rows, times, second, variance = map(np.concatenate, zip(*parts, strict=True))
        return cls(case, rows, times, second, variance, np.arange(len(rows)) < usable.sum())

    @cached_property
    def order(self) -> Indices:
        return np.lexsort((self.is_value, self.times))

    def white(self, shares: Floats) -> Floats:
        """The variances, if these `shares` of the values' and of the replicates' are white."""
        return self.variance * np.where(self.is_value, *shares) + rounding_variance(self.case.step)

    def scores(self, bands: tuple[Band, ...], shares: Floats) -> tuple[Floats, Floats]:
        """What the earlier rows do not predict of the leading rows in time, and the variance of that."""
        rows = self.order[:_MOST_ROWS]
        if not bands:
            return self.rows[rows], self.white(shares)[rows]
        predictor = kalman_filter(bands, self.times[rows], self.second[rows], self.white(shares)[rows])
        return predictor.innovations(self.rows[None, rows])[0], predictor.variances

    def log_likelihood(self, bands: tuple[Band, ...], shares: Floats) -> float:
        return float(np.log(density(*self.scores(bands, shares), HEAVY) + 1e-300).sum())


@dataclass(frozen=True, eq=False)
class Spectrum:
    """`bands` in the units of an account's series, the `shares` that are white, and the nats gained."""

    residuals: Residuals
    bands: tuple[Band, ...] = ()
    shares: tuple[float, float] = (1.0, 1.0)
    nats: float = 0.0

    @classmethod
    def of(cls, case: Case) -> Self:
        """With as many bands as pay for themselves."""
        spectrum = cls(Residuals.of(case))
        for _ in range(_MOST_BANDS):
            rivals = [spectrum.with_band(band) for band in spectrum._suspects()]
            best = max(rivals, key=lambda each: each.nats, default=spectrum)
            if best.nats < spectrum.nats + PROOF + TERM * len(Band._fields):
                break
            spectrum = best
        return spectrum

    def lead_of(self, other: Case) -> float:
        """The nats by which another account explains the readings better, with these bands or without."""
        residuals, shares = Residuals.of(other), np.array(self.shares)
        own = self.residuals.log_likelihood(self.bands, shares)
        white = residuals.log_likelihood((), np.ones(2))
        banded = (
            replace(residuals, variance=self.residuals.variance)
            if len(residuals.rows) == len(self.residuals.rows)
            else None
        )
        return max(white, banded.log_likelihood(self.bands, shares) if banded else -np.inf) - own

    def _suspects(self) -> list[Band]:
        """A first guess at one more band, and at its alias, if a smoothed periodogram has a peak."""
        residuals, case = self.residuals, self.residuals.case
        rows, (innovations, variance) = (
            residuals.order[:_MOST_ROWS],
            residuals.scores(self.bands, np.array(self.shares)),
        )
        # Sums that cover the run show all the noise there is, and none of the scene.
        by_sums = bool(case.replicates.summed.all())
        heard = residuals.is_value[rows] != by_sums
        series = np.zeros(residuals.times[rows].max() + 1)
        series[residuals.times[rows[heard]]] = (innovations / np.sqrt(variance))[heard].clip(
            -HINT_SIGMAS, HINT_SIGMAS
        )
        frequency, width, share, nats = signals.strongest_band(
            np.add.reduceat(series, range(0, len(series), 1 + by_sums))
        )
        power = share * median(variance[heard])
        # References are few, but would scatter by the band's whole power.
        references = case.excess[case.replicates.references[case.replicates.lit]] if case.sums else ()
        vouched = len(references) > 0 and power > (2 * spread(np.asarray(references))) ** 2
        if nats < PROOF or vouched:
            return []
        aliases = (frequency / 2, np.pi - frequency / 2)[: 1 + (frequency > 0)]
        guesses = (
            [Band(each, width / 2, power / 2) for each in aliases]
            if by_sums
            else [Band(frequency, width, power)]
        )
        # A pair's difference cancels what is slow.
        passed = (2 - 2 * np.exp(-band.width) * np.cos(band.frequency) if by_sums else 1 for band in guesses)
        return guesses if np.sqrt(max(passed) * power) > max(HARMLESS * case.swing, case.step) / 2 else []

    def with_band(self, guess: Band) -> Self:
        """The spectrum with one more band, fitted from this guess."""
        from scipy.optimize import minimize

        def spectrum(point: Floats) -> tuple[tuple[Band, ...], Floats]:
            frequency = guess.frequency and guess.frequency + point[0] * guess.width
            width, power, *shares = np.exp(point[1:].clip(-_REACH, _REACH)) * (
                guess.width,
                guess.power,
                *self.shares,
            )
            return (*self.bands, Band(frequency, min(width, _WIDEST), power)), np.array(shares)

        count = len(guess) + len(self.shares)
        found = minimize(
            lambda point: -self.residuals.log_likelihood(*spectrum(point)),
            np.zeros(count),
            method="Nelder-Mead",
            options={
                "initial_simplex": -np.eye(count + 1, count),
                "maxfev": _MOST_EVALUATIONS,
                "xatol": 1,
                "fatol": 0.5,
            },
        )
        bands, shares = spectrum(found.x)
        nats = -found.fun - self.residuals.log_likelihood((), np.ones(2))
        return replace(self, bands=bands, shares=tuple(shares), nats=nats)

    def likeliest(self, table: Floats) -> Floats:
        """The posterior mean of the coloured noise in each reading, for columns with a row for each."""
        residuals, case, count = self.residuals, self.residuals.case, len(table)
        rows = [(case.fit.weighed(case.values_of(table)) / self._own_precision[:, None])[case.usable]]
        if sums := case.sums:
            rows.append(case.replicates.centred(case.totals_of(table), sums.precision)[case.replicate_usable])
        # Each reading is one more row, of which nothing is known.
        unknown = _UNKNOWN * sum(band.power for band in self.bands)
        times, second = (
            np.append(residuals.times, np.arange(count)),
            np.append(residuals.second, np.zeros(count)),
        )
        white = np.append(residuals.white(np.array(self.shares)), np.full(count, unknown))
        if case.replicates.summed.all():  # The sums tell enough, and the values would lose some of the scene.
            white[: case.usable.sum()] = unknown
        order = np.argsort(times, kind="stable")
        predictor = kalman_filter(self.bands, times[order], second[order], white[order])
        series = np.vstack([*rows, np.zeros(table.shape)])[order].T
        weighed = np.empty(series.T.shape)
        weighed[order] = predictor.adjoint(predictor.innovations(series) / predictor.variances).T
        return -unknown * weighed[-count:]

    @cached_property
    def _own_precision(self) -> Floats:
        """The diagonal of `Fit.weighed`, dividing by which leaves each value's held-out residual."""
        fit = self.residuals.case.fit
        columns = fit.regression.columns
        leverage = fit.precision * np.vecdot(columns @ fit.covariance, columns)
        return np.maximum(fit.precision * (1 - leverage), 1e-300)

    def for_values(self, white: float) -> ColouredNoise:
        """For decoders to whiten by, where the rest of a value's noise and error has the variance `white`."""
        case = self.residuals.case
        bands = tuple(band._replace(power=band.power / white) for band in self.bands)
        return ColouredNoise(bands, case.places[0, case.usable], np.zeros((case.usable.sum(), 1)))

    def left_in_values(self) -> float:
        """The standard deviation of the noise in a pair's value that the sums do not foretell."""
        residuals = self.residuals
        white = self.shares[1] * median(residuals.variance[~residuals.is_value])
        rows = residuals.order[:_MOST_ROWS]
        # Values that say nothing are still predicted, and with what variance is what is wanted.
        unknown = _UNKNOWN * sum(band.power for band in self.bands)
        variances = np.where(residuals.is_value[rows], unknown, white)
        predictor = kalman_filter(self.bands, residuals.times[rows], residuals.second[rows], variances)
        # Later sums tell as much again as earlier ones.
        return float(np.sqrt(white + median(predictor.variances[residuals.is_value[rows]] - unknown) / 2))

    def finding(self) -> Finding:
        strongest = max(self.bands, key=lambda band: band.power)
        frequency = abs(np.angle(np.exp(1j * strongest.frequency)))
        if frequency < strongest.width:
            what = f"the light wandered over about {1 / strongest.width:,.0f} exposures"
        else:
            what = f"it swung with a period of about {2 * np.pi / frequency:.3g} exposures"
        return Finding("flicker", f"Flicker: {what}, and that noise was filtered out.")
