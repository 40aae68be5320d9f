"""The judge's one statistical model: Bayesian regression with heavy tails and rare outliers."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc.core import variances
from spc.core.evidence import HEAVY
from spc.core.variances import rounding_variance

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

GAUSSIAN = 30.0
"""Degrees of freedom of Student's t for errors that are sums of many small parts."""
FAINTEST = 1e-6
"""The least noise that readings of order 1 are taken to have, as single precision gives it."""
ROUNDING = 1e-3
"""The share of the values' spread under which a difference between them counts as none."""
BULK = 0.9
"""The share of any readings that is safe from outliers."""

_OUTLIER_SHARE, _OUTLIER_WIDTH = 1e-4, 3.0
"""Outliers are rare, and lie anywhere on the scale of the readings, which is 1."""
_NOISY = 0.3
"""The share of a usual value's variance that is taken to be noise, until it is fitted."""
_MOST_STEPS, _SETTLED, _SMALL = 15, 0.3, 32
FAR = 10.0
"""What is so many times beyond the usual is of another kind, as the all-on mask is."""


def median(values: Floats, share: float = 0.5) -> float:
    """Or another quantile; 0 of nothing. Far quicker than NumPy's on short series."""
    rank = int(share * len(values))
    return float(np.partition(values, rank)[rank]) if len(values) else 0.0


def spread(deviations: Floats) -> float:
    """The standard deviation of the Gaussian bulk, or of all where over half are 0."""
    return 1.4826 * median(np.abs(deviations)) or float(np.abs(deviations).sum() / max(len(deviations), 1))


def density(residuals: Floats, variance: Floats | float, tail: float) -> Floats:
    """Student's t."""
    peak = math.exp(math.lgamma((tail + 1) / 2) - math.lgamma(tail / 2)) / math.sqrt(tail * math.pi)
    return peak / np.sqrt(variance) * (1 + residuals**2 / (tail * variance)) ** (-(tail + 1) / 2)


def outlier_density(deviations: Floats, share: float = _OUTLIER_SHARE) -> Floats:
    return share / (np.pi * _OUTLIER_WIDTH) / (1 + (deviations / _OUTLIER_WIDTH) ** 2)


@dataclass(frozen=True, eq=False)
class Regression:
    """`values = columns @ coefficients + errors`, where the errors' variances are `terms @ parts`.

    The first `free` coefficients may be anything, and the others share one prior variance. That and the
    parts are fitted, but no error is taken to be below `finest` times the values' mean deviation, or
    below what rounding to the converter's `step` gives.
    """

    columns: Floats
    free: int
    terms: Floats
    tail: float
    finest: float
    step: float = 0.0

    @property
    def expected(self) -> Floats:
        """The relative variance of each value, before any is known. None is far below the usual."""
        shrunk = self.columns[:, self.free :] - self.columns[:, self.free :].mean(axis=0)
        shape = np.vecdot(shrunk, shrunk) + self.terms[:, -1]
        return shape + (_NOISY * median(shape) or shape.mean() or 1.0)

    def fit(self, values: Floats, usable: Flags, outlying_if_unused: float = _OUTLIER_SHARE) -> "Fit":
        """Values that are not `usable` belong to no pattern, and are scored as just any of the values."""
        deviations, shape = values - median(values[usable]), self.expected
        scale = spread((deviations / np.sqrt(shape))[usable]) ** 2 + 1e-24
        least = float(self.finest * np.minimum(np.abs(deviations), FAR) @ usable / (usable.sum() or 1)) ** 2
        least = min(least, 1e4 * scale * median(shape)) + rounding_variance(self.step) + 1e-24
        outlying, columns = outlier_density(deviations), self.columns
        pooled = density(deviations, spread(deviations[usable]) ** 2 + least, HEAVY)
        unused = np.log(pooled + outlier_density(deviations, outlying_if_unused))
        prior = np.full(columns.shape[1], scale)
        prior[: self.free] = (FAR * max(np.abs(values).max(), 1)) ** 2
        parts = _NOISY * scale * median(shape) / (self.terms.mean(axis=0) + 1e-100) * self.terms.any(axis=0)
        # Nothing is known at first of a pattern, such as all on, that stands alone in a free column.
        lone = np.abs(columns[:, : self.free] - np.median(columns[:, : self.free], axis=0)).max(axis=1) > 0.4
        residuals, widths, evidence = deviations * ~lone, 2 * scale * shape + least, -np.inf
        for _ in range(_MOST_STEPS):
            usual = density(residuals, widths, self.tail)
            valid = usable * usual / (usual + outlying)
            weights = valid * (self.tail + 1) / (self.tail + residuals**2 / widths)
            variance = np.maximum(self.terms @ parts, least)
            precision = weights / variance
            weighted = columns * np.sqrt(precision)[:, None]
            root = _inverse_root(weighted.T @ weighted + np.diag(1 / prior))
            coefficients = (root @ ((precision * deviations) @ columns)) @ root
            left = deviations - columns @ coefficients
            unsure = np.vecdot(*[columns @ root.T] * 2)
            spare = np.maximum(1 - precision * unsure, 1e-9)
            residuals, widths = left / spare, variance + unsure / spare
            scores = np.where(usable, np.log(density(left, variance, self.tail) + outlying), unused)
            occam = np.sum(np.log(prior / root.diagonal() ** 2) + coefficients**2 / prior)
            before, evidence = evidence, float(scores.sum() - occam / 2)
            if abs(evidence - before) < _SETTLED + 1e-4 * len(values):
                break
            parts = variances.refit(parts, self.terms + 1e-30, weights * left**2, valid * spare, 1e-40)
            fitted = np.sum(1 - np.vecdot(root.T, root.T)[self.free :] / prior[self.free :])
            prior[self.free :] = np.sum(coefficients[self.free :] ** 2) / max(fitted, 1e-12) + 1e-30
        coefficients[0] += values[0] - deviations[0]
        held_out = values - residuals, widths, residuals
        return Fit(self, evidence, *held_out, variance, precision, coefficients, root.T @ root)


