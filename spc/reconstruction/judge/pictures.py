"""Corrections in the contest: an account is as good as the picture that is decoded from it predicts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from spc.core.coloured_noise import ColouredNoise
from spc.core.evidence import HINT
from spc.core.measurements import Measurements
from spc.core.patterns import picked
from spc.decoders import contest
from spc.plans.witnesses import are_witnesses
from spc.reconstruction.judge.case import EDGE_LOSS, Case, Hypothesis
from spc.reconstruction.judge.flaws import Lamp
from spc.reconstruction.judge.regression import ROUNDING, Flags, Floats, Indices

if TYPE_CHECKING:
    from spc.decoders.imaging.problem import Problem

_ENOUGH_HELD = 384


@dataclass(frozen=True, eq=False)
class Trial:
    """A quick picture of the mixture by total variation, without some of the readings.

    residuals:  for each pattern that was held out, in units of readings as taken; else NaN.
    blank:      the same for a uniform picture.
    predicted:  what the picture gives for every pattern, usable or not, with any offset.
    """

    picture: Floats
    residuals: Floats
    blank: Floats
    predicted: Floats
    nonnegative: bool


class Pictures:
    """Decodes accounts of one recording, all without the same readings, and remembers them."""

    def __init__(self) -> None:
        self._folds: Flags | None = None
        self._trials: dict[int, tuple[Case, Trial]] = {}

    def upholds(self, case: Case, hypothesis: Hypothesis) -> bool:
        """Whether the hypothesis takes over.

        Where only the stand-in speaks for it, its picture must win. It need only not lose if replicates speak
        for it too, or if patterns come at random, as then no scene can feign a flaw that follows time.
        """
        other = hypothesis.case
        # The one early exit, for what no picture could overturn.
        if hypothesis.direct > 0 and (_is_conclusive(case, hypothesis) or _same_values(case, other)):
            return True
        lead = self.lead(other, case)
        if hypothesis.direct > 0 or case.model.dense:
            return not lead.loses
        # Under an ordered basis, edge loss spoils only a few pixels, and no scene has just those.
        is_loss = other.flaw(EDGE_LOSS) and not case.flaw(EDGE_LOSS)
        return lead.nats > 0 if is_loss and hypothesis.stand_in > len(case.shown) / 4 else lead.wins

    def witnessed_lead(self, challenger: Case, incumbent: Case) -> contest.Lead:
        """The same on any witnesses, which see a grating that only one of the plan's patterns does."""
        probes = incumbent.replicates.probes
        if not len(probes) or not (chosen := probes.each(are_witnesses)).any():
            return contest.Lead(0.0, 0.0)
        places = incumbent.replicate_places[:, incumbent.replicates.own.stop + np.flatnonzero(chosen)]
        values = np.subtract(*incumbent.series[places])
        pictures = np.array([self.trial(each).picture for each in (challenger, incumbent)])
        new, old = (values - probes[chosen].sensing.forward(pictures))[:, None]
        return contest.lead(new, old, rounding(incumbent))

    def over_blank(self, case: Case) -> contest.Lead:
        """The lead of an account's picture over a uniform one."""
        trial = self.trial(case)
        return contest.lead(trial.residuals[None], trial.blank[None], rounding(case))

    def lead(self, challenger: Case, incumbent: Case, coloured: ColouredNoise | None = None) -> contest.Lead:
        """Readings that the challenger drops count by their effect on the rest, and each run has a price."""
        disputed = incumbent.usable & ~challenger.usable
        new = self.trial(challenger, coloured=coloured)
        old = self.trial(incumbent, self._folds_of(incumbent) & ~disputed if disputed.any() else None)
        lead = contest.lead(new.residuals[None], old.residuals[None], rounding(incumbent))
        return lead._replace(
            nats=lead.nats - HINT * np.count_nonzero(np.diff(disputed, prepend=False) & disputed)
        )

    def held_out(self, case: Case, patterns: Indices) -> Floats:
        """The residuals of these patterns under pictures that each went without some of them."""
        folds = self._folds_of(case).copy()
        folds[:, patterns] = np.arange(len(patterns)) % len(folds) == np.arange(len(folds))[:, None]
        return self.trial(case, folds).residuals

    def trial(self, case: Case, folds: Flags | None = None, coloured: ColouredNoise | None = None) -> Trial:
        """Without each of the `folds` in turn, which are the usual ones unless given."""
        if folds is not None or coloured is not None:
            return self._decoded(case, self._folds_of(case) if folds is None else folds, coloured)
        if id(case) not in self._trials:
            self._trials[id(case)] = case, self._decoded(case, self._folds_of(case), None)
        return self._trials[id(case)][1]

    def _folds_of(self, case: Case) -> Flags:
        from spc.decoders.imaging.hold_out import in_folds

        if self._folds is None:
            self._folds = in_folds(_problem(case, np.ones(len(case.shown), bool), None), _ENOUGH_HELD)[:, 0]
        return self._folds

    def _decoded(self, case: Case, folds: Flags, coloured: ColouredNoise | None) -> Trial:
        from spc.decoders.imaging.hold_out import HoldOut
        from spc.decoders.imaging.selection import choose
        from spc.decoders.imaging.total_variation import TotalVariation

        usable, shown = case.usable, case.shown
        problem = _problem(case, usable, coloured)
        test = HoldOut(problem, folds[:, usable])
        choice = choose(test, [TotalVariation()], None)
        residuals = np.full((2, len(shown)), np.nan)
        for row, pictures in zip(residuals, (choice.pictures, test.problem.uniform_pictures()), strict=True):
            row[usable] = problem.in_value_units(test.residuals(pictures))[0]
        residuals *= case.slopes[case.places[0]]
        picture = problem.lattice.to_frame(choice.pictures.mean(axis=0)[None])[0] * problem.unit[0]
        predicted = shown.sensing.forward(picture[None])[0]
        carries = usable & shown.each(lambda stack: stack.carries_offset)
        predicted += (
            carries.any()
            * ~shown.paired
            * np.sum((case.values - predicted) * carries)
            / max(carries.sum(), 1)
        )
        return Trial(picture, residuals[0], residuals[1], predicted, choice.solver.nonnegative)


def rounding(case: Case) -> float:
    """The residual under which two predictions are as good as each other."""
    return max(ROUNDING * case.swing, case.step)


def _problem(case: Case, usable: Flags, coloured: ColouredNoise | None) -> "Problem":
    from spc.decoders.imaging.problem import Problem

    patterns, values = picked(case.shown.stacks, usable), case.values[usable, None]
    return Problem(Measurements(case.model.shape, patterns, values, coloured=coloured), local=True)


def _is_conclusive(case: Case, hypothesis: Hypothesis) -> bool:
    """Whether it is certain, or explains most of the replicates' misfit at no cost to the values."""
    other = hypothesis.case
    if hypothesis.direct == np.inf or case.sums is None or other.sums is None:
        return hypothesis.direct == np.inf
    before, after = (
        np.mean(each.sums.residuals[each.replicate_usable] ** 2) for each in (case, other) if each.sums
    )
    # Sums cannot tell a lamp from an offset, though, and only the one changes the values.
    is_lamp = any(isinstance(each, Lamp) and not case.flaw(each.name) for each in other.flaws)
    return bool(
        after < before / 4 and (not is_lamp or (case.model.exchangeable and hypothesis.stand_in > -HINT))
    )


def _same_values(case: Case, other: Case) -> bool:
    """Whether the two differ only in what pairs cancel."""
    return bool((case.usable == other.usable).all() and np.allclose(case.values, other.values, 0, 1e-9))
