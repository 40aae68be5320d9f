"""Readings set aside, to judge pictures made without them."""

import numpy as np
from numpy.typing import NDArray

from spc._support import seeded
from spc.decoders.imaging.prior import Images, Singles
from spc.decoders.imaging.problem import Problem

FEWEST_READINGS = 16

_FOLDS = 8
_ENOUGH_HELD, _MOST_HELD = 128, 8192
_SMALL_FRAME = 1 << 12
_COARSE = 8
_ROUNDING = 1e-12


class HoldOut:
    """A problem less one fold of its readings. A small one is repeated as channels, each less another fold.

    `count` is the number of readings that judge each channel, and `variance` their spread about the
    prediction of a uniform picture.
    """

    def __init__(self, whole: Problem) -> None:
        self.channels = len(whole.level)
        folds, fold_count = _folds(whole)
        wanted = max(_ENOUGH_HELD * fold_count / np.count_nonzero(folds >= 0), _SMALL_FRAME / whole.points)
        self.repeats = int(np.clip(round(wanted / self.channels), 1, fold_count))
        turns = np.add.outer(np.arange(self.repeats), np.arange(self.channels)) % fold_count
        self._held = folds == turns[..., None]
        self.count = max(np.count_nonzero(self._held) / self.channels, 1)
        self.problem = whole.omitting(self._held.reshape(-1, len(folds)))
        self.variance = self.errors(self.problem.uniform_pictures())

    def errors(self, images: Images) -> Singles:
        """Each channel's mean squared error on the held readings."""
        squares = np.square(self.problem.errors(images)).reshape(self._held.shape)
        return squares.sum(axis=(0, 2), where=self._held) / np.float32(self.count) + _ROUNDING

    def overall_errors(self, images: Images) -> Singles:
        return np.square(self.problem.errors(images)).reshape(self._held.shape).mean(axis=(0, 2))

    def fit(self, errors: Singles) -> float | None:
        """The share of the held readings' variance that is explained, if they vary beyond rounding."""
        shares = np.square(self.problem.unit / self.problem.unit.max())
        variance = self.variance @ shares
        return float(1 - errors @ shares / variance) if variance > 1e-5 else None

    def evidence(self, errors: Singles, rival_errors: Singles) -> float:
        """The log-likelihood ratio in favour of the rival, counting no more readings than matter."""
        readings = min(self.count * self.channels, 4 * _ENOUGH_HELD)
        return readings / 2 * float(np.log(errors / rival_errors).mean())


def _folds(problem: Problem) -> tuple[NDArray[np.intp], int]:
    """Each reading's fold (-1 if it is never held out), and the number of folds.

    Patterns are told apart by their response to smooth random pictures. Repeats of one pattern respond
    alike and share a fold, or one would give the other away. Coarse patterns, such as the first of an
    ordered basis, respond far more than most; nothing could stand in for them, so they stay.
    """
    height, width = problem.shape
    steps = (seeded.uniform(1, np.arange(3 * (height + width))).reshape(3, -1) - 0.5).astype(np.float32)
    probes = steps[:, :height].cumsum(axis=1)[:, :, None] * steps[:, height:].cumsum(axis=1)[:, None]
    strength = np.square(problem.responses(probes)).sum(axis=0)
    distinct, ranks = np.unique(strength, return_inverse=True)
    count = max(_FOLDS, len(distinct) // _MOST_HELD)
    folds = seeded.permutation(2, len(distinct))[ranks] % count
    return np.where(strength > _COARSE * np.median(distinct), -1, folds), count
