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
    detail:       what a uniform picture leaves, if anything is unexplained.
    """

    unexplained: float
    detail: float
    noise: float


def audit(image: Floats, measurements: Measurements, sigma: Floats | None) -> Audit:
    """The picture's residuals against noise of this `sigma`, or against none."""
    scales = 1 / np.sqrt(np.maximum(measurements.energy, measurements.energy.max() * 1e-9 + 1e-300))
    scales[measurements.energy == 0] = 0
    residuals = _squares(measurements, measurements.residuals(image), scales, False)
    noise = np.zeros(len(scales)) if sigma is None else np.vecdot(sigma, sigma) * scales**2
    if measurements.coloured is not None:
        noise *= measurements.coloured.deviations**2
    overall = residuals.sum() - _NOISE_SLACK * noise.sum()
    strongest = np.maximum(residuals - _STRONG**2 * noise, 0).sum()
    unexplained = float(max(overall, strongest))
    detail = _squares(measurements, measurements.values, scales, True).sum() if unexplained > 0 else 0
    return Audit(unexplained, float(detail), float(noise.sum()))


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
    if measurements.verdict != "supported":
        return _with_verdict(result, measurements, None)
    if _is_two_regions(result) and (result.misfit or 0) > MOST_MISFIT:
        return _with_verdict(result, measurements, "two regions do not explain the readings")
    if (found := _failure(result.image, measurements)) is None:
        return _with_verdict(result, measurements, _blindness(result.image, measurements.witnesses))
    share = min(found.unexplained / found.detail, 1)
    reason = f"it leaves {share:.0%} of the readings' variance unexplained, beyond their noise"
    if _is_two_regions(result):  # The decoder's own misfit fits the noise too, which can hide that much.
        result = replace(result, misfit=float(np.sqrt(_NOISE_SLACK + found.unexplained / found.noise)))
        reason += ", so the scene is not two regions"
    return _with_verdict(result, measurements, reason)


def passes(image: Floats, measurements: Measurements) -> bool:
    return _failure(image, measurements) is None


def _is_two_regions(result: Result) -> bool:
    return result.boundary is not None or result.method == "outlines"


def _with_verdict(result: Result, measurements: Measurements, objection: str | None) -> Result:
    doubts = (f"Whether the picture is right cannot be checked: {objection}.",) if objection else ()
    return replace(
        result,
        verdict="unchecked" if objection else measurements.verdict,
        findings=measurements.findings + result.findings,
        notes=(*result.notes, *measurements.notes, *doubts),
    )


def _failure(image: Floats, measurements: Measurements) -> Audit | None:
    """The audit of a picture that fails it."""
    # Estimating the noise may take a decode, so it is done only for a picture that would fail without.
    if not _fails(audit(image, measurements, measurements.noise)):
        return None
    return found if _fails(found := audit(image, measurements, measurements.sigma)) else None


def _blindness(image: Floats, witnesses: Measurements | None) -> str | None:
    """What the witnesses have against a picture that explains the plan's readings."""
    if witnesses is None:
        return None
    found = audit(image, witnesses, witnesses.sigma)
    variance, missed = np.atleast_3d(image).var(axis=(0, 1)).sum(), found.unexplained / len(witnesses)
    if missed > _BLIND * (variance + missed) and found.unexplained > _STRONG * found.noise:
        return "random masks show that the scene holds much that the plan never asked about"
    return None


def _fails(found: Audit) -> bool:
    return found.unexplained > max(_WRONG * found.detail, _SMOOTHING * found.noise)
