"""A fitted scene as a result, with what people measure on an edge: its place, width, angle and profile."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit

from spc.core import psf
from spc.core.result import Known, Result
from spc.decoders.edges.curves import SLOPE_SMOOTHING
from spc.decoders.edges.laplace import Fitted, Readings, light_responses
from spc.decoders.edges.priors import Group, Posterior, spectra
from spc.decoders.edges.samples import Floats
from spc.decoders.edges.scene import PIXEL
from spc.decoders.edges.shading import surface
from spc.decoders.edges.straight import line_through

_BAND = 1.96
_CORRELATED = 1.3
"""The most by which errors that go with the curve's own widen its variance, as measured on rough curves."""
_PROFILE_SPREAD = 0.1
"""How far the edge's profile may lie from a Gaussian's, as a share of the contrast, before any reading."""


def described(readings: Readings, fitted: Fitted) -> Result:
    scene, layout = fitted.scene, fitted.layout
    levels, offsets = _channels(readings, fitted)
    known = 0.0 if readings.given.psf is None else psf.variance(readings.given.psf)
    sharp = replace(scene, blur=scene.blur - [min(known, max(scene.blur[0], 0)), 0]) if known else scene
    image = np.stack([replace(sharp, levels=each).picture for each in levels], axis=2)
    # Masks that all light equally many mirrors cannot tell an offset from light, which it is taken for.
    carriers = readings.total[readings.measurements.offset > 0]
    lit = carriers.mean() if len(carriers) and np.ptp(carriers) < 1e-3 * carriers.max() else None
    if lit:
        folded = offsets[:, 0] / lit
        image, levels[:, :, 0] = image + folded, levels[:, :, 0] + folded[:, None]
    unit, width = np.linalg.norm(readings.mix), float(np.sqrt(max(scene.blur[0], 0)))
    blur_error = np.sqrt(fitted.posterior.covariance[layout.blur[0], layout.blur[0]])
    noise = np.median(readings.noise_terms @ fitted.noise / np.maximum(readings.energy, 1))
    settings: dict[str, Any] = {
        "levels": np.squeeze(levels[:, :, 0].T).tolist(),
        "noise": float(np.sqrt(noise) / unit),
        "vertical": bool(scene.curves.vertical),
        "shaded": bool(np.abs(scene.beam).max() + np.abs(scene.levels[:, 1:]).max() > 1e-4),
        "whole_pixels": scene.hard,
        "edge_width_error": float(np.sqrt(width**2 + blur_error) - width),
    }
    image = image[:, :, 0] if len(levels) == 1 else image
    contrasts = np.squeeze(np.abs(levels[:, 0, 0] - levels[:, 1, 0])) / abs(np.subtract(*scene.levels[:, 0]))
    error = np.multiply.outer(_error(replace(fitted, scene=sharp), lit), contrasts)
    result = Result(
        image,
        "outlines" if scene.curves.vertical is None else "boundary",
        settings,
        uncertainty=Known(image, error),
        edge_width=width,
        edge_spread=None if scene.hard else _edge_spread(readings, fitted),
        outlines=scene.curves.outlines(scene.heights),
    )
    return result if scene.curves.vertical is None else _with_boundary(result, readings, fitted)


def _with_boundary(result: Result, readings: Readings, fitted: Fitted) -> Result:
    scene, curve = fitted.scene, fitted.layout.curve
    length, shapes = scene.curves.shape[bool(scene.curves.vertical)], scene.curves.terms[0]
    # The fit takes what it cannot linearise for independent noise, though it goes with the curve's errors.
    nonlinear = np.mean(fitted.nonlinear / fitted.variance)
    variances = scene.variances * (1 + _CORRELATED * np.sqrt(nonlinear))
    # A round blur also smooths the curve along its length, by half its variance times the curvature.
    along = np.clip(scene.blur.sum(), 0, max(scene.blur[0], 0))
    boundary = scene.heights - along / 2 * scene.curves.slopes(scene.curves.slopes(scene.heights))
    band = boundary + np.outer([-_BAND, _BAND], np.sqrt(variances + _hidden_detail(fitted, along)))
    line = line_through(
        boundary,
        length,
        lambda rows: rows @ shapes @ fitted.posterior.covariance[np.ix_(curve, curve)] @ shapes.T @ rows.T,
    )
    if scene.hard:  # Each whole step stands for half a pixel either side of it.
        boundary, band = np.rint(boundary), np.rint(band) + np.array([[-0.45], [0.45]])
    boundary = boundary.clip(0, length)
    outlines = scene.curves.outlines(boundary)
    return replace(result, boundary=boundary, band=band.clip(0, length), line=line, outlines=outlines)


