"""Small statistics that a few wild readings do not sway."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

PROOF = 16.0
"""The log of the odds against chance that count as proof: nine million to one."""

TREND_DEGREE = 8


def quantile(values: Floats, share: float = 0.5) -> float:
    """Of the values that are not NaN, or 0 without any. Far quicker than NumPy's on short series."""
    known = values[~np.isnan(values)]
    rank = int(share * len(known))
    return float(np.partition(known, rank)[rank]) if len(known) else 0.0


def spread(deviations: Floats) -> float:
    """The standard deviation of the Gaussian bulk."""
    return 1.4826 * quantile(np.abs(deviations))


def rms(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(np.sqrt(known @ known / max(len(known), 1)))


def filled(values: Floats) -> Floats:
    return np.where(np.isnan(values), 0, values)


def resolution(readings: Floats) -> float:
    """The step of the converter, as far as the readings show one."""
    gaps = np.diff(np.sort(readings[:2048]))
    gaps = gaps[gaps > 1e-9 * np.fmax.reduce(np.abs(readings[:2048]))]
    return float(gaps.min()) if len(gaps) else 0.0


def trends(count: int, degree: int = TREND_DEGREE, at: Indices | None = None) -> Floats:
    """Chebyshev polynomials of degree 1 and up over `count` readings, shaped (readings, degree)."""
    places = np.arange(count) if at is None else at
    return np.cos(np.outer(np.arccos((2 * places + 1) / count - 1), np.arange(1, degree + 1)))


def tamed(values: Floats) -> Floats:
    """NaN in place of values that lie far outside the bulk."""
    distances = np.abs(values - quantile(values))
    # Not the median distance: the values of a sparse scene form clusters, and one may hold half of them.
    return np.where(distances <= (4 * quantile(distances, 0.8) or np.inf), values, np.nan)


def without_trend(series: Floats) -> Floats:
    """`series` less its slow course, if that is plain to see without any model of the scene."""
    used = ~np.isnan(tamed(series))
    terms = trends(len(series))
    if np.count_nonzero(used) < 2 * TREND_DEGREE:
        return series
    terms -= terms[used].mean(axis=0)
    weights = proven_trend(terms[used], series[used] - series[used].mean(), used.sum(), odds=4)
    return series if weights is None else series - terms @ weights


def orthonormaliser(columns: Floats) -> Floats:
    """The triangular matrix that makes columns orthonormal in turn. One that adds nothing comes out as 0."""
    gram = columns.T @ columns
    gram.flat[:: len(gram) + 1] += 1e-10 * gram.trace() / len(gram) + 1e-200
    return np.linalg.inv(np.linalg.cholesky(gram)).T


def log_odds(explained: Floats, terms: Floats, count: Floats | float) -> Floats:
    """The evidence that `terms` regressors explain this share of `count` readings by more than chance.

    It is the Bayes factor under Zellner's prior at its best width, so 0 for what chance would explain.
    """
    left, terms = np.maximum(1 - explained, 1e-12), np.clip(terms, 0.5, count - 1)
    ratio = np.maximum(explained / terms / (left / (count - terms)), 1)
    return -0.5 * (terms * np.log(ratio) + count * np.log(left + (1 - left) / ratio))


def proven_trend(terms: Floats, deviations: Floats, count: float, odds: float = PROOF) -> Floats | None:
    """The weights of as many leading `terms` as the deviations call for; None if they prove no trend."""
    to_basis = orthonormaliser(terms)
    parts = deviations @ terms @ to_basis
    explained = np.cumsum(parts**2) / (deviations @ deviations or 1)
    evidence = log_odds(explained, np.arange(1.0, len(parts) + 1), count)
    if evidence.max() < odds:
        return None
    parts[evidence.argmax() + 1 :] = 0
    return to_basis @ parts
