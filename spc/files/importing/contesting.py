"""Two conventions in the one contest: whose picture better predicts numbers that neither was made from."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spc._support.blas import one_blas_thread
from spc.core.measurements import Floats, Measurements
from spc.decoders import contest
from spc.decoders.imaging.hold_out import HoldOut, in_folds
from spc.decoders.imaging.problem import Problem
from spc.decoders.imaging.selection import choose
from spc.decoders.imaging.total_variation import TotalVariation
from spc.reconstruction.judge.case import main_mixture
from spc.reconstruction.shown import Shown

if TYPE_CHECKING:
    from spc.files.importing.conventions import Matched

_ENOUGH_HELD, _EVERY_FOLD = 512, 1 << 30
_ROUNDING = 1e-3


class _Entry(NamedTuple):
    """Conventions move and scale the file's numbers, so each is known by its rank among their `sizes`."""

    problem: Problem
    gains: Floats
    sizes: Floats

    @property
    def ranked(self) -> NDArray[np.intp]:
        return np.argsort(self.sizes, kind="stable")

    def folds(self) -> NDArray[np.bool_]:
        return in_folds(self.problem, _EVERY_FOLD)[:, 0, self.ranked]

    def residuals(self, folds: NDArray[np.bool_]) -> Floats:
        """By rank, in the file's units."""
        test = HoldOut(self.problem, folds[:, np.argsort(self.ranked)])
        pictures = choose(test, [TotalVariation()], False).pictures
        return (self.problem.in_value_units(test.residuals(pictures)) / self.gains)[:, self.ranked]


@one_blas_thread()
def lead(challenger: "Matched", incumbent: "Matched") -> contest.Lead:
    """By quick pictures of total variation. It is none if the two keep different numbers."""
    mixture = main_mixture(incumbent.raw.values)
    new, old = _entry(challenger, mixture), _entry(incumbent, mixture)
    if len(new.sizes) != len(old.sizes):
        return contest.Lead(0.0, 0.0)
    repeats = max(_ENOUGH_HELD * contest.FOLDS // len(old.sizes), 1)
    folds = old.folds()[:repeats] & new.folds().any(axis=0)
    return contest.lead(new.residuals(folds), old.residuals(folds), _ROUNDING * float(np.median(old.sizes)))


def _entry(matched: "Matched", mixture: Floats) -> _Entry:
    shown = Shown.of(matched.recording())
    values, gains = shown.values(matched.raw.values @ mixture), np.broadcast_to(matched.gains, len(shown))
    measurements = Measurements(shown.stacks[0].shape, shown.stacks, values[:, None])
    return _Entry(Problem(measurements, local=True), gains, np.abs(values) / gains)