def _hidden_detail(fitted: Fitted, blur: float) -> float:
    """The variance of what the fitted curve lacks: detail lost to this `blur` along it, or faint stairs."""
    scene, posterior, frequency = fitted.scene, fitted.posterior, fitted.scene.curves.terms[1]
    if scene.hard or not (waves := frequency > 0).any():
        return 0.0
    exponent, unknowns = 2 * (np.pi * frequency[waves]) ** 2 * blur, fitted.layout.curve[waves]
    passed, information, gradient = (
        np.exp(-exponent),
        posterior.information[unknowns],
        posterior.gradient[unknowns],
    )
    # The spectrum that explains the detail which is left is carried on to the detail which is not.
    group = Group.of(unknowns, spectra(frequency[waves]), 1e-3, fitted.layout.room / 20)
    spectrum = group.expected(information * passed**2, gradient * passed)
    restored = 1 + exponent * np.exp(-((2 * np.pi * SLOPE_SMOOTHING * frequency[waves]) ** 2))
    lost = spectrum @ (1 - passed * restored) ** 2 / len(scene.heights)
    # Stairs of whole pixels would leave a known ripple. They count by their probability, which is less the
    # further the scene is from focus.
    stairs = -np.sin(2 * np.pi * scene.heights) / np.pi * np.exp(-2 * np.pi**2 * scene.variances)
    ripple = passed * (stairs @ scene.curves.terms[0][:, waves])
    evidence = ripple @ ((gradient - information * ripple / 2) / (1 + fitted.prior[unknowns] * information))
    return float(max(lost, PIXEL * expit(evidence - max(scene.blur[0] ** 2, 1 / 2))))


def _channels(readings: Readings, fitted: Fitted) -> tuple[Floats, Floats]:
    """Each channel's levels, shaped (channels, 2, terms), and nuisance terms, in the readings' units."""
    scene, layout, mix = fitted.scene, fitted.layout, readings.mix
    if len(mix) == 1 or readings.levels_given:
        return np.tile(scene.levels / mix.sum(), (len(mix), 1, 1)), np.tile(
            fitted.offsets / mix.sum(), (len(mix), 1)
        )
    count = scene.levels.size
    design = np.column_stack([light_responses(readings, scene)[:, :count], readings.nuisance])
    weighted, prior = (
        design.T * fitted.kept / fitted.variance,
        fitted.prior[np.append(layout.levels, layout.offsets)],
    )
    covariance = Posterior.of(weighted @ design, np.zeros(len(prior)), prior).covariance
    terms = (covariance @ (weighted @ readings.measurements.values)).T
    return terms[:, :count].reshape(len(mix), 2, -1), terms[:, count:]


def _error(fitted: Fitted, lit: float | None) -> Floats:
    """Each pixel's standard error: from the edge's place and blur, and from draws of levels and beam.

    If every mask has `lit` mirrors, the offset is part of the picture, and so cancels the levels' error.
    """
    scene, rim, shape = fitted.scene, fitted.scene.rim, fitted.scene.curves.shape
    light = np.r_[fitted.layout.levels.ravel(), fitted.layout.beam, fitted.layout.offsets[: bool(lit)]]
    strengths, directions = np.linalg.eigh(fitted.posterior.covariance[np.ix_(light, light)])
    variance, terms = np.zeros(shape), scene.levels.shape[1]
    for draw in (
        np.random.default_rng(0).normal(size=(6, len(light))) * np.sqrt(strengths.clip(0)) @ directions.T
    ):
        top, bottom, beam, offset = np.split(draw, np.cumsum([terms, terms, len(scene.beam)]))
        levels = scene.light * (surface(bottom, shape) + surface(top - bottom, shape) * scene.cover)
        levels += offset.sum() / (lit or 1)
        variance += (levels + scene.picture * surface(np.append(0, beam), shape)) ** 2 / 6
    sharp, broad = np.sqrt(scene.widths), np.sqrt(scene.widths + scene.variances)
    spread = (scene.variances * 2 * broad / (broad + sharp))[rim.nodes]
    blur = fitted.layout.blur[0]
    softness = fitted.posterior.covariance[blur, blur] * (rim.cover[2] / 2) ** 2
    variance.flat[rim.pixels] += (spread * rim.cover[1] ** 2 + softness) * scene.contrast.flat[
        rim.pixels
    ] ** 2
    return np.sqrt(variance)


def _edge_spread(readings: Readings, fitted: Fitted) -> Floats | None:
    """The profile across the edge: the model's, corrected bin by bin by what the residuals show."""
    scene = fitted.scene
    width, rises = np.sqrt(scene.widths.mean()), np.sign(np.subtract(*scene.levels[:, 0]))
    distance = rises * scene.inset / np.sqrt(scene.stretch[0])[scene.curves.node]
    step, pixels = max(0.5, width / 3), np.flatnonzero(np.abs(distance) < 3.5 * width + 3)
    _, bins, counts = np.unique(np.rint(distance[pixels] / step), return_inverse=True, return_counts=True)
    if len(counts) < 4:
        return None
    contrast = np.abs(scene.contrast.flat[pixels])[None]
    responses = readings.weights.sums(pixels, bins, len(counts), contrast)[0]
    weighted, prior = responses * fitted.kept / fitted.variance, np.full(len(counts), _PROFILE_SPREAD**2)
    correction = Posterior.of(weighted @ responses.T, weighted @ fitted.residual, prior)
    middles, shares = (np.bincount(bins, each.flat[pixels]) / counts for each in (distance, scene.cover))
    profile = 0.5 + rises * (shares - 0.5) + correction.mean
    return np.stack([middles, profile, np.sqrt(correction.covariance.diagonal())])
