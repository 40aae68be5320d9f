"""Adaptive boxes. Each meets its own part of the scene, so only their probes can show a fault."""

from dataclasses import replace

import numpy as np

from spc._support import seeded
from spc.core.evidence import CLEAR, ENOUGH, FEW, FEWEST_READINGS, HINT, PROOF_SIGMAS
from spc.core.recording import Recording
from spc.core.variances import resolution
from spc.reconstruction.judge import signals
from spc.reconstruction.judge.case import Case
from spc.reconstruction.judge.regression import Fit, Regression, median, spread
from spc.reconstruction.judge.scene import SceneModel
from spc.reconstruction.shown import Shown

_ENOUGH_BOXES, _MODES, _DRIFT_DEGREE = 1024, 32, 3
_FEWEST_PROBES, _MOST_FADE = 4, 0.03
_DRIFT_SCALE = 0.1
"""A regression takes a large entry in a free column for a pattern that stands alone."""


class Sample:
    """Enough of the boxes to tell whether there is a scene."""

    def __init__(self, case: Case) -> None:
        draws = seeded.uniform(0, np.arange(len(case.shown)))
        self.chosen = case.usable & (draws < _ENOUGH_BOXES / len(draws))
        self.model, self.values = SceneModel(case.shown[self.chosen], _MODES), case.values[self.chosen]
        count, seen = len(case.read), np.zeros(len(case.read))
        seen[case.places[0]] = case.values
        frequency, height = signals.strongest_tone(np.diff(seen))
        # In a scan, a trend of high degree would take up the scene itself.
        drifts = [
            signals.drift_basis(count, min(_DRIFT_DEGREE * (2 - case.shown.scan), len(self.values) // FEW))
        ]
        drifts += [signals.tone(count, frequency)] if height > CLEAR + np.log(count) else []
        self._drifts = np.column_stack(drifts)[case.places[0, self.chosen]] * _DRIFT_SCALE

    def fit(self, regression: Regression, steady: bool = False) -> Fit:
        """Unless the detector is `steady`, drift and hum explain what they can."""
        if not steady:
            columns = np.insert(regression.columns, [2], self._drifts, axis=1)
            regression = replace(regression, columns=columns, free=2 + self._drifts.shape[1])
        return regression.fit(self.values, np.ones(len(self.values), bool))


def unsteady(case: Case, recording: Recording) -> bool:
    """Whether the probes among adaptive queries show that the offset or the lamp moved enough to mislead."""
    shown = Shown.of(recording, ("measure", "probe", "pad"))
    shown = shown[~shown.paired]
    known, readings = case.valid[shown.first], case.series[shown.first]
    dark = known & (shown.energy == 0)
    runs = np.flatnonzero(dark[:-2] & dark[1:-1] & dark[2:])
    if len(runs) < _FEWEST_PROBES:
        return False
    # Two neighbours predict any slow drift or tone, so what they leave is noise.
    middle, outer = readings[runs + 1], readings[runs] + readings[runs + 2]
    slope, level = np.linalg.lstsq(np.column_stack([middle, middle * 0 + 1]), outer)[0]
    noise = max(spread(outer - slope * middle - level) / np.sqrt(2 + slope**2), resolution(readings[:ENOUGH]))
    noise *= max(FEWEST_READINGS / len(runs), 1)  # From so few, it is often far too low.
    offset = median(readings[dark])
    moved = np.sort(np.abs(readings[dark] - offset))[-2]  # One may be an outlier.
    signal = case.values - np.interp(case.shown.first, shown.first[dark], readings[dark])
    # Between two probes the offset is not known, so the fainter queries set the scale.
    if moved > max(2 * median(np.abs(signal), 0.3), PROOF_SIGMAS * noise):
        return True
    flashes = known & ~dark & ~np.isin(shown.first, case.shown.first)
    checks = flashes & (shown.regions == np.bincount(shown.regions, flashes).argmax())
    times, light = shown.first[checks], readings[checks] - offset
    if len(light) <= _FEWEST_PROBES or np.ptp(light) <= _MOST_FADE * abs(median(light)):
        return False
    left = 1 - np.corrcoef(times, light)[0, 1] ** 2
    return bool(left < np.exp(-2 * HINT / len(light)))
