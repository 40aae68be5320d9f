"""When no smooth picture explains the readings: is it fine detail, too little data, or other patterns?"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spc._support import seeded
from spc.reconstruction.diagnosis.case import Case
from spc.reconstruction.diagnosis.fit import Model
from spc.reconstruction.diagnosis.modes import cover_frame, ordinary
from spc.reconstruction.diagnosis.robust import Floats, quantile, rms
from spc.reconstruction.diagnosis.timing import lags_within, tamed_values

_REACH = 8
_TRIALS = 48
_AT_ONCE = 16
# In standard deviations of energy and of kurtosis, whose scatter has the longer tail.
_PROVEN = np.array([[5.5], [10.0]])
_PLAUSIBLE = np.array([3.0, 3.5])


@dataclass(frozen=True)
class Detail:
    """What the back-projection shows at `lag`, which is 0 unless another is proven.

    score:  by how many standard deviations its energy exceeds chance.
    power:  what that score would be for any scene read without noise; 0 for orthogonal patterns.
    """

    lag: int
    proven: bool
    plausible: bool
    score: float
    power: float


def detail(case: Case, table: Floats) -> Detail:
    """Readings that belong to overlapping patterns reinforce each other; with random signs they do not.

    Any scene raises the back-projection's energy, and a sparse one its kurtosis.
    """
    from spc.operators.sensing import Sensing

    sensing, level = Sensing([case.patterns]), Model(table[:, :1], ordinary(table))
    lags = lags_within(case, _REACH if cover_frame(case.patterns) else 0)
    values = level.unexplained(tamed_values(case, lags), 1)
    signs = np.sign(seeded.uniform(0, np.arange(_TRIALS * len(table))) - 0.5).reshape(_TRIALS, -1)
    rows = np.vstack([values, level.unexplained(values[0] * signs, 1)])
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-100
    batches = (rows[first : first + _AT_ONCE] for first in range(0, len(rows), _AT_ONCE))
    moments = np.hstack([_moments(sensing.adjoint(batch)) for batch in batches])
    chance = moments[:, len(lags) :]
    scatter = chance.std(axis=1, keepdims=True).clip(0.5 / len(table))
    scores = (moments[:, : len(lags)] - chance.mean(axis=1, keepdims=True)) / scatter
    proof = (scores / _PROVEN).max(axis=0)
    # Moving readings also changes which pattern gets the large ones, so a lag must stand out among lags too.
    best = int(proof.argmax()) if proof.max() > max(1, 2 * proof[0], 4 * quantile(abs(proof), 0.75)) else 0
    count = level.weighty(rows[0]).item()
    plausible = bool((scores[:, best] > _PLAUSIBLE).any())
    return Detail(int(lags[best]), proof[best] > 1, plausible, scores[0, best], scatter[0, 0] * count / 2)


def _moments(pictures: NDArray[np.floating]) -> Floats:
    """The log of each picture's energy, and its kurtosis."""
    squares = np.square(pictures).reshape(len(pictures), -1)
    energy = squares.mean(axis=1) + 1e-300
    return np.stack([np.log(energy), np.square(squares / energy[:, None]).mean(axis=1)])


def rules_out_any_scene(case: Case, table: Floats, found: Detail, evidence: float) -> bool:
    """Whether a scene would have scored higher, even with a quarter of its readings' variance in noise.

    The `evidence` of a smooth picture, too weak to count alone, adds to the score.
    """
    # Readings that look like light, yet ignore how many mirrors are lit, need less to speak against them.
    margin = -0.5 if case.dense and _look_like_light(case, table) else 3
    # What sparse patterns score depends much on which scene they meet.
    expected = (0.75 if case.dense else 0.3) * found.power
    return not found.plausible and found.score + evidence / 2 < expected - margin


def _look_like_light(case: Case, table: Floats) -> bool:
    """Whether the readings' level and spread are those of light."""
    patterns, used = case.patterns, ordinary(table)
    if patterns.coding == "signed":
        return False
    lit = table[used, 0].mean() if patterns.coding == "mask" else patterns[:1].region().sum() / 2
    values = case.values[used]
    share = (quantile(case.series) / lit * table[used, 0].std() / (rms(values - quantile(values)) or 1)) ** 2
    # Far more than all of the spread would mean that the level is mostly an offset.
    return bool(0.2 < share < 2 and share * len(values) > 30)
