"""Hypotheses about all readings alike: a constant offset, and a detector of the opposite sign."""

from dataclasses import replace

import numpy as np

from spc.core.evidence import CLEAR, CLEAR_SIGMAS, HARMLESS, HINT_SIGMAS, PROOF_SIGMAS
from spc.core.measurements import Measurements
from spc.core.result import Finding
from spc.reconstruction.judge.case import Case
from spc.reconstruction.judge.clipping import CLIPPING
from spc.reconstruction.judge.regression import BULK, median, spread
from spc.reconstruction.judge.wording import worded
from spc.reconstruction.measuring import is_all_on

_LEAST_SHARE = 0.1
_BEND, _CLIP = 0.005, 0.1
"""Shares by which an all-on reading may fall short: harmlessly, and through nonlinearity alone."""
_INVERTED = Finding(
    "inverted", "Inverted polarity: more light gave lower readings, so their sign was flipped."
)


def without_offset(case: Case) -> Case:
    """The account less an offset that the fit proves. Under masks, decoders fit what is left of it."""
    fit, carried = case.fit, case.shown.each(lambda stack: stack.carries_offset).all()
    large = abs(fit.coefficients[0]) > _LEAST_SHARE * case.values[case.usable].std()
    is_proven = large and abs(fit.significance(0)) > PROOF_SIGMAS and case.model.exchangeable
    if case.shown.paired.any() or case.sums or not is_proven or case.scene_evidence < CLEAR:
        return case
    if not carried and case.model.whole:
        # A pixel that has about the same weight in all patterns would pass for an offset.
        stack = case.shown.stacks[0]
        weights = stack[:: max(len(stack) // 64, 1) | 1].matrix()
        if (np.abs(weights.mean(axis=0)) > BULK * np.abs(weights).mean(axis=0)).any():
            return case
    offsets = fit.covariance[0] @ (fit.regression.columns.T * fit.precision) @ case.values_of(case.read)
    size = f" of about {offsets[0]:.2g}" if len(offsets) == 1 else ""
    finding = Finding("offset", f"The readings carry a constant offset{size}, which was subtracted.")
    return case.but(finding, read=case.read - offsets)


def with_valid_level(case: Case, measurements: Measurements, late: int) -> Measurements:
    """The measurements less all-on masks that do not read twice what half-lit ones do above the dark.

    Nothing else would notice a detector that clips or bends only there, and yet they set the mean level.
    """
    if not (all_on := is_all_on(case.shown)[case.usable]).any():
        return measurements
    values = measurements.values @ case.mixture
    half = values[~all_on]
    gap, level = abs(values[all_on].mean() / 2 - median(half)), abs(median(half))
    if gap <= _BEND * level + CLEAR_SIGMAS * spread(half - median(half)) * (1 / np.sqrt(len(half)) + 0.1):
        return measurements
    valid = replace(measurements[~all_on], offset_known=True)
    if gap <= _CLIP * level or abs(values[all_on].mean()) > 2 * level:
        return valid
    finding = Finding("clipping", CLIPPING, tuple(case.places[0, case.usable][all_on].tolist()))
    return replace(valid, findings=(*valid.findings, worded(finding, late)))


def right_way_up(case: Case, measurements: Measurements) -> Measurements:
    """The measurements with their sign flipped if the picture is essentially negative, as light never is."""
    sign = np.sign(case.mixture.sum())
    if case.shown.solid:
        is_negative = np.polyfit(measurements.energy, measurements.values.sum(axis=1), 1)[0] < 0
    elif measurements.offset_known:
        is_negative = measurements.values.sum() < 0
    elif (
        sign > 0
        and (all_on := case.model.all_on) is not None
        and case.shown.paired[all_on]
        and case.usable[all_on]
    ):
        is_negative = case.values[all_on] < 0
    else:  # Masks that all light equally many mirrors cannot tell a negative scene from a negative baseline.
        is_negative = sign * case.fit.significance(1) < -HINT_SIGMAS or (sign < 0 and case.shown.paired.all())
    if not is_negative:
        return measurements
    from spc.decoders.imaging import tv

    # Noise gives any picture both signs. This one keeps to one wherever held-out readings allow it.
    image = tv.decode(measurements.mixed(-np.ones((measurements.values.shape[1], 1)))).image
    if np.sum(np.minimum(image, 0) ** 2) >= HARMLESS * np.sum(image**2):
        return measurements
    return replace(measurements.negated(), findings=(*measurements.findings, _INVERTED))
