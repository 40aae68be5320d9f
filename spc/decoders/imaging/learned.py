"""The picture that fits the readings and looks, to a trained network, like a real scene."""

from dataclasses import replace
from functools import partial

import numpy as np

from spc.core.measurements import Measurements
from spc.core.result import Result
from spc.decoders.imaging import conjugate_gradients, regularised
from spc.decoders.imaging.forecast import Recipe
from spc.decoders.imaging.hold_out import HoldOut
from spc.decoders.imaging.prior import Images, Singles
from spc.decoders.imaging.problem import Problem
from spc.decoders.imaging.total_variation import TotalVariation
from spc.decoders.network import loop
from spc.decoders.network.denoiser import denoise

_TOLERANCE, _ITERATIONS = 0.03, 8
_QUANTILES = np.array([0, 0.001, 0.999, 1], np.float32)
_SHORTEST_SIDE = 24
_MOST_POINTS = 1 << 22  # over all channels; about a minute of the network's time
_NOT_USED = "The network was not used, as the readings fix every pixel or are too few to start from."


def decode(measurements: Measurements) -> Result:
    """Starts from the picture of least total variation, and needs no setting."""
    result = regularised.entered(measurements, [TotalVariation()], None, _unopposed).result
    if result.method == "learned":
        return result
    return replace(result, method="learned", notes=(*result.notes, _NOT_USED))


def contested(test: HoldOut, start: Images, recipe: Recipe) -> tuple[Images, Images] | None:
    """The network's pictures with and without the held readings; None if the convex `start` predicts better.

    The network is the incumbent, as it is the best on average. But where detail is left to invent and it
    predicts no better than a blank picture, it has to win.
    """
    if not suits(test.whole.shape, test.channels):
        return None
    trial = _improved(test.problem, start, loop.ROUGH, recipe.noise, recipe.nonnegative)
    lead, over_blank = test.lead(start, trial), test.lead(trial, test.problem.uniform_pictures())
    # A forecast of rows that are far weaker than the rest favours whichever picture invents least.
    if over_blank.wins or not (test.is_forecast and test.holds_weak_rows):
        if test.whole.rate < 1 and over_blank.nats < 0 and not lead.loses:
            return None
        # A local prior leaves cells flat if no pattern sees inside them, and so no reading can fault it.
        if lead.wins and (not recipe.prior.local or _sees_inside_cells(test.whole)):
            return None
    return _finished(test, trial, recipe), trial


def _unopposed(test: HoldOut, start: Images, recipe: Recipe) -> tuple[Images, Images]:
    trial = _improved(test.problem, start, loop.ROUGH, recipe.noise, recipe.nonnegative)
    return _finished(test, trial, recipe), trial


def _finished(test: HoldOut, trial: Images, recipe: Recipe) -> Images:
    """The pictures from all the readings."""
    whole, start = test.whole, trial[: test.channels]
    residuals, detail = (whole.data - whole.forward(each) for each in (start, whole.uniform_pictures()))
    # The start sets the network's scale, and is nearly blank if a held row was all that a grating showed.
    if (np.mean(residuals**2, axis=1) > np.mean(detail**2, axis=1) / 2 + recipe.noise**2).any():
        start = start + whole.adjoint(residuals) / np.float32(whole.gain)
    return _improved(whole, start, loop.FINE, recipe.noise, recipe.nonnegative)


def _sees_inside_cells(problem: Problem) -> bool:
    """Whether any pattern tells the pixels of a 2x2 cell apart."""
    height, width = (length // 2 * 2 for length in problem.shape)
    signs = np.random.default_rng(0).standard_normal((height // 2, width // 2), np.float32)
    probes = np.zeros((2, *problem.shape), np.float32)
    probes[:, :height, :width] = np.kron(signs, [[[1, 0], [0, -1]], [[1, 0], [0, 1]]])
    inside, across = np.square(problem.responses(probes)).sum(axis=1)
    return bool(inside > 1e-9 * across)


def suits(shape: tuple[int, int], channels: int) -> bool:
    return min(shape) >= _SHORTEST_SIDE and shape[0] * shape[1] * channels <= _MOST_POINTS


def black_and_span(pictures: Images, sigma: Singles) -> tuple[Singles, Singles]:
    """What brings each picture, whose noise is `sigma`, to the range that the network knows."""
    least, low, high, most = np.quantile(pictures, _QUANTILES, (1, 2), keepdims=True)
    # A few bright points lie beyond the quantiles, and a blank picture has no range but that of its noise.
    span = np.max([(high - low) / 0.9, (most - least) / 3, sigma + 1e-6], axis=0)
    return (low + high - span) / 2, span


def continued(problem: Problem, start: Images, stage: loop.Pass) -> Images:
    """A quick pass from any earlier picture, with nothing held out."""
    start = start + problem.adjoint(problem.data - problem.forward(start)) / np.float32(problem.gain)
    return _improved(
        problem, start, stage, 0 * problem.level if problem.noise is None else problem.noise, False
    )


def _improved(problem: Problem, start: Images, stage: loop.Pass, noise: Singles, nonnegative: bool) -> Images:
    """One pass of the loop."""
    # Readings beyond one for each pixel average the noise down.
    surplus = max(problem.rate, 1)
    sigma = np.resize(noise / surplus**0.5, (len(start), 1, 1))
    black, span = black_and_span(start, sigma)
    floor = -black / span if nonnegative else np.float32(-np.inf)
    solve = partial(conjugate_gradients.solve, problem.forward, problem.adjoint)

    last: Images | None = None

    def fit(pictures: Images, damping: Singles) -> Images:
        nonlocal last
        residuals = problem.data - problem.forward(black + span * pictures)
        start = None if last is None else span * (last - pictures)
        solved = solve(residuals, surplus * damping, _TOLERANCE, _ITERATIONS, start)
        fitted = pictures + solved.images / span
        # Ill-conditioned steps are not solved at once, so each goes on from the last.
        last = None if solved.converged and last is None else fitted
        return fitted

    def prior(pictures: Images, levels: Singles, step: int) -> Images:
        return np.maximum(denoise(pictures, levels, step), floor)

    restored = loop.restore((start - black) / span, stage, problem.rate, sigma / span, fit, prior)
    images = black + span * restored
    return np.maximum(images, 0) if nonnegative else images
