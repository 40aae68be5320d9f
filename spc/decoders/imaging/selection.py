"""Choosing the prior, its weight and the sign constraint by how well they predict held-out readings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from spc.core.evidence import CLEAR, HINT
from spc.decoders.imaging.forecast import Recipe
from spc.decoders.imaging.hold_out import HoldOut
from spc.decoders.imaging.primal_dual import Solver
from spc.decoders.imaging.prior import Images, Prior, Singles

_STRIDE, _STEPS = 3.0, 11
_TOLERANCE, _ITERATIONS, _TRIAL_ITERATIONS = 0.025, 60, 4
_POOLED_READINGS = 50
_FEW_PIXELS = 0.002
_SHARE_POWER = 0.7


@dataclass(frozen=True, eq=False)
class Choice:
    """Each channel's best weight and its held-out error, the `pictures` behind that, and a solver near them.

    `smooths` says that there is evidence of noise, without which no smoothing would be as good.
    """

    solver: Solver
    pictures: Images
    weights: Singles
    errors: Singles
    smooths: bool
    most_noise: Singles

    @property
    def noise(self) -> Singles:
        """As measured or, failing that, the noise for which these would be the best weights.

        It is never more than the whole held-out error, as a flaw of the bench can inflate a measurement.
        """
        most = np.minimum(self.errors**0.5, self.most_noise)
        if self.solver.problem.noise is not None:
            return np.minimum(self.solver.problem.noise, most)
        share = np.minimum(self.weights / _weights_for(self.solver, most, self.errors), 1)
        return most * share ** (1 / (1 + 2 * _SHARE_POWER))

    @property
    def recipe(self) -> Recipe:
        loosest = 1e-3 if self.solver.problem.lattice.overshoots else np.inf
        tolerance = np.minimum(_TOLERANCE * self.errors**0.5, loosest)
        return Recipe(self.solver.prior, self.solver.nonnegative, self.weights, tolerance, self.noise)


def choose(hold_out: HoldOut, priors: Sequence[Prior], nonnegative: bool | None) -> Choice:
    """The first prior stands unless another predicts better. `nonnegative` is decided if it is None."""
    first, *rivals = priors
    if nonnegative is None:
        best = _with_either_sign(hold_out, first)
    else:
        best = _afresh(hold_out, first, nonnegative)
    # Held-out readings cannot judge how a prior fills the gaps between measurements too few for the frame.
    for prior in rivals if hold_out.problem.lattice.is_frame else ():
        best = _challenge(hold_out, best, prior)
    return best


def _challenge(hold_out: HoldOut, best: Choice, prior: Prior) -> Choice:
    """The better of `best` and another prior, which is searched only if a short trial is promising."""
    trial = Solver(hold_out.problem, prior, best.solver.nonnegative, best.solver.images)
    weights = best.weights * (prior.threshold / best.solver.prior.threshold)
    if not _overtakes(hold_out, trial, weights, best.errors):
        return best
    if prior.local:
        rival = _search(hold_out, trial, weights * _STRIDE**2, best.errors)
    else:
        # A basis may have no view on much of the picture, and must not get credit for what it inherited.
        rival = _afresh(hold_out, prior, trial.nonnegative)
    wins = (
        hold_out.lead(rival.pictures, best.pictures).edges_ahead and (rival.errors < hold_out.variance).any()
    )
    return rival if wins and not _spoils(hold_out, rival.solver, best.solver, best.errors) else best


def _overtakes(hold_out: HoldOut, solver: Solver, weights: Singles, goal: Singles) -> bool:
    """Iterate for as long as the held-out error is closing in on `goal`."""
    errors = _settle(hold_out, solver, weights, goal, _TRIAL_ITERATIONS)
    for _ in range(_STEPS):
        before, errors = errors, _settle(hold_out, solver, weights, goal, _TRIAL_ITERATIONS)
        behind = np.log(errors / goal).mean()
        if behind < 0 or np.log(before / errors).mean() < behind / 5:
            break
    return bool(behind < 0)


def _with_either_sign(hold_out: HoldOut, prior: Prior) -> Choice:
    """Light is never negative, but signed scenes are legal and a clipped mean level can look like one."""
    if hold_out.problem.level.sum() > 0:
        choice = _afresh(hold_out, prior, True)
        bound, free = choice.solver, choice.solver.branch(hold_out.problem, False)
        if np.mean(bound.images == 0) < _FEW_PIXELS:
            return replace(choice, solver=free)
        _settle(hold_out, bound, choice.weights, choice.errors)
        free_errors = _settle(hold_out, free, choice.weights, choice.errors)
        if not (hold_out.lead(free.images, bound.images).wins or _spoils(hold_out, bound, free, free_errors)):
            return choice
    return _afresh(hold_out, prior, False)


def _spoils(hold_out: HoldOut, new: Solver, old: Solver, errors: Singles) -> bool:
    """Whether `new` fits all the readings much worse, as held-out ones can be blind to coarse features."""
    return bool((hold_out.overall_errors(new.images) > hold_out.overall_errors(old.images) + errors).any())


def _afresh(hold_out: HoldOut, prior: Prior, nonnegative: bool) -> Choice:
    flattening = np.full(hold_out.channels, 20 * prior.threshold * hold_out.problem.slope, np.float32)
    return _search(hold_out, Solver(hold_out.problem, prior, nonnegative), flattening, hold_out.variance)


def _search(hold_out: HoldOut, solver: Solver, heaviest: Singles, errors: Singles) -> Choice:
    if solver.problem.noise is None or solver.problem.rate > 1.5:
        return _descend(hold_out, solver, heaviest, errors)
    return _suit_noise(hold_out, solver, solver.problem.noise, errors)


def _descend(hold_out: HoldOut, solver: Solver, heaviest: Singles, errors: Singles) -> Choice:
    """Lower the weight step by step until the held-out error rises or levels off in nearly every channel."""
    # A channel with few held readings leans on the verdict of all of them.
    own = hold_out.count / (hold_out.count + _POOLED_READINGS)
    # Too light a weight costs more than too heavy a one, so each step must earn a nat of evidence.
    toll = 2 / (hold_out.count * hold_out.channels)
    lowest = np.full_like(errors, np.inf)
    scores: list[Singles] = []
    pictures = solver.images
    for step in range(_STEPS):
        # While the error is plunging, the best weight is still ahead and a rough picture will do.
        rough = step >= 2 and np.mean(scores[-2] - scores[-1]) > 0.4
        errors = _settle(hold_out, solver, heaviest / _STRIDE**step, errors * (4 if rough else 1))
        pictures = np.where(
            np.tile(errors < lowest, hold_out.repeats)[:, None, None], solver.images, pictures
        )
        lowest = np.minimum(lowest, errors)
        scores.append(own * np.log(errors) + (1 - own) * np.log(errors).mean() + toll * step)
        if step >= 2:
            gained = np.min(scores[:-1], axis=0) - scores[-1]
            if (gained < (0.02 if step >= 4 else -0.01)).mean() > 0.9:
                break
    weights = (heaviest / _STRIDE ** _minima(np.array(scores))).astype(np.float32)
    # The noise cannot be more than the whole held-out error, and is all of it if nothing is predicted.
    ceiling = _weights_for(solver, np.minimum(lowest**0.5, hold_out.most_noise), lowest)
    predicts = hold_out.evidence(hold_out.variance, lowest) > HINT
    weights = np.minimum(weights, ceiling) if predicts else ceiling
    if hold_out.problem.lattice.overshoots:
        weights = np.maximum(weights, 0.25 * ceiling)
    return Choice(
        solver, pictures, weights, lowest, hold_out.evidence(errors, lowest) > HINT, hold_out.most_noise
    )


def _suit_noise(hold_out: HoldOut, solver: Solver, noise: Singles, errors: Singles) -> Choice:
    """Take the weight from a known noise, which unlike held-out readings tells it from fine texture."""
    for _ in range(_STEPS):
        weights = _weights_for(solver, noise, errors)
        before, errors = errors, _settle(hold_out, solver, weights, errors)
        if np.log(before / errors).mean() < 0.15:
            break
    # The noise is an upper bound, so lighter weights get their chance.
    for _ in range(_STEPS):
        pictures = solver.images
        lighter = _settle(hold_out, solver, weights / _STRIDE, errors)
        if hold_out.evidence(errors, lighter) < CLEAR:
            break
        weights, errors = weights / _STRIDE, lighter
    return Choice(solver, pictures, weights, errors, not solver.problem.noiseless, hold_out.most_noise)


def _weights_for(solver: Solver, noise: Singles, errors: Singles) -> Singles:
    """Weights in proportion to the noise, and to a power of its share of the held-out error.

    The rule is a fit to the best weights for test pictures, over a wide range of noise and sampling.
    """
    scale = 9 * solver.prior.threshold * solver.problem.slope ** (2 / 3)
    return scale * noise * np.minimum(noise**2 / errors, 1) ** _SHARE_POWER


def _settle(
    hold_out: HoldOut, solver: Solver, weights: Singles, errors: Singles, most: int = _ITERATIONS
) -> Singles:
    """Solve just precisely enough to compare errors of this size, and return the new errors."""
    solver.run(np.tile(weights, hold_out.repeats), np.tile(_TOLERANCE * errors**0.5, hold_out.repeats), most)
    return hold_out.errors(solver.images)


def _minima(curves: NDArray[np.float32]) -> NDArray[np.float64]:
    """Where each column is lowest, between rows by a parabola through the three nearest."""
    best = curves.argmin(axis=0)
    middle = best.clip(1, len(curves) - 2)
    before, at, after = (curves[middle + shift, np.arange(len(best))] for shift in (-1, 0, 1))
    vertex = middle + (before - after) / (2 * np.maximum(before - 2 * at + after, 1e-12))
    return np.where(best == middle, vertex, best)
