"""How far each pixel of a picture is likely to be from the scene.

What a prior cannot guess is modelled as random detail, with the falling spectrum of real scenes, and
strongest where the picture is busy. Held-out readings give its size. The error is the part of that detail
which the readings would not reveal, together with the noise that they let in.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spc.core.measurements import Floats, Measurements
from spc.decoders.imaging import damped, frames
from spc.decoders.imaging.forecast import Recipe, coarse_to_fine, forecast
from spc.decoders.imaging.primal_dual import Solver
from spc.decoders.imaging.prior import Images, Singles
from spc.decoders.imaging.problem import Problem
from spc.decoders.imaging.total_variation import TotalVariation

_DRAWS, _SOLVED_DRAWS = 8, 2
# The rest are fitted to the errors on training photographs.
_SLOPE, _SLOPE_SCATTER = 2.0, 0.9  # of the power spectrum
_CALM, _POWER = 0.1, 0.7  # the detail's variance where the picture is flat, and how it grows with the slope
_UNFORESEEN = 0.7  # of what is sharp in the picture: finer detail that even a perfect forecast leaves open
_BEYOND = 1.25  # a forecast is tested on the next rows, and does worse on those further out
_QUIET_MARGIN = 3.0  # for a spectrum that falls less than is assumed
_SMOOTH_SLOPE, _BLIND = 4.0, 0.1  # of a smooth picture, and the share of it that sound patterns may miss
_COARSE_SIDE = 4
_DIM, _DIMMEST = 0.2, 0.01  # shares of the mean light
_USUAL_SHARE, _SHARE_SPREAD = 0.2, 1.5  # of the picture's variance, and the spread of that share's logarithm


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """Called with any picture, gives its standard error, taking `image` as the posterior mean.

    noise:      of each channel. This and the residuals are in the units of `Problem`.
    residuals:  of a picture made without them, shaped (channels, readings); NaN for those never held out.
    recipe:     for the `forecast` that replaces them on coarse-to-fine patterns, if it is yet to be made.
    """

    measurements: Measurements
    image: Floats
    noise: Singles
    residuals: Singles
    recipe: Recipe | None = None

    def __call__(self, image: Floats) -> Floats:
        problem = Problem(self.measurements, local=True)
        tested = self.recipe and forecast(problem, self.recipe)
        residuals = tested[0].residuals(tested[1]) if tested else self.residuals
        unit = problem.unit[:, None, None]
        points = problem.lattice.from_frame(np.moveaxis(np.atleast_3d(self.image), -1, 0) / unit)
        given = self.measurements.flat
        lit = np.ones(self.measurements.shape) if given is None or not given.any() else given
        flat = problem.lattice.from_frame(lit[None].astype(np.float32))[0]
        ordered, readings = coarse_to_fine(problem), problem.errors(problem.uniform_pictures())
        channels = zip(points.astype(np.float32), residuals, readings, self.noise.tolist(), strict=True)
        variances = np.array([_variance(problem, flat, ordered, *channel) for channel in channels])
        # This is the rougher estimate of the two, so it counts only where the other is far too low.
        unseen = _unseen(self.measurements, problem, flat)
        variances += unseen * (unseen > 3 * variances.mean(axis=(1, 2), keepdims=True))
        spread = frames.picture(np.sqrt(problem.lattice.to_frame(variances)) * unit)
        return np.hypot(spread, image - self.image)


def distance(scene: Floats, image: Floats) -> Floats:
    """The uncertainty when the scene is known exactly."""
    return np.abs(image - scene)


def _unseen(measurements: Measurements, problem: Problem, flat: Singles) -> Floats:
    """The variance of coarse features to which the patterns are blind, and so are held-out readings."""
    if _sees_coarse_shapes(problem):
        return np.zeros(())
    smooth = _textures(problem.shape, _SMOOTH_SLOPE, np.random.default_rng(0))[:_SOLVED_DRAWS]
    smooth -= smooth.mean(axis=(1, 2), keepdims=True)
    values = problem.lattice.forward(smooth).T.astype(float)
    made_up = Problem(replace(measurements, values=values, noise=None), local=True)
    solver, light = Solver(made_up, TotalVariation(), False), np.full(len(smooth), 0.01, np.float32)
    solver.run(light, light, 60)
    missed = np.var((solver.images * made_up.unit[:, None, None] - smooth) * flat, axis=(1, 2)).mean()
    if missed <= _BLIND * np.var(smooth * flat):
        return np.zeros(())
    seen = np.square(problem.forward(problem.uniform_pictures()) - problem.data).mean(axis=1)
    return (missed * seen / (np.mean(flat**2) * np.mean(problem.forward(smooth) ** 2) + 1e-12))[:, None, None]


def _sees_coarse_shapes(problem: Problem) -> bool:
    """Whether every mixture of the coarsest cosines is read about as strongly as by random patterns."""
    most = min(int((problem.data.shape[1] / 8) ** 0.5), _COARSE_SIDE)
    down, across = (
        np.cos(np.outer(np.arange(min(most, side)), np.arange(side) + 0.5) * np.pi / side)
        for side in problem.shape
    )
    shapes = (np.outer(one, other).astype(np.float32)[None] for one in down for other in across)
    responses = np.array([problem.responses(shape / np.linalg.norm(shape))[0] for shape in shapes])
    return most > 1 and bool(np.linalg.eigvalsh(responses @ responses.T)[0] > _BLIND * min(problem.rate, 1))


def _variance(
    problem: Problem,
    flat: Singles,
    ordered: bool,
    picture: Singles,
    residuals: Singles,
    values: Singles,
    noise: float,
) -> Singles:
    rng, held = np.random.default_rng(0), np.isfinite(residuals)
    radius = max(round(0.7 / problem.rate**0.5), 1)  # of what the readings resolve
    # Where the light is dim, more is left unknown, and a calm picture is no sign of a calm scene.
    light = _blurred(flat, radius) / flat.mean() + _DIMMEST
    activity = (_activity(picture, radius) * light + _DIM) / (light + _DIM) / light
    # A blank picture may hide as much as the noise does.
    usual = _USUAL_SHARE * (float(picture.var()) + 0.1 * noise**2 + 1e-12)

    def drawn(slope: float) -> tuple[Images, Singles, Singles]:
        detail = _textures(problem.shape, slope, rng) * np.sqrt(activity)
        responses = problem.forward(detail)
        # Two draws fewer make the inverse of this mean square unbiased.
        return detail, responses, np.square(responses).sum(axis=0) / (_DRAWS - 2) + 1e-12

    def size_in(values: Singles, rows: Any) -> float:
        return _size(values[rows], expected[rows], noise, usual)

    detail, responses, expected = drawn(_SLOPE)
    least, most = 0.0, np.inf
    if ordered and held.any():
        # Such readings show the scene's own spectrum, which for point sources hardly falls.
        octave_before = slice(held.argmax() // 8, held.argmax() // 2)
        flatter = np.log2(size_in(values, held) / size_in(values, octave_before)) - _SLOPE_SCATTER
        if flatter > 0:
            detail, responses, expected = drawn(max(_SLOPE - 1.5 * flatter, 0))
        (sharp,) = problem.forward((picture - _blurred(picture, radius))[None])
        least = _UNFORESEEN * float(np.mean(sharp[held] ** 2 / expected[held]))
        # The rows after the held ones read only noise, which bounds the detail that there can be.
        if (quiet := np.flatnonzero(held)[-1] + 1) + held.sum() < len(held):
            most = _QUIET_MARGIN * size_in(values, slice(quiet, None))
    size = min(max(size_in(residuals, held), least) * (_BEYOND if ordered else 1), most)
    detail, responses = detail[:_SOLVED_DRAWS], responses[:_SOLVED_DRAWS]
    damping = noise**2 / size
    readings = responses + damping**0.5 * rng.standard_normal(responses.shape, np.float32)
    # Damping shrinks every reading alike; this makes it Wiener's shrinkage for each one's own strength.
    blur = damping * min(problem.rate, 1) / problem.slope**2
    typical = np.median(expected)
    readings *= expected / (expected + blur) * (typical + blur) / typical

    def missed(kept: Singles) -> Images:
        return detail - damped.correction(
            lambda images: problem.forward(images) * kept,
            problem.adjoint,
            readings * kept,
            np.full(len(detail), damping / typical),
            1e-4,
            20,
        )

    squares = np.square(missed(np.ones_like(residuals))).mean(axis=0)
    if held.any():
        # Unless rows are orthogonal, the kept readings reveal some of what the held ones see.
        unrevealed = np.square(problem.forward(missed(np.float32(1) * ~held))[:, held]).sum()
        size /= max(unrevealed / (np.square(responses[:, held]).sum() + 1e-12), 0.05)
    shares = activity * _blurred(squares / activity, max(min(problem.shape) // 16, 2))
    variance = size * squares.mean() * shares / (shares.mean() + 1e-30)
    # Even in the dark, a pixel is known to be like the rest of the scene.
    return np.where(light < _DIM, np.minimum(variance, picture.var()), variance)


def _size(residuals: Singles, expected: Singles, noise: float, usual: float) -> float:
    """The detail's variance: the posterior mean of its logarithm."""
    steps = np.arange(-24, 12, 0.25)
    sizes = usual * np.exp(steps)
    spreads = np.outer(sizes, expected) + noise**2
    logs = -(np.log(spreads) + residuals**2 / spreads).sum(axis=1) / 2 - (steps / _SHARE_SPREAD) ** 2 / 2
    return float(np.exp(np.average(np.log(sizes), weights=np.exp(logs - logs.max()))))


