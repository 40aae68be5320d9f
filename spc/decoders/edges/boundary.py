"""One joint posterior over the whole boundary: neighbouring columns lend each other their readings."""

import numpy as np

from spc.core.measurements import Measurements
from spc.core.result import Result
from spc.decoders.edges import chain, curve, fitting, sums
from spc.decoders.edges.kalman import JUMP, KINK
from spc.decoders.edges.levels import Model, Problem
from spc.decoders.edges.samples import Floats

_SLOPES = (0.1, 3.0, 0.6)


def decode(measurements: Measurements, levels: tuple[float, float] | None = None) -> Result:
    """The image is the posterior mean, and the boundary the posterior median in each column.

    `levels` are (top, bottom), and are estimated when left out.
    """
    return fitting.decode(measurements, "boundary", levels, _estimate)


def _estimate(problem: Problem, model: Model) -> fitting.Estimate:
    samples = problem.samples

    def likelihoods(model: Model) -> Floats:
        table = problem.log_likelihoods(model)
        table[~samples.searched()] = 0
        return table

    cover, _ = chain.posterior(likelihoods(model), samples.columns, _SLOPES)
    model = problem.refit(model, *sums.weight_above(samples, cover))
    odds, counts = curve.posterior(likelihoods(model), cover, samples.columns, samples.shape[1])
    reached = odds.copy()
    for row in range(1, len(odds)):  # Several times quicker than a cumulative sum down the columns.
        reached[row] += reached[row - 1]
    tail = _tail(odds, reached)
    low, median, high = (_quantile(odds, reached, share) for share in (tail, 0.5, 1 - tail))
    settings = {"kinks": round(counts[KINK]), "jumps": round(counts[JUMP])}
    cover = np.subtract(reached[-1], reached[:-1], out=reached[:-1])
    return fitting.Estimate(np.rint(median), cover, np.stack([low, high]), settings)


def _tail(odds: Floats, reached: Floats) -> float:
    """The share to cut from either end so that a little over 95 % is left.

    That is 2.5 % for broad posteriors, but more where they rest on one or two whole steps.
    """
    possible = odds > 0.1 / len(odds)
    middles = reached[possible] - odds[possible] / 2
    cut = np.quantile(np.minimum(middles, 1 - middles), 0.04, weights=odds[possible], method="inverted_cdf")
    return float(np.clip(cut, 0.025, 0.06))


def _quantile(odds: Floats, reached: Floats, share: float) -> Floats:
    """Each whole step stands for half a pixel either side of it."""
    step = (reached < share).sum(axis=0, dtype=np.int32)
    at = step, np.arange(len(step))
    return np.clip(step + 0.5 - (reached[at] - share) / odds[at], 0, len(odds) - 1)
