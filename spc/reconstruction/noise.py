"""The one place where each value gets its sigma."""

import numpy as np

from spc.core import variances
from spc.core.calibration import Calibration
from spc.core.measurements import Floats, Measurements
from spc.reconstruction.shown import Shown

FEWEST_TWINS, _ENOUGH_TWINS = 15, 4096
_WILD = 5.0
"""Gaussian noise passes this many sigmas once in two million values, so what does is a fault."""
_SLACK = 1.05
"""The factor by which twins may show more or less noise than a calibration, beyond chance, and it stands."""


def measured(shown: Shown, light: Floats, calibration: Calibration | None) -> Floats | None:
    """The sigmas that need no picture: from the calibration, unless twins refute it, or else from twins.

    Twins pass the same light, so they differ by noise alone, whatever the scene.
    """
    if not len(shown):
        return None
    earlier, later = (each[:: len(each) // _ENOUGH_TWINS + 1] for each in shown.twins)
    totals = shown.values(light, 1)
    known = np.isfinite(totals[later] - totals[earlier]).all(axis=1)
    earlier, later = earlier[known], later[known]
    squares = (totals[later] - totals[earlier]) ** 2 / 2
    # Twins among small boxes say little of large ones, and the other way round.
    typical = len(later) >= FEWEST_TWINS and np.ptp(shown.energy) <= np.ptp(shown.energy[later])
    if calibration is not None and calibration.responds:
        variance = shown.values(calibration.variance(light), 1)
        excess = np.median(squares / (variance[later] + 1e-300)) / 0.455 if typical else 1.0
        if abs(np.log(excess + 1e-300)) / 2 < np.log(_SLACK) + 2.5 / np.sqrt(len(later) + 1):
            return np.sqrt(variance)
    if not typical:
        return None
    sigma, brightness = np.empty_like(totals), np.nan_to_num(shown.values(np.abs(light), 1))
    for channel in range(light.shape[1]):
        terms = np.column_stack([1.0 + shown.paired, shown.energy, brightness[:, channel]])
        fitted = _parts((terms[earlier] + terms[later]) / 2, squares[:, channel])
        sigma[:, channel] = np.sqrt(terms @ fitted)
    return sigma


def _parts(terms: Floats, squares: Floats) -> Floats:
    """The variance for each reading, for each lit mirror and for each unit of light."""
    scale = np.quantile(squares, 0.9) or squares.mean()
    parts = scale / (terms.mean(axis=0) + 1e-300) * terms.any(axis=0) / terms.shape[1]
    for _ in range(4):
        usual = squares <= _WILD**2 * (terms @ parts)
        parts = variances.refit(parts, terms[usual], squares[usual])
    return parts


def estimated(measurements: Measurements) -> Floats:
    """What the best picture leaves unexplained. Detail that too few readings cannot fix counts as noise."""
    from spc.decoders.edges import fitting
    from spc.decoders.imaging import general

    sigma = measurements.noise if (refitted := fitting.noise(measurements)) is None else refitted
    return general.noise(measurements) if sigma is None else sigma
