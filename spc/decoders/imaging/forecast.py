"""The test of how a picture fills in what was never measured.

Rows held out at random from a coarse-to-fine basis are too easy: the rows around them give them away, even
to a decoder that is poor at finer ones. There the test is to forecast the last rows from those before.
"""

from dataclasses import dataclass

import numpy as np

from spc.core.evidence import FEWEST_READINGS
from spc.decoders.contest import FOLDS
from spc.decoders.imaging.hold_out import HoldOut, strengths
from spc.decoders.imaging.primal_dual import Solver
from spc.decoders.imaging.prior import Images, Prior, Singles
from spc.decoders.imaging.problem import Problem

_FALLING = 4.0  # the strength of the first half of the patterns over that of the second
_INFORMATIVE = 3.0  # a reading's square over its noise variance
_ENOUGH_HELD = 96
_ITERATIONS = 200


@dataclass(frozen=True, eq=False)
class Recipe:
    """What was chosen for a convex prior, in the units of the problem."""

    prior: Prior
    nonnegative: bool
    weights: Singles
    tolerance: Singles
    noise: Singles


def coarse_to_fine(problem: Problem) -> bool:
    strength = strengths(problem)
    early, late = np.array_split(strength[np.sort(np.unique(strength, return_index=True)[1])], 2)
    return len(late) >= FEWEST_READINGS and bool(np.median(early) > _FALLING * np.median(late))


def forecast(problem: Problem, recipe: Recipe) -> tuple[HoldOut, Images] | None:
    """The last rows that stand above the noise, and the picture made without them; None if unordered."""
    if not coarse_to_fine(problem):
        return None
    _, firsts, patterns = np.unique(strengths(problem), return_index=True, return_inverse=True)
    order = np.sort(firsts)  # Repeats of a pattern go with its first showing.
    squares = np.square(problem.errors(problem.uniform_pictures())[:, order])
    excess = (squares - _INFORMATIVE * recipe.noise[:, None] ** 2).sum(axis=0, dtype=float).cumsum()
    stop = max(len(order) - int(excess[::-1].argmax()), 2 * FEWEST_READINGS)
    held = order[stop - max(stop // FOLDS, min(2 * stop // FOLDS, _ENOUGH_HELD)) : stop]
    hold_out = HoldOut(problem, np.isin(firsts[patterns], held), is_forecast=True)
    solver = Solver(hold_out.problem, recipe.prior, recipe.nonnegative)
    solver.run(recipe.weights, recipe.tolerance, _ITERATIONS)
    return hold_out, solver.images