def _activity(picture: Singles, radius: int) -> Singles:
    """The squared slope around each pixel. Its mean is 1."""
    padded = np.pad(picture, 1, "edge")
    neighbours = padded[2:, 1:-1], padded[:-2, 1:-1], padded[1:-1, 2:], padded[1:-1, :-2]
    slopes = _blurred(np.square(neighbours - picture).sum(axis=0), radius) ** _POWER
    return (slopes / (slopes.mean() + 1e-20) + _CALM) / (slopes.any() + _CALM)


def _textures(shape: tuple[int, int], slope: float, rng: np.random.Generator) -> Images:
    """Random pictures of unit variance."""
    squares = np.add.outer(np.fft.fftfreq(shape[0]) ** 2, np.fft.rfftfreq(shape[1]) ** 2)
    amplitudes = ((squares + (2 / max(shape)) ** 2) ** (-slope / 4)).astype(np.float32)
    white = rng.standard_normal((_DRAWS, *shape), np.float32)
    textures = np.fft.irfft2(np.fft.rfft2(white) * amplitudes, shape)
    return (textures / np.sqrt(np.square(textures).mean())).astype(np.float32)


def _blurred(picture: Singles, radius: int) -> Singles:
    """A moving mean along both axes."""
    width = 2 * radius + 1
    for _ in range(2):
        sums = np.pad(picture, ((radius + 1, radius), (0, 0)), "symmetric").cumsum(axis=0, dtype=float)
        picture = ((sums[width:] - sums[:-width]) / width).T
    return picture.astype(np.float32)