def _inverse_root(normal: Floats) -> Floats:
    """The lower triangle whose square, `root.T @ root`, is the inverse of a positive definite matrix."""
    # Scaled to a unit diagonal, since noise-free values make the terms differ by many powers of ten.
    scales = normal.diagonal() ** -0.5
    lower = np.linalg.cholesky(normal * np.outer(scales, scales) + 1e-12 * np.eye(len(normal)))
    return _inverted(lower) * scales


def _inverted(lower: NDArray[Any]) -> NDArray[Any]:
    """The inverse of a lower triangle, by halves, for a sixth of the work that NumPy's takes."""
    if (half := len(lower) // 2) < _SMALL:
        return np.linalg.inv(lower)
    inverse = np.zeros_like(lower)
    inverse[:half, :half], inverse[half:, half:] = (
        _inverted(lower[:half, :half]),
        _inverted(lower[half:, half:]),
    )
    inverse[half:, :half] = -inverse[half:, half:] @ lower[half:, :half] @ inverse[:half, :half]
    return inverse


@dataclass(frozen=True, eq=False)
class Fit:
    """`evidence` is the log marginal likelihood. Each value is `predicted` from all the others.

    `widths` are the variances of those predictions' `residuals`, and `variance` that of the errors alone.
    """

    regression: Regression
    evidence: float
    predicted: Floats
    widths: Floats
    residuals: Floats
    variance: Floats
    precision: Floats
    coefficients: Floats
    covariance: Floats

    @property
    def scores(self) -> Floats:
        """The residuals in standard errors."""
        return self.residuals / np.sqrt(self.widths)

    @property
    def ordinary(self) -> Flags:
        """The values that the others can stand in for."""
        return self.widths < FAR * median(self.widths)

    def significance(self, column: int) -> float:
        """A coefficient in standard errors."""
        return float(self.coefficients[column] / np.sqrt(self.covariance[column, column]))

    def cost(self, values: Floats) -> Floats:
        """Minus the log density of other values, or rows of them, in the place of those fitted."""
        residuals = values - self.predicted
        return -np.log(density(residuals, self.widths, self.regression.tail) + outlier_density(residuals))

    def weighed(self, table: Floats) -> Floats:
        """The inverse covariance times `table`: what the model cannot explain of it, over the variance."""
        columns, precision = self.regression.columns, self.precision[:, None]
        return precision * (table - columns @ (self.covariance @ (columns.T @ (precision * table))))
