"""Hypotheses about all readings alike: a constant offset, and a detector of the opposite sign."""

from dataclasses import replace

import numpy as np

from spc.acquisition.references import References
from spc.core.measurements import Measurements
from spc.core.result import Finding
from spc.reconstruction.judge.case import Case, worded
from spc.reconstruction.judge.regression import CLEAR, Floats, median, spread
from spc.reconstruction.judge.spoiled import CLIPPING
from spc.reconstruction.measuring import is_all_on

_SIGMAS, _LEAST_SHARE = 7.0, 0.1
_BEND, _CLIP = 0.005, 0.1
"""Shares by which an all-on reading may fall short: harmlessly, and through nonlinearity alone."""
_INVERTED = Finding(
    "inverted", "Inverted polarity: more light gave lower readings, so their sign was flipped."
)


def without_offset(case: Case) -> Case:
    """Subtract an offset that the fit proves. Under masks, decoders go on to fit what is left of it."""
    fit, carried = case.fit, case.shown.each(lambda stack: stack.carries_offset).all()
    large = abs(fit.coefficients[0]) > _LEAST_SHARE * case.values[case.usable].std()
    if case.shown.paired.any() or not (large and abs(fit.significance(0)) > _SIGMAS and case.model.alike):
        return case
    if case.scene_evidence < CLEAR:
        return case
    if not carried and case.model.whole:
        # A pixel that has about the same weight in all patterns would pass for an offset.
        stack = case.shown.stacks[0]
        weights = stack[:: max(len(stack) // 64, 1) | 1].matrix()
        if (np.abs(weights.mean(axis=0)) > 0.9 * np.abs(weights).mean(axis=0)).any():
            return case
    offsets = fit.covariance[0] @ (fit.regression.columns.T * fit.precision) @ case.both(case.light)[0]
    size = f" of about {offsets[0]:.2g}" if len(offsets) == 1 else ""
    finding = Finding("offset", f"The readings carry a constant offset{size}, which was subtracted.")
    return case.but(finding, light=case.light - offsets)


def from_darkness(case: Case, references: References) -> Case:
    """A course is found only up to a constant, which the dark references fix."""
    dark = case.light[references.positions[~references.lit]]
    return case.but(light=case.light - np.median(dark, axis=0)) if case.courses.size and len(dark) else case


def with_sound_level(case: Case, measurements: Measurements, late: int) -> Measurements:
    """Leave out all-on masks that do not read twice what half-lit ones do above the dark references.

    Nothing else would notice a detector that clips or bends only there, and yet they set the mean level.
    """
    if not (all_on := is_all_on(case.shown)[case.usable]).any():
        return measurements
    values = case.values[case.usable]
    half = values[~all_on]
    gap, level = abs(values[all_on].mean() / 2 - median(half)), abs(median(half))
    if gap <= _BEND * level + 4 * spread(half - median(half)) * (1 / np.sqrt(len(half)) + 0.1):
        return measurements
    sound = replace(measurements[~all_on], offset_known=True)
    if gap <= _CLIP * level or abs(values[all_on].mean()) > 2 * level:
        return sound
    finding = Finding("clipping", CLIPPING, tuple(case.places[0, case.usable][all_on].tolist()))
    return replace(sound, findings=(*sound.findings, worded(finding, late)))


def right_way_up(case: Case, measurements: Measurements) -> Measurements:
    """Flip imported, unpaired masks whose picture is essentially negative."""
    if not (case.foreign and measurements.offset.all()):
        return measurements
    # Masks that all light equally many mirrors cannot tell a negative scene from a negative baseline.
    if case.fit.significance(1) > -3:
        return measurements
    from spc.decoders.imaging import tv

    # Noise gives any picture both signs. This decoder keeps to one wherever held-out readings allow it.
    opposite = replace(
        measurements, values=-measurements.values, findings=(*measurements.findings, _INVERTED)
    )
    return opposite if _negative_share(tv.decode(opposite).image) < 0.015 else measurements


def _negative_share(image: Floats) -> float:
    negative = np.minimum(image, 0)
    return float(np.vdot(negative, negative) / (np.vdot(image, image) or 1))
