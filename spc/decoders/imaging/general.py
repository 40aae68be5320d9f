"""The best picture of a scene about which nothing is known."""

import numpy as np

from spc.core.measurements import Floats, Measurements
from spc.core.result import Result
from spc.decoders.imaging import learned, regularised
from spc.decoders.imaging.bases import Cosines, Pixels
from spc.decoders.imaging.hold_out import FEWEST_READINGS, HoldOut
from spc.decoders.imaging.problem import Problem
from spc.decoders.imaging.selection import choose
from spc.decoders.imaging.splines import Splines
from spc.decoders.imaging.total_variation import TotalVariation

_PRIORS = TotalVariation(), Splines(), Cosines(), Pixels()


def decode(measurements: Measurements) -> Result:
    """Total variation, unless an l1 prior or the network predicts held-out readings better."""
    return regularised.decode(measurements, _PRIORS, None, None, learned.challenge)


def convex(measurements: Measurements) -> Result:
    """The same without the network, in a fraction of the time."""
    return regularised.decode(measurements, _PRIORS, None, None)


def noise(measurements: Measurements) -> Floats:
    """An upper bound on each value's noise: the error with which held-out values are predicted."""
    problem = Problem(measurements, local=True)
    if len(measurements) < FEWEST_READINGS:
        errors = np.square(problem.errors(problem.uniform_pictures())).mean(axis=1)
    else:
        errors = choose(HoldOut(problem), [TotalVariation()], False).errors
    # Beyond one reading a point, part of a held-out error is the noise that the picture took from the others.
    share = np.clip(1 - 1 / problem.rate, 0.5, 1) if problem.rate > 1 else 1
    return np.outer(problem.norms, np.sqrt(errors * share) * problem.unit)
