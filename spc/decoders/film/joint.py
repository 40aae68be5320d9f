"""The frames that fit their own readings, look like real scenes, and agree with each other along the motion.

It is the plug-and-play loop of a still picture, in which the network sees each frame pooled with the others.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter, median_filter

from spc._support import seeded
from spc.core.measurements import Floats, Measurements
from spc.decoders.film.motion import Motion
from spc.decoders.imaging import conjugate_gradients, frames
from spc.decoders.imaging.bases import Pixels
from spc.decoders.imaging.forecast import coarse_to_fine
from spc.decoders.imaging.hold_out import HoldOut
from spc.decoders.imaging.learned import black_and_span
from spc.decoders.imaging.primal_dual import Solver
from spc.decoders.imaging.prior import Singles
from spc.decoders.imaging.problem import Problem
from spc.decoders.imaging.selection import choose
from spc.decoders.imaging.total_variation import TotalVariation
from spc.decoders.network import loop
from spc.decoders.network.denoiser import denoise, runs

_PASS, _STEPS_PER_FLOW = loop.Pass(21, 3.8, 1.1), 3
_START_ITERATIONS, _TOLERANCE, _ITERATIONS = 40, 0.03, 8
_MORE_NOISE, _LESS_DAMPING = 1.4, 0.3
"""Pooling lowers the noise that the network meets, so the loop may let in more. Chosen on training films."""
_EXACT = 1e-3
"""The share of held-out readings' variance that a picture may miss and be as good as exact."""
_NOISE_FRAMES = 5
"""One frame's probes measure its noise only roughly, so it takes the median of this many."""
_FINE = 2 / 3
"""The share of the readings, at the end, for which others could stand in."""
_HELD, _EVEN = 1 / 8, 0.3
"""The share of the readings that test the error, and the share of the error that is spread evenly."""


def helps(film: Sequence[Measurements]) -> bool:
    """Not if a frame's own readings fix it, or show a few points, which the network would smear."""
    if not runs():
        return False
    problem = _richest(_problems(film))
    hold_out = HoldOut(problem)
    choice = choose(hold_out, [TotalVariation(), Pixels()], None)
    fixed = (problem.noiseless and problem.rate >= 1) or (choice.errors < _EXACT * hold_out.variance).all()
    return not (fixed or isinstance(choice.solver.prior, Pixels))


def decode(film: Sequence[Measurements]) -> Floats:
    """Pictures shaped (frames, height, width[, channels]), from two or more frames on the same lattice."""
    problems = _problems(film)
    restored = _Restoration(problems).run()
    return np.array([_picture(problem, each) for problem, each in zip(problems, restored, strict=True)])


def error(film: Sequence[Measurements], mean: Floats, image: Floats) -> Floats:
    """The standard error of any `image` of the last frame, whose best picture is `mean`."""
    return np.hypot(errors(film, mean[None])[0], image - mean)


def errors(film: Sequence[Measurements], means: Floats) -> Floats:
    """The standard errors of the last frames, whose best pictures are `means`.

    The film is decoded again without some fine readings. How far it then misses them gives the size of the
    error, and how far a picture moves gives its place, and its size where noise hides the miss.
    """
    problems = _problems(film)
    # Frames with the same patterns go without the same ones, or each would give the other's away.
    seeds = [[other.patterns for other in film].index(each.patterns) for each in film]
    among = _HELD if coarse_to_fine(problems[-1]) else _FINE
    hold_outs = [HoldOut(problems[k], _held(len(film[k]), among, seed)) for k, seed in enumerate(seeds)]
    restoration = _Restoration([each.problem for each in hold_outs])
    restored = restoration.run()
    tested = zip(hold_outs, restored, restoration.smear, strict=True)
    squares = [np.nanvar(test.residuals(images) + smear, axis=1) for test, images, smear in tested]
    units = np.array([problem.unit for problem in problems])
    powers = np.array([squares, restoration.noise**2]) * units**2

    def of_frame(number: int, mean: Floats) -> Floats:
        missed, noise = powers[:, max(number - _NOISE_FRAMES, 0) : number + _NOISE_FRAMES].mean(axis=1)
        moved = np.atleast_3d(_picture(problems[number], restored[number]) - mean) ** 2
        usual = moved.mean(axis=(0, 1))
        variance = np.maximum(np.clip(missed - noise, usual, usual / _HELD), missed - 2 * noise)
        # What a frame read itself is known to within its noise.
        unread = max(1 - len(film[number]) / math.prod(film[number].shape), 0)
        variance = np.minimum(variance, variance * unread + noise)
        shares = _EVEN + (1 - _EVEN) * gaussian_filter(moved, (2, 2, 0)) / (usual + 1e-300)
        return np.sqrt(variance * shares).reshape(mean.shape)

    return np.array([of_frame(*each) for each in enumerate(means, len(film) - len(means))])


