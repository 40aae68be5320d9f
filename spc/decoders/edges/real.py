"""Real edges from any patterns: the scene model, started from a rough picture or from whole steps."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter

from spc.core.evidence import PROOF, TERM
from spc.core.measurements import Measurements
from spc.core.result import Result
from spc.decoders.contest import Candidate
from spc.decoders.edges import first_sight, laplace, leftovers, measures, outlining, shading, steps
from spc.decoders.edges.curves import Curves, traced
from spc.decoders.edges.fitting import Decoded, notes
from spc.decoders.edges.laplace import Fitted, Readings
from spc.decoders.edges.rival import Photograph
from spc.decoders.edges.samples import MOST_RESPONSES, Floats
from spc.decoders.edges.scene import PIXEL, Scene
from spc.decoders.edges.segmentation import Segmentation
from spc.decoders.edges.shading import POWERS

_DECISIVE, _MOST_COUNTED = 0.45, 1024
"""Nats for each reading: the edge's held-out error is under 40 % of a photograph's."""
_CHORDS, _SHARPEST_TURN = 12, np.radians(45)
"""From one such chord to the next a circle turns by 30 degrees, and a square by 45 to 90."""
_SPECKS = 0.01
"""The share of a fitted region that a fragment may leave out."""
_REDRAWINGS = 3
_TOO_BROAD_TO_BE_HARD = 0.25
"""With a posterior variance beyond this, in square pixels, whole pixels look like fractions of them."""


@dataclass(frozen=True, eq=False)
class Explained:
    readings: Readings
    fitted: Fitted
    photograph: Photograph | None = None

    @cached_property
    def held_out_error(self) -> float:
        """Per unit of energy. The last step was linearised, so the picture itself must bear it out."""
        readings, fitted = self.readings, self.fitted
        expected = (
            readings.sensing.forward(fitted.scene.picture[None])[0] + readings.nuisance @ fitted.offsets
        )
        return max(
            readings.mean_square(errors, fitted) for errors in (fitted.held_out, readings.signal - expected)
        )

    @property
    def measured_noise(self) -> float:
        """In the units of `held_out_error`; 0 if it was not measured."""
        return self.readings.mean_square(np.sqrt(self.readings.noise_terms[:, 3]), self.fitted)

    @cached_property
    def log_bayes_factor(self) -> float:
        """Against a photograph."""
        readings, fitted = self.readings, self.fitted
        photograph = self.photograph or Photograph(readings.measurements)
        # To the photograph too, a glitch says nothing.
        variance = readings.noise_terms @ fitted.noise + ~fitted.kept * fitted.residual**2
        return self.log_evidence(readings.mix) - photograph.regression(readings.mix, variance).log_evidence

    def log_evidence(self, mix: Floats) -> float:
        """In the units of another mix of the channels, to compare with a model of that."""
        ratio = np.linalg.norm(self.readings.mix) / np.linalg.norm(mix)
        jumps = (len(self.fitted.scene.curves.pieces) - 1) * np.log(len(self.fitted.scene.heights))
        return float(self.fitted.evidence + len(self.readings.signal) * np.log(ratio) - jumps)

    def entered(self) -> Candidate:
        """The picture, with the residuals that it would leave if each reading were left out in turn."""
        result, measurements = self.result(), self.readings.given
        residuals = measurements.residuals(result.image)
        residuals -= measurements.nuisance @ np.linalg.lstsq(measurements.nuisance, residuals)[0]
        return Candidate(result, residuals.T / (1 - self.fitted.leverage))

    def result(self) -> Result:
        result, ratio = (
            measures.described(self.readings, self.fitted),
            leftovers.misfit(self.readings, self.fitted),
        )
        return replace(result, misfit=ratio, notes=notes(result.settings["vertical"], True, ratio))


def at_first_sight(measurements: Measurements, levels: tuple[float, float] | None = None) -> Explained | None:
    """From the boxes among the patterns, or else from a photograph's mean; None unless that is promising."""
    if first_sight.has_boxes(measurements):
        whole = steps.decoded(measurements[measurements.each(lambda stack: stack.solid)], levels)
        return from_steps(measurements, whole) if whole.fit.model.contrast else None
    promise = first_sight.promise(measurements, in_haste=False)
    return promise and as_promised(measurements, promise, levels)


def as_promised(
    measurements: Measurements,
    promise: first_sight.Promise,
    levels: tuple[float, float] | None = None,
    most: int = MOST_RESPONSES,
) -> Explained | None:
    """None if the fit falls short of the promise, or would take over `most` responses."""
    if not is_affordable(measurements, promise.found, most):
        return None
    goal = promise.goal if levels is None else np.inf
    explained = from_picture(measurements, promise.found, levels, goal)
    if explained is None or explained.held_out_error > goal:
        return None
    return replace(explained, photograph=promise.photograph)


def is_affordable(measurements: Measurements, found: Segmentation, most: int = MOST_RESPONSES) -> bool:
    length = sum(len(line) for line, _ in traced(found.cover))
    return 0 < length < found.cover.size / 6 and len(measurements) * length <= most


