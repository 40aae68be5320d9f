"""The one test of a finished picture, whoever made it: does it explain the readings to within their noise?"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spc.core.measurements import Floats, Measurements
from spc.core.result import MOST_MISFIT, Result

_NOISE_SLACK = 2.0
"""The factor by which the noise's variance may be larger than was measured."""
_STRONG = 5.0
"""A residual of this many sigmas is no noise, however many others are."""
_SMOOTHING = 0.25
"""The share of all the noise's energy by which a prior may shift the strongest readings."""
_WRONG, _BLIND = 0.01, 0.25
"""Shares of the scene's variance: left unexplained in the readings, and shown missing by witnesses."""


class Audit(NamedTuple):
    """Sums of squares over the values, each scaled to a pattern of unit norm.

    unexplained:  what the picture leaves beyond the noise. Its summed squared error is at least that.
    detail:       what a uniform picture leaves.
    """

    unexplained: float
    detail: float
    noise: float


def audit(image: Floats, measurements: Measurements, sigma: Floats | None) -> Audit:
    """The picture's residuals against noise of this `sigma`, or against none."""
    scales = 1 / np.sqrt(np.maximum(measurements.energy, measurements.energy.max() * 1e-9 + 1e-300))
    scales[measurements.energy == 0] = 0
    residuals = _squares(measurements, measurements.values - measurements.predicted(image), scales, False)
    noise = np.zeros(len(scales)) if sigma is None else np.vecdot(sigma, sigma) * scales**2
    overall = residuals.sum() - _NOISE_SLACK * noise.sum()
    strongest = np.maximum(residuals - _STRONG**2 * noise, 0).sum()
    detail = _squares(measurements, measurements.values, scales, True).sum()
    return Audit(float(max(overall, strongest)), float(detail), float(noise.sum()))


def _squares(measurements: Measurements, values: Floats, scales: Floats, any_level: bool) -> Floats:
    """Each value's square, summed over channels, after the nuisance has explained what it can."""
    columns = (measurements.featureless if any_level else measurements.nuisance) * scales[:, None]
    values = values * scales[:, None]
    if columns.size:
        columns /= np.linalg.norm(columns, axis=0).clip(1e-300)
        values -= columns @ (np.linalg.pinv(columns, 1e-9) @ values)
    return np.vecdot(values, values)


def audited(result: Result, measurements: Measurements) -> Result:
    """The result with the judge's verdict and findings. It loses the support if its picture fails."""
    verdict, notes = measurements.verdict, (*result.notes, *measurements.notes)
    if verdict == "supported" and (reason := objection(result, measurements)):
        verdict, notes = "unchecked", (*notes, f"Whether the picture is right cannot be checked: {reason}.")
    return replace(result, verdict=verdict, findings=measurements.findings + result.findings, notes=notes)


def objection(result: Result, measurements: Measurements) -> str | None:
    """Why the readings speak against this picture, if they do."""
    if (result.boundary is not None or result.method == "outlines") and (result.misfit or 0) > MOST_MISFIT:
        return "two regions do not explain the readings"
    # Estimating the noise may take a decode, so it is done only for a picture that would fail without.
    if _fails(audit(result.image, measurements, measurements.noise)):
        found = audit(result.image, measurements, measurements.sigma)
        if _fails(found):
            share = min(found.unexplained / found.detail, 1)
            return f"it leaves {share:.0%} of the readings' variance unexplained, beyond their noise"
    if (witnesses := measurements.witnesses) is not None:
        found = audit(result.image, witnesses, witnesses.sigma)
        variance = np.atleast_3d(result.image).var(axis=(0, 1)).sum()
        missed = found.unexplained / len(witnesses)
        if missed > _BLIND * (variance + missed) and found.unexplained > _STRONG * found.noise:
            return "random masks show that the scene holds much that the plan never asked about"
    return None


def _fails(found: Audit) -> bool:
    return found.unexplained > max(_WRONG * found.detail, _SMOOTHING * found.noise, 1e-20 * found.detail)
