"""From light to one value for each pattern."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from spc.acquisition import probes
from spc.acquisition.light import light
from spc.acquisition.references import References
from spc.core import orientation
from spc.core.calibration import Calibration
from spc.core.measurements import Floats, Measurements
from spc.core.patterns.upright import Upright
from spc.core.recording import Recording
from spc.core.rig import SATURATED
from spc.errors import InputError
from spc.reconstruction import noise
from spc.reconstruction.shown import Shown

_REFUTES = 2.0
"""A dozen references may scatter this many times more than a calibration says, by chance."""

_FEWEST_WITNESSES = 4


def corrections(recording: Recording) -> Calibration | None:
    """What `light` undoes: the embedded calibration, with the timing that a probe before the plan found."""
    return probes.probed(recording)[0]


def is_all_on(shown: Shown) -> NDArray[np.bool_]:
    """Beside half-lit masks, such a one would magnify any error in the offset, which is then left free."""
    height, width = shown.stacks[0].shape
    return ~shown.paired & (shown.energy == height * width)


def assemble(recording: Recording, exposure_light: Floats | None = None) -> Measurements:
    """Pair the plan's patterns, as the mirrors showed them, with their values. A NaN leaves one out."""
    if exposure_light is None:
        exposure_light = light(recording)
    shown = Shown.of(recording)
    values = shown.values(exposure_light)
    if not (known := np.isfinite(values).all(axis=1)).any():
        saturated = np.count_nonzero(recording.raw.flags & SATURATED)
        raise InputError(
            f"Nothing to decode: the recording has {recording.exposures} readings, {saturated} of them "
            "saturated, and no whole measurement."
        )
    calibration, references = recording.calibration, References.of(recording, exposure_light)
    sigma, samples, law = noise.measured(shown, exposure_light, calibration)
    if not shown.solid and (variance := references.variance()) is not None:
        repeated = np.sqrt(np.outer(1.0 + shown.paired, variance))
        if sigma is None or repeated.mean() > _REFUTES * np.nanmean(sigma):
            sigma = repeated
    witnesses = Shown.of(recording, ("witness",))
    if sigma is not None and (rounding := noise.of_rounding(exposure_light, shown, witnesses)).any():
        # What rounding does not add to a pair's sum, it adds to its difference.
        least = np.where(shown.paired[:, None], 4 * rounding - sigma**2, rounding)
        sigma = np.sqrt(np.maximum(sigma**2, least))
    # A lone dark reading follows bright ones, so it takes a calibration to make it precise enough for boxes.
    precise = (
        bool(calibration) if shown.solid else not (references.lit.any() and is_all_on(shown)[known].any())
    )
    measurements = Measurements(
        recording.shape,
        shown.stacks,
        values,
        flat=calibration.flat if calibration else None,
        offset_known=len(references) > 0 and precise,
        noise=sigma,
        estimate=noise.estimated,
        noise_samples=samples,
        noise_law=law,
    )
    measurements = replace(measurements, witnesses=_witnesses(witnesses, exposure_light, measurements))
    return measurements if known.all() else measurements[np.asarray(known)]


def _witnesses(shown: Shown, exposure_light: Floats, measured: Measurements) -> Measurements | None:
    """Their noise is what their own sums show."""
    values, sums = shown.values(exposure_light), shown.values(exposure_light, 1)
    # Half the frame may be too much for a detector that is set up for boxes, and it need not say so.
    clipped = len(shown) and (np.ptp(sums, axis=0) == 0).all() and not values.any()
    if clipped or (known := np.isfinite(values).all(axis=1)).sum() < _FEWEST_WITNESSES:
        return None
    sigma = np.tile(np.diff(sums[known], axis=0).std(axis=0) / np.sqrt(2), (len(values), 1))
    if measured.noise is not None and not measured.patterns[-1].solid:
        paired = measured.each(lambda stack: stack.coding == "pair")
        sigma[:] = np.median(measured.noise[-len(values) :], axis=0) * np.sqrt(2 - paired[-1])
    return Measurements(measured.shape, shown.stacks, values, measured.flat, noise=sigma)[np.asarray(known)]


def upright(measurements: Measurements, calibration: Calibration | None) -> Measurements:
    """The same measurements on the scene's own frame."""
    turn = (calibration and calibration.orientation) or "upright"
    if turn == "upright":
        return measurements
    patterns = tuple(Upright.of(stack, turn) for stack in measurements.patterns)
    flat = None if measurements.flat is None else orientation.upright(measurements.flat, turn)
    notes = (
        *measurements.notes,
        f"The calibration found the scene {turn} on the mirrors; the picture is upright.",
    )
    witnesses = measurements.witnesses and upright(measurements.witnesses, calibration)
    return replace(
        measurements, shape=patterns[0].shape, patterns=patterns, flat=flat, notes=notes, witnesses=witnesses
    )
