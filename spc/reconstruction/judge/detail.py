"""Scenes that no smooth picture explains, sparse or white ones, still show in the back-projection.

Readings that belong to overlapping patterns reinforce each other; with random signs they do not. Any scene
raises the back-projection's energy, and a sparse one its kurtosis.
"""

from typing import NamedTuple

import numpy as np

from spc._support import seeded
from spc.core.evidence import HINT_SIGMAS, PROOF, PROOF_SIGMAS
from spc.reconstruction.judge.case import Case
from spc.reconstruction.judge.regression import BULK, Floats, median
from spc.reconstruction.shown import Shown

_TRIALS, _AT_ONCE = 48, 16
_TAILS = np.array([[1], [2]])
"""Of energy and of kurtosis: how much further than a Gaussian score each strays by chance."""


class Detail(NamedTuple):
    """`score` is the energy's excess over chance, in standard deviations, and `power` any clean scene's."""

    proof: Floats
    plausible: bool
    score: float
    power: float


def back_projected(case: Case, rows: Floats) -> Detail:
    """For each row of values, a `proof` above 1 shows a scene. The other figures are of the first row."""
    fit, sensing = case.uniform_fit, case.shown.sensing
    free = fit.regression.columns
    used = case.usable & fit.ordinary
    basis = np.linalg.svd(free * used[:, None], full_matrices=False)[0] * used[:, None]
    centred = rows - median(rows[0, used])
    limit = HINT_SIGMAS * median(np.abs(centred[0, used]), BULK) if case.model.whole else 0
    centred = centred * used * (np.abs(centred) <= (limit or np.inf))
    centred -= centred @ basis @ basis.T
    signs = np.sign(seeded.uniform(0, np.arange(_TRIALS * len(used))) - 0.5).reshape(_TRIALS, -1)
    table = np.vstack([centred, centred[0] * signs])
    table -= table @ basis @ basis.T
    table /= np.linalg.norm(table, axis=1, keepdims=True) + 1e-100
    batches = np.split(table.astype(np.float32), range(_AT_ONCE, len(table), _AT_ONCE))
    moments = np.hstack([_moments(sensing.adjoint(batch).astype(float)) for batch in batches])
    chance = moments[:, len(rows) :]
    scatter = chance.std(axis=1, keepdims=True).clip(0.5 / len(used))
    scores = (moments[:, : len(rows)] - chance.mean(axis=1, keepdims=True)) / scatter
    # All of Gaussian values count, but few where a few hold most of the signal.
    count = min(3 * used.sum() / max(kurtosis(table[0, used]), 1), used.sum())
    # A complete basis gives the picture itself, so pixels of two or a few levels show by a low kurtosis.
    scores[1] = np.maximum(scores[1], -scores[1] * (len(used) >= case.model.pixels))
    plausible = bool((scores[:, :1] > HINT_SIGMAS).any())
    return Detail(
        (scores / _TAILS / PROOF_SIGMAS).max(axis=0), plausible, scores[0, 0], scatter[0, 0] * count / 2
    )


def kurtosis(values: Floats) -> float:
    squares = np.square(values - values.mean())
    return float(np.mean(squares**2) / (squares.mean() ** 2 or 1))


def roughness(shown: Shown, values: Floats) -> float:
    """The log of the back-projection's mean step between neighbours, at unit energy."""
    picture = shown.sensing.adjoint(values[None].astype(np.float32))[0]
    steps = sum(float(np.abs(np.diff(picture, axis=axis)).sum()) for axis in (0, 1))
    return float(np.log(steps / (np.linalg.norm(picture) + 1e-30) + 1e-30))


def _moments(pictures: Floats) -> Floats:
    """The log of each picture's energy, and its kurtosis."""
    squares = np.square(pictures).reshape(len(pictures), -1)
    energy = squares.mean(axis=1) + 1e-300
    return np.stack([np.log(energy), np.square(squares / energy[:, None]).mean(axis=1)])


def rules_out_any_scene(case: Case, found: Detail) -> bool:
    """Whether a scene would have scored higher, even with a quarter of its readings' variance in noise."""
    # Readings that look like light, yet ignore how many mirrors are lit, need less to speak against them.
    margin = -0.5 if case.model.dense and _look_like_light(case) else HINT_SIGMAS
    # What sparse patterns score depends much on which scene they meet.
    expected = (0.75 if case.model.dense else 0.3) * found.power
    return not found.plausible and found.score + max(case.detail_evidence, 0) / 2 < expected - margin


def _look_like_light(case: Case) -> bool:
    """Whether the mean reading, were it all light, would make a good part of the values' spread."""
    stack = case.shown.stacks[0]
    if stack.coding == "signed":
        return False
    uniform = stack.product().forward(np.ones((1, *stack.shape)))[0]
    lit = uniform.mean() if stack.coding == "mask" else case.model.pixels / 2
    share = (median(case.series) / lit * uniform.std() / (case.values[case.usable].std() or 1)) ** 2
    # Far more than all of the spread would mean that the level is mostly an offset.
    return bool(0.2 < share < 2 and share * len(uniform) > 2 * PROOF)
