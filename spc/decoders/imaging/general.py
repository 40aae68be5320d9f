"""The best picture of a scene about which nothing is known."""

from dataclasses import replace

import numpy as np

from spc.core.evidence import FEWEST_READINGS
from spc.core.measurements import Floats, Measurements
from spc.core.result import Result
from spc.decoders.contest import Candidate
from spc.decoders.imaging import learned, regularised
from spc.decoders.imaging.bases import Cosines, Pixels
from spc.decoders.imaging.hold_out import HoldOut
from spc.decoders.imaging.problem import Problem
from spc.decoders.imaging.selection import choose
from spc.decoders.imaging.splines import Splines
from spc.decoders.imaging.total_variation import TotalVariation
from spc.decoders.network.denoiser import NoRuntime

_PRIORS = TotalVariation(), Splines(), Cosines(), Pixels()


def decode(measurements: Measurements) -> Result:
    return entered(measurements).result


def entered(measurements: Measurements) -> Candidate:
    """The network's picture, unless total variation or an l1 prior predicts held-out readings better."""
    try:
        return _with_network(measurements)
    except NoRuntime as lack:
        plain = regularised.entered(measurements, [TotalVariation()], None)
        notes = (*plain.result.notes, f"Decoded with tv, which shows less detail. {lack}")
        return replace(plain, result=replace(plain.result, notes=notes))


def _with_network(measurements: Measurements) -> Candidate:
    if measurements.noise_law is not None:
        from spc.decoders.imaging import photons

        if photons.suits(measurements):
            return photons.entered(measurements)
    return regularised.entered(measurements, _PRIORS, None, learned.contested)


def noise(measurements: Measurements) -> Floats:
    """Each value's noise, from the readings alone. If it is far below what they leave open, it is overstated.

    The error on held-out values bounds it from above, and the weight that predicts them best tends to put it
    too low. Half-way between the two is within a fifth wherever the noise matters to the picture.
    """
    problem = Problem(measurements, local=True)
    if len(measurements) < FEWEST_READINGS:
        variances = np.square(problem.errors(problem.uniform_pictures())).mean(axis=1)
    else:
        choice = choose(HoldOut(problem), [TotalVariation()], False)
        variances = choice.errors**0.5 * choice.noise
    return np.outer(problem.norms, np.sqrt(variances) * problem.unit)
