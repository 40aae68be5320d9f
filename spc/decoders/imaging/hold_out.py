"""Readings set aside, to judge pictures made without them."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from spc._support import seeded
from spc.core.evidence import HINT_SIGMAS
from spc.decoders import contest
from spc.decoders.contest import FOLDS
from spc.decoders.imaging.prior import Images, Singles
from spc.decoders.imaging.problem import Problem

_ENOUGH_HELD, _MOST_HELD = 128, 8192
_MOST_COUNTED = 512
_SMALL_FRAME = 1 << 12
_PROBES, _COARSE = 3, 8
_ROUNDING = 1e-12


class HoldOut:
    """A problem less one fold of its readings. A small one is repeated as channels, each less another fold.

    Given `held`, shaped ([folds,] readings), it is less just those readings: for a `forecast`, the finest.

    `count` is the number of readings that judge each channel, and `variance` their spread about the
    prediction of a uniform picture.
    """

    def __init__(
        self, whole: Problem, held: NDArray[np.bool_] | None = None, is_forecast: bool = False
    ) -> None:
        self.whole, self.channels, self.is_forecast = whole, len(whole.level), is_forecast
        if held is None:
            self._held = in_folds(whole)
        else:
            self._held = np.atleast_2d(held)[:, None].repeat(self.channels, axis=1)
        self.repeats = len(self._held)
        self.count = max(np.count_nonzero(self._held) / self.channels, 1)
        self.problem = whole.omitting(np.concatenate(self._held))
        self.variance = self.errors(self.problem.uniform_pictures())

    @cached_property
    def most_noise(self) -> Singles:
        """Noise is in every reading, so it is no more than the usual one, however large a few others are."""
        if self.whole.lattice.only_boxes:  # The dark ones may have no noise at all.
            return np.full(self.channels, np.inf, np.float32)
        sizes = np.abs(self.whole.errors(self.whole.uniform_pictures()))
        return HINT_SIGMAS * np.median(sizes, axis=1) + _ROUNDING**0.5

    @property
    def holds_weak_rows(self) -> bool:
        """Whether the held readings vary far less than the others, as an ordinary scene's finest do."""
        return bool((2 * self.variance < self.overall_errors(self.problem.uniform_pictures())).any())

    def errors(self, images: Images) -> Singles:
        """Each channel's mean squared error on the held readings."""
        squares = np.square(self.problem.errors(images)).reshape(self._held.shape)
        return squares.sum(axis=(0, 2), where=self._held) / np.float32(self.count) + _ROUNDING

    def residuals(self, images: Images) -> Singles:
        """Each channel's errors on the held readings, and NaN for the rest."""
        errors = self.problem.errors(images).reshape(self._held.shape).sum(axis=0, where=self._held)
        return np.where(self._held.any(axis=0), errors, np.nan)

    def overall_errors(self, images: Images) -> Singles:
        return np.square(self.problem.errors(images)).reshape(self._held.shape).mean(axis=(0, 2))

    def fit(self, errors: Singles) -> float | None:
        """The share of the held readings' variance that is explained, if they vary beyond rounding."""
        shares = np.square(self.problem.unit / self.problem.unit.max())
        variance = self.variance @ shares
        return float(1 - errors @ shares / variance) if variance > 1e-5 else None

    def lead(self, challenger: Images, incumbent: Images) -> contest.Lead:
        return contest.lead(self.residuals(challenger), self.residuals(incumbent), _ROUNDING**0.5)

    def evidence(self, errors: Singles, rival_errors: Singles) -> float:
        """The log-likelihood ratio for a rival weight of one prior, counting no more readings than matter."""
        readings = min(self.count * self.channels, _MOST_COUNTED)
        return readings / 2 * float(np.log(errors / rival_errors).mean())


def strengths(problem: Problem) -> Singles:
    """Each pattern's response to smooth random pictures, which is equal for repeats and large if coarse."""
    height, width = problem.shape
    draws = seeded.uniform(1, np.arange(_PROBES * (height + width)))
    steps = (draws.reshape(_PROBES, -1) - 0.5).astype(np.float32)
    probes = steps[:, :height].cumsum(axis=1)[:, :, None] * steps[:, height:].cumsum(axis=1)[:, None]
    # What every unpaired mask reads of the mean level makes none of them coarse.
    usual = np.median(problem.responses(np.ones_like(probes[:1])))
    return np.square(problem.responses(probes) - usual * probes.mean(axis=(1, 2))[:, None]).sum(axis=0)


def in_folds(problem: Problem, enough: int = _ENOUGH_HELD) -> NDArray[np.bool_]:
    """The readings to hold out, shaped (repeats, channels, readings).

    Repeats of one pattern share a fold, or one would give the other away. Nothing could stand in for coarse
    patterns, such as the first of an ordered basis, so they stay.
    """
    strength, channels = strengths(problem), len(problem.level)
    distinct, ranks = np.unique(strength, return_inverse=True)
    count = max(FOLDS, len(distinct) // _MOST_HELD)
    folds = seeded.permutation(2, len(distinct))[ranks] % count
    folds[strength > _COARSE * np.median(distinct)] = -1
    wanted = max(enough * count / np.count_nonzero(folds >= 0), _SMALL_FRAME / problem.points)
    repeats = int(np.clip(round(wanted / channels), 1, count))
    return folds == (np.add.outer(np.arange(repeats), np.arange(channels)) % count)[..., None]