def is_decisive(explained: Explained) -> bool:
    """Whether the edge beats a photograph by more than any general decoder does."""
    scene, count, support = explained.fitted.scene, len(explained.readings.signal), explained.log_bayes_factor
    # Outlines round their corners, which a general decoder may not.
    if scene.curves.vertical is None and any(_has_corners(line) for line, _ in traced(scene.cover)):
        return False
    if explained.photograph is None:  # Patterns that were aimed at an edge serve general decoders badly.
        return support > PROOF
    noise = min(explained.measured_noise / explained.held_out_error, 1)
    # With many readings for each pixel of edge, others may get closer.
    if noise < 1 / 2 and count > min(3 * len(scene.heights), scene.cover.size * first_sight.PLENTY):
        return False
    # No decoder predicts the noise, so less is asked where that is most of what is left.
    return support > max(2 * PROOF, _DECISIVE * (1 - 0.8 * noise) * min(count, _MOST_COUNTED))


def _has_corners(line: Floats) -> bool:
    ends = line[np.linspace(0, len(line) - 1, _CHORDS + 1).round().astype(int)]
    headings = np.unwrap(np.arctan2(*np.diff(ends, axis=0).T))
    return bool(np.abs(np.diff(headings)).max() > _SHARPEST_TURN)


def from_picture(
    measurements: Measurements,
    found: Segmentation,
    levels: tuple[float, float] | None = None,
    goal: float = np.inf,
) -> Explained | None:
    """None if the picture has no edge. See `laplace.fit` for `goal`."""
    if (scene := outlining.first_scene(found)) is None:
        return None
    mix = found.mix
    if levels is not None:
        mix = np.full(len(mix), 1 / len(mix) / abs(levels[0] - levels[1]))
        given = np.sort(levels)[:: 1 if scene.levels[0, 0] < scene.levels[1, 0] else -1] * mix.sum()
        scene = replace(scene, levels=np.outer(given, np.eye(len(POWERS))[0]), beam=0 * scene.beam)
    readings = Readings(measurements, mix, levels is not None)
    fitted = laplace.fit(readings, scene, goal)
    if readings.mean_square(fitted.held_out, fitted) > goal:
        return Explained(readings, fitted)
    return _finished(readings, fitted)


def _finished(readings: Readings, fitted: Fitted) -> Explained:
    """Draw the curves again from the fit's own picture, in which pieces may have joined, gone or come."""
    # A round object is better off with a much smoother reference, and one with corners with a closer one.
    rounder = fitted.scene.curves.vertical is None
    for _ in range(_REDRAWINGS):
        if (redrawn := _redrawn(readings, fitted, rounder)) is None:
            break
        trial = laplace.fit(readings, redrawn)
        gain = trial.evidence - fitted.evidence
        fitted = trial if gain > 0 else fitted
        if gain < 2 * PROOF and (not rounder or gain > 0):
            break
        rounder = False
    return Explained(readings, _hardened(readings, fitted))


def _redrawn(readings: Readings, fitted: Fitted, rounder: bool) -> Scene | None:
    scene, missed = fitted.scene, leftovers.with_missed_object(readings, fitted)
    spread = max(2 * np.sqrt(np.median(scene.variances)), 2 * (missed is not None))
    size = np.sqrt(scene.cover.size)
    smoothing = size / 8 if rounder else min(size / 32, 3 + 6 * spread)
    cover, stray = (scene.cover, _SPECKS) if missed is None else (missed, 0)
    again = outlining.outlined(cover, scene.levels, scene.beam, smoothing, max(spread, rounder), stray)
    if again is None or (again.curves.vertical is not None and again.curves.pieces == scene.curves.pieces):
        return None
    return replace(again, blur=scene.blur)


def from_steps(measurements: Measurements, whole: Decoded) -> Explained:
    """From the whole steps that patterns within columns gave."""
    fit, result, vertical = whole.fit, whole.result, whole.fit.problem.samples.transposed
    assert result.boundary is not None and result.band is not None
    unit = abs(fit.model.contrast)
    readings = Readings(measurements, fit.problem.mix / unit, fit.problem.levels is not None)
    beam = np.zeros(shading.BEAM_TERMS) if fit.beam is None else fit.beam
    scene = Scene(
        Curves.fragment(measurements.shape, result.boundary, vertical),
        result.boundary,
        gaussian_filter(np.ptp(result.band, axis=0) / 4, 2) ** 2 + 0.5,
        np.outer([fit.model.top / unit, fit.model.bottom / unit], np.eye(len(POWERS))[0]),
        shading.transposed(beam) if vertical else beam,
        np.array([PIXEL, 0]),
    )
    fitted = laplace.fit(readings, scene)
    # Walls that the steps had in the wrong place, or smeared, show in the fit.
    for _ in range(_REDRAWINGS):
        curves = Curves.fragment(measurements.shape, fitted.scene.heights, vertical)
        if curves.pieces == fitted.scene.curves.pieces:
            break
        if (trial := laplace.fit(readings, replace(fitted.scene, curves=curves))).evidence < fitted.evidence:
            break
        fitted = trial
    return Explained(readings, _hardened(readings, fitted))


def _hardened(readings: Readings, fitted: Fitted) -> Fitted:
    """An edge that is sharper than pixels allow may be a smooth curve rounded to whole pixels."""
    scene = fitted.scene
    if np.median(scene.variances) > _TOO_BROAD_TO_BE_HARD or scene.blur[0] > PIXEL / 2:
        return fitted
    change = readings.sensing.forward((replace(scene, hard=True).picture - scene.picture)[None])[0]
    weighted = fitted.kept * change / fitted.variance
    if fitted.blur > -PIXEL / 4 and weighted @ fitted.residual < np.sqrt(weighted @ change):
        return fitted
    start = replace(scene, variances=scene.variances + 2 * PIXEL, blur=np.zeros(2), hard=True)
    trial = laplace.fit(readings, start)
    return trial if trial.evidence - fitted.evidence > TERM else fitted
