"""A slow change in the source's brightness, in the offset, or in both."""

from dataclasses import dataclass

import numpy as np

from spc.reconstruction.diagnosis.case import Case
from spc.reconstruction.diagnosis.fit import Model, Prediction
from spc.reconstruction.diagnosis.robust import PROOF, Floats, filled, proven_trend, trends

_LEAST_SHARE = 0.02
"""Drift below this share of the values' spread is left alone."""


@dataclass(frozen=True, eq=False)
class Drift:
    """Readings are `gain * steady + shift`, with a gain of 1 and no shift at the start."""

    gain: Floats
    shift: Floats

    def undo(self, values: Floats) -> Floats:
        return (values - self.shift) / self.gain


def find(model: Model, values: Floats, prediction: Prediction, odds: float = PROOF) -> Drift | None:
    """The drift that the residuals prove. It is put down to the source unless they show otherwise."""
    shapes = trends(len(values)).T
    shapes -= shapes[:, :1].copy()
    terms = prediction.terms
    spare, residuals = model.count - terms - 1, model.unexplained(values, terms)
    if spare < 2 * len(shapes):
        return None

    def course(response: Floats | float, odds: float) -> Floats | None:
        weights = proven_trend(model.unexplained(shapes * response, terms).T, residuals, spare, odds)
        return None if weights is None else weights @ shapes

    # Held-out predictions would not do here: each leans away from its own residual.
    steady = values - residuals
    time = course(steady, odds)
    if time is None and (time := course(1.0, odds)) is None:
        return None
    for _ in range(3):
        shift, gain = _shares(model.unexplained(np.stack([time, time * steady]), terms).T, residuals, spare)
        if (time := course(shift + gain * steady, 0)) is None or (gain * time).min() < -0.9:
            return None
        drift = Drift(1 + gain * time, shift * time)
        steady = drift.undo(values) - model.unexplained(drift.undo(values), terms)
    change, signal = (each[model.used] for each in (values - drift.undo(values), steady))
    return drift if change.std() > _LEAST_SHARE * signal.std() else None


def _shares(terms: Floats, residuals: Floats, spare: int) -> Floats:
    """The weights of shift and gain: gain alone, unless shift alone or both fit clearly better."""
    alone = np.diag(residuals @ terms / (np.vecdot(terms.T, terms.T) + 1e-100))
    options = np.array([alone[1], alone[0], np.linalg.lstsq(terms, residuals)[0]])
    errors = np.square(residuals - options @ terms.T).sum(axis=1)
    return options[np.argmin(errors * (1 + np.array([0, 4, 11]) / spare))]


def correct(case: Case, model: Model, drift: Drift, terms: int) -> None:
    """The gain is common to all channels, and the shift has its own size in each."""
    case.light /= drift.gain[:, None]
    if drift.shift.any():
        shift = drift.shift / drift.gain
        mark = model.unexplained(shift, terms)
        case.light -= np.outer(shift, mark @ filled(case.light) / (mark @ mark))
    report(case, drift.gain)


def gain_share(model: Model, values: Floats, gain: Floats) -> float:
    """How much of the `gain` that pair sums show is also in their differences: 1 unless they prove otherwise.

    Changing room light moves the sums alone, and an offset hides part of a change in the source.
    """
    terms = model.predict(values).terms
    residuals = model.unexplained(values, terms)
    mark = model.unexplained((gain - 1) * (values - residuals), terms)
    strength = mark @ mark or 1e-100
    share = mark @ residuals / strength * gain.mean()
    error = np.sqrt(np.sum((residuals - share * mark) ** 2) / (model.count - terms) / strength)
    if abs(share - 1) < 3 * error + 0.1:
        return 1.0
    return float(share) if share > 3 * error else 0.0


def report(case: Case, gain: Floats) -> None:
    if change := gain[np.abs(gain - 1).argmax()] - 1:
        what = f"the light {'rose' if change > 0 else 'fell'} by up to {abs(change):.1%}"
        case.report("drift", f"Drift: {what}. Readings were brought back to its level at the start.")
    else:
        case.report("drift", "Drift: the offset wandered, and its course was subtracted.")
