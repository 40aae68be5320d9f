"""The picture that fits the readings and looks, to a trained network, like a real scene."""

from dataclasses import replace
from functools import partial

import numpy as np

from spc.core.measurements import Measurements
from spc.core.result import Result
from spc.decoders.imaging import damped, regularised
from spc.decoders.imaging.bases import Cosines
from spc.decoders.imaging.forecast import Recipe, forecast
from spc.decoders.imaging.hold_out import HoldOut
from spc.decoders.imaging.prior import Images, Singles
from spc.decoders.imaging.problem import Problem
from spc.decoders.imaging.selection import CONVINCING, Choice
from spc.decoders.imaging.total_variation import TotalVariation
from spc.decoders.network import loop
from spc.decoders.network.denoiser import denoise

_TOLERANCE, _ITERATIONS = 0.03, 8
_QUANTILES = np.array([0, 0.001, 0.999, 1], np.float32)
_EXACT = 0.05
"""The share of the readings' spread that a few conjugate gradients may leave of an exact fit."""
_RAMPS = 0.08
"""Edges that fall anywhere make a quarter of the squared steps between cells go on into the next."""
_SHORTEST_SIDE = 24
_MOST_POINTS = 1 << 22  # over all channels; about a minute of the network's time
_NOT_USED = "The network was not used, as the readings fix every pixel or are too few to start from."


def decode(measurements: Measurements) -> Result:
    """Starts from the picture of least total variation, and needs no setting."""
    result = regularised.decode(measurements, [TotalVariation()], None, None, partial(challenge, forced=True))
    if result.method == "learned":
        return result
    return replace(result, method="learned", notes=(*result.notes, _NOT_USED))


def challenge(
    hold_out: HoldOut, best: Choice, forced: bool = False
) -> tuple[Images, float | None, Singles] | None:
    """The network's pictures, their fit and their held-out residuals; None if `best` stands.

    A network can invent detail, so it must predict readings that it was not given. If it does so only a
    little better than `best`, it must also reproduce those that it was given, to within their noise.
    """
    whole, recipe = hold_out.whole, best.recipe
    if not (forced or _worth_trying(hold_out, best)):
        return None
    test, start = forecast(whole, recipe) or (hold_out, best.solver.images)
    trial = _improved(test.problem, start, loop.ROUGH, recipe)
    errors = test.errors(trial)
    evidence = test.evidence(np.minimum(test.errors(start), test.variance), errors)
    has_edges = recipe.prior.basis != Cosines.basis and test.evidence(test.variance, errors) > CONVINCING
    blocky = has_edges and _cuts_unseen_cells(whole, start)
    if evidence <= 0 and not (forced or blocky):
        return None
    images = _improved(whole, trial[: test.channels], loop.FINE, recipe)
    if not (forced or evidence > CONVINCING or _within(whole, images, recipe.noise)):
        return None
    # Forecasts are harder than the predictions that `fit` stands for, so there the start's fit is kept.
    return images, hold_out.fit(errors if test is hold_out else best.errors), test.residuals(trial)


def _worth_trying(hold_out: HoldOut, best: Choice) -> bool:
    """Whether the picture is of a size for the network, and the readings show more than a blank."""
    whole = hold_out.whole
    blank = whole.uniform_pictures()
    return suits(whole.shape, hold_out.channels) and not _within(whole, blank, best.noise)


def _cuts_unseen_cells(problem: Problem, start: Images) -> bool:
    """Whether edges pass through cells of 2x2 pixels, inside which no pattern sees.

    A convex prior leaves such cells flat, and no held-out reading can show that they are not.
    """
    height, width = (length // 2 * 2 for length in problem.shape)
    if not height * width:
        return False
    signs = np.random.default_rng(0).standard_normal((height // 2, width // 2), np.float32)
    probes = np.zeros((2, *problem.shape), np.float32)
    probes[:, :height, :width] = np.kron(signs, [[[1, 0], [0, -1]], [[1, 0], [0, 1]]])
    inside, across = np.square(problem.responses(probes)).sum(axis=1)
    cells = start[:, :height, :width].reshape(-1, height // 2, 2, width // 2, 2).mean(axis=(2, 4))
    steps = np.diff(cells, axis=1), np.diff(cells, axis=2).swapaxes(1, 2)
    ramps = sum(np.maximum(each[:, 1:] * each[:, :-1], 0).sum() for each in steps)
    return bool(inside < 1e-6 * across and ramps > _RAMPS * sum(np.square(each).sum() for each in steps))


def suits(shape: tuple[int, int], channels: int) -> bool:
    return min(shape) >= _SHORTEST_SIDE and shape[0] * shape[1] * channels <= _MOST_POINTS


def _within(problem: Problem, images: Images, noise: Singles) -> bool:
    """Whether the pictures reproduce the readings to within their noise, by a chi-squared test."""
    residuals = problem.forward(images) - problem.data
    excess = np.mean(np.square(residuals) / (noise[:, None] ** 2 + _EXACT**2)) - 1
    return bool(excess < 4 * (2 / residuals.size) ** 0.5)


def black_and_span(pictures: Images, sigma: Singles) -> tuple[Singles, Singles]:
    """What brings each picture, whose noise is `sigma`, to the range that the network knows."""
    least, low, high, most = np.quantile(pictures, _QUANTILES, (1, 2), keepdims=True)
    # A few bright points lie beyond the quantiles, and a blank picture has no range but that of its noise.
    span = np.max([(high - low) / 0.9, (most - least) / 3, sigma + 1e-6], axis=0)
    return (low + high - span) / 2, span


def _improved(problem: Problem, start: Images, stage: loop.Pass, recipe: Recipe) -> Images:
    """One pass of the loop."""
    # Readings beyond one for each pixel average the noise down.
    surplus = max(problem.rate, 1)
    sigma = np.resize(recipe.noise / surplus**0.5, (len(start), 1, 1))
    black, span = black_and_span(start, sigma)
    floor = -black / span if recipe.nonnegative else np.float32(-np.inf)
    solve = partial(damped.correction, problem.forward, problem.adjoint)

    def fit(pictures: Images, damping: Singles) -> Images:
        residuals = problem.data - problem.forward(black + span * pictures)
        return pictures + solve(residuals, surplus * damping, _TOLERANCE, _ITERATIONS) / span

    def prior(pictures: Images, levels: Singles, step: int) -> Images:
        return np.maximum(denoise(pictures, levels, step), floor)

    restored = loop.restore((start - black) / span, stage, problem.rate, sigma / span, fit, prior)
    images = black + span * restored
    return np.maximum(images, 0) if recipe.nonnegative else images
