"""The repeats of a still scene as one take with less noise, and with that noise measured."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from spc.acquisition.light import light
from spc.core import variances
from spc.core.calibration import Calibration
from spc.core.measurements import Floats, Measurements
from spc.core.recording import Recording
from spc.core.rig import SATURATED, Readings
from spc.reconstruction.judge import Examined, examine
from spc.reconstruction.judge.movement import MOVED, matters
from spc.reconstruction.measuring import assemble
from spc.reconstruction.shown import Shown
from spc.reconstruction.takes import Takes

_OUTLYING = 6.0
"""A reading this many sigmas from the median of three or more is a fault."""


def averaged(
    recording: Recording, measure: Callable[[Recording], Measurements], diagnose: bool
) -> Measurements:
    """Each repeat is corrected by itself. Their mean is then measured as one take on a flawless rig."""
    takes = Takes(recording, "repeat")
    if len(takes) == 1:
        return measure(recording.take(0))
    lights = np.full((len(takes), recording.take_length, recording.channels), np.nan)
    for each, take in zip(lights, takes, strict=True):
        examined = examine(take) if diagnose else Examined(light(take), ())
        takes.found(examined.findings)
        passed = examined.light[sum(block.patterns.exposures for block in take.blocks) - len(each) :]
        each[: len(passed)] = passed
    table = np.ma.masked_invalid(lights)
    read, shot = _noise(table)
    if diagnose and len(takes) > 2:
        usual = np.ma.median(table, axis=0)
        outlying = (_deviations(table, usual) ** 2 > _OUTLYING**2 * (read + shot * abs(usual))).any(axis=2)
        outlying &= outlying.sum(axis=0) < (len(takes) + 1) // 2
        table[outlying.filled(False)] = np.ma.masked
        read, shot = _noise(table)
    mean, first = table.mean(axis=0), recording.take(0)
    known = recording.calibration
    calibration = Calibration(
        first.manifest.rig.name,
        first.shape,
        dark=(0.0,) * first.channels,
        noise=tuple(np.sqrt(read / len(takes)).tolist()),
        lag=0,
        shot=shot / len(takes),
        orientation=known.orientation if known else None,
        flat_field=known.flat_field if known else None,
    )
    raw = Readings.of(mean.filled(np.nan), SATURATED * np.ma.getmaskarray(mean).any(axis=1))
    measurements = measure(replace(first, manifest=replace(first.manifest, calibration=calibration), raw=raw))
    # Readings that no repeat could give were flagged as clipped, and have been reported as what they were.
    further = [finding for finding in measurements.findings if finding.kind != "clipping"]
    if diagnose and MOVED not in further and _has_moved(first, table):
        measurements, further = replace(measurements, verdict="unchecked"), [MOVED, *further]
    note = f"The mean of {len(takes)} repeats, whose scatter gave the noise."
    return replace(measurements, findings=(*takes.findings(), *further), notes=(*measurements.notes, note))


def _has_moved(first: Recording, table: Any) -> bool:
    """Whether repeats differ by far more than the noise that pair sums or references show."""
    uncalibrated = replace(first, manifest=replace(first.manifest, calibration=None))
    within, shown = assemble(uncalibrated, table.mean(axis=0).filled(np.nan)).noise, Shown.of(first)
    if within is None or len(shown) < 3:
        return False
    read = table[:, shown.first[1:]]  # The first may be the all-on mask.
    # What is left of a drift is much the same from one reading to the next.
    steps = np.ma.diff(_deviations(read, read.mean(axis=0)), axis=1)
    scatter = np.sqrt(np.mean(steps**2) / 2 * len(table) / (len(table) - 1))
    noise = np.sqrt(np.mean(within**2) / (1 + shown.paired.mean()) * len(table))
    return matters(scatter, noise, read.compressed())


def _deviations(table: Any, usual: Any) -> Any:
    """From the `usual` light, as bright as each repeat had it: a lamp that drifts adds no noise."""
    centred, deviations = usual - usual.mean(axis=0), table - usual
    deviations -= deviations.mean(axis=1, keepdims=True)
    gains = (deviations * centred).sum(axis=1, keepdims=True) / ((centred**2).sum(axis=0) + 1e-300)
    return deviations - gains * centred


def _noise(table: Any) -> tuple[Floats, float]:
    """The variance of one reading in the dark, in each channel, and what each unit of light adds."""
    mean, counts = table.mean(axis=0), table.count(axis=0)
    squares = (_deviations(table, mean) ** 2).sum(axis=0) / np.maximum(counts - 1, 1)
    used = (counts > 1).all(axis=1)
    squares, levels = squares.filled(0)[used], np.abs(mean.filled(0))[used]
    if not squares.any():
        return np.zeros(table.shape[2]), 0.0
    terms = np.column_stack([np.ones(len(levels)), levels.mean(axis=1)])
    parts = squares.mean() / (2 * terms.mean(axis=0) + 1e-300) * terms.any(axis=0)
    for _ in range(4):
        parts = variances.refit(parts, terms, squares.mean(axis=1))
    shot = float(min(parts[1], (squares.mean(axis=0) / (levels.mean(axis=0) + 1e-300)).min()))
    return np.maximum(squares.mean(axis=0) - shot * levels.mean(axis=0), 0), shot