def _held(count: int, among: float, seed: int) -> NDArray[np.bool_]:
    """At random `among` that share of the readings at the end. Within an ordered basis that is too easy."""
    held = np.zeros(count, bool)
    held[-1 - seeded.permutation(seed, math.ceil(among * count))[: math.ceil(_HELD * count)]] = True
    return held


def _problems(film: Sequence[Measurements]) -> list[Problem]:
    for measurements in film:
        frames.check(measurements, bytes_per_pixel=120 * len(film))
    return [Problem(measurements, local=True) for measurements in film]


def _richest(problems: list[Problem]) -> Problem:
    """The frame with the most contrast speaks for the others, as those may be blank."""
    largest = np.max([problem.unit for problem in problems], axis=0)
    return max(problems, key=lambda problem: np.sum(problem.unit / largest))


def _picture(problem: Problem, images: Singles) -> Floats:
    return frames.picture(problem.lattice.to_frame(images) * problem.unit[:, None, None])


class _Restoration:
    """Each frame has three scales: that of its problem, 0 to 1 for the network, and a common one."""

    def __init__(self, problems: list[Problem]) -> None:
        self._problems, units = problems, np.array([problem.unit for problem in problems])
        richest = _richest(problems)
        recipe = choose(HoldOut(richest), [TotalVariation()], None).recipe
        guessed = recipe.noise * richest.unit
        noise = [guessed if each.noise is None else each.noise * each.unit for each in problems]
        self.noise = (median_filter(noise, (_NOISE_FRAMES, 1), mode="mirror") / units).astype(np.float32)
        solvers = (Solver(problem, recipe.prior, recipe.nonnegative) for problem in problems)
        start = np.array([_solved(solver, recipe.weights, recipe.tolerance) for solver in solvers])

        self._rate = float(np.median([problem.rate for problem in problems]))
        self._surplus, self._nonnegative = max(self._rate, 1), recipe.nonnegative
        self._sigma = self.noise[..., None, None] / self._surplus**0.5
        self._black, self._span = np.stack(list(map(black_and_span, start, self._sigma)), axis=1)
        self._common = (units / units.max())[..., None, None].astype(np.float32)
        self._images = start
        self._motion = Motion(start * self._common)
        self.smear: list[Singles] = [np.zeros_like(problem.data) for problem in problems]

    def run(self) -> Singles:
        start, sigma = (self._images - self._black) / self._span, _MORE_NOISE * self._sigma / self._span
        images = self._black + self._span * loop.restore(
            start, _PASS, self._rate, sigma, self._fit, self._prior
        )
        return np.maximum(images, 0) if self._nonnegative else images

    def _fit(self, pictures: Singles, dampings: Singles) -> Singles:
        def correction(problem: Problem, images: Singles, smear: Singles, damping: Singles) -> Singles:
            residuals = problem.data - smear - problem.forward(images)
            return conjugate_gradients.solve(
                problem.forward, problem.adjoint, residuals, damping, _TOLERANCE, _ITERATIONS
            ).images

        images, dampings = self._black + self._span * pictures, _LESS_DAMPING * self._surplus * dampings
        return (
            pictures
            + np.array(list(map(correction, self._problems, images, self.smear, dampings))) / self._span
        )

    def _prior(self, pictures: Singles, levels: Singles, step: int) -> Singles:
        noisy, scale = (self._black + self._span * pictures) * self._common, self._span * self._common
        pooled, counts = self._motion.pooled(noisy, self._images * self._common, levels * scale)
        pooled = (pooled / self._common - self._black) / self._span
        layers = pooled.reshape(-1, *pooled.shape[2:])
        clean = denoise(layers, (levels / np.sqrt(counts)).ravel().astype(np.float32), step).reshape(
            pooled.shape
        )
        if self._nonnegative:
            clean = np.maximum(clean, -self._black / self._span)
        self._images = self._black + self._span * clean
        if step % _STEPS_PER_FLOW == 1:
            self._motion = Motion(self._images * self._common)
        self.smear = self._smeared()
        return clean

    def _smeared(self) -> list[Singles]:
        """What motion during each frame adds to its readings.

        A scene may glide, or stand still while it is read, so the readings say how much of that there is.
        """
        smears, found, most = [], 0.0, 1e-30
        for frame, (problem, images) in enumerate(zip(self._problems, self._images, strict=True)):
            early, late = map(problem.responses, self._motion.sweeps(frame, images))
            times = np.linspace(-1, 1, early.shape[1], dtype=np.float32)
            smears.append(problem.weigh(np.where(times < 0, early, late) * np.abs(times)))
            weighed = smears[-1] * self._common[frame, :, 0] ** 2
            found += float(np.sum(weighed * (problem.data - problem.forward(images))))
            most += float(np.sum(weighed * smears[-1]))
        return [min(max(found / most, 0), 1) * smear for smear in smears]


def _solved(solver: Solver, weights: Singles, tolerance: Singles) -> Singles:
    solver.run(weights, tolerance, _START_ITERATIONS)
    return solver.images
