"""How far each pixel of a picture is likely to be from the scene.

Held-out readings give the error's size twice over: by how badly they were predicted, and by how far the
picture moved when it was given them (the jackknife). Both are blind where the patterns are, so what the
patterns would miss of a scene like this one is added.
"""

from dataclasses import dataclass

import numpy as np

from spc.core import psf
from spc.core.measurements import Floats, Measurements
from spc.decoders.contest import FOLDS, one_fold
from spc.decoders.imaging import conjugate_gradients, frames
from spc.decoders.imaging.forecast import Recipe, coarse_to_fine, forecast
from spc.decoders.imaging.prior import Images, Singles
from spc.decoders.imaging.problem import Problem

# These are fitted to the errors of simulated captures of photographs and targets.
_NETWORK_SCALE, _CONVEX_SCALE, _JACKKNIFE = 1.85, 2.6, 2 / 3
"""The variance is a scale times a geometric mean, in which the jackknife has this weight."""
_LEAST_LEFT = 0.2
"""The share of the held-out error that counts however much of it the noise and the jackknife explain."""
_PLAIN = 0.6
"""The share of it that counts in any case, of what is well above the noise."""
_BEYOND = 10.0
"""Detail fades, so the rows beyond an ordered basis count as this many times the rows that were read."""
_HIDDEN = 1.8
"""The error that a blur hides, over what it shows, for each square pixel of its variance."""
_VISIBLE = 6.0
"""Held rows vouch for detail that they read at no less than one in this many of its strength."""
_CALM, _POWER = 0.1, 0.7
"""The error's relative variance where the picture is flat, and the power of the slope by which it grows."""
_UNTESTED = 0.5
"""The share of the readings' variance that a picture is taken to miss if none could be held out."""
_DAMPING, _TOLERANCE, _ITERATIONS = 1e-3, 1e-4, 20


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """Called with any picture, gives its standard error, taking `image` as the posterior mean.

    noise:      of each channel. This and the next two are in the units of `Problem`.
    trials:     the pictures that were made without the held readings, a fold at a time.
    residuals:  theirs, shaped (channels, readings); NaN for those never held out.
    recipe:     for the `forecast` that replaces both on coarse-to-fine patterns, if it is yet to be made.
    by_network: whether the pictures are the network's, which move further than a convex prior's.
    """

    measurements: Measurements
    image: Floats
    noise: Singles
    trials: Images | None = None
    residuals: Singles | None = None
    recipe: Recipe | None = None
    by_network: bool = False

    def __call__(self, image: Floats) -> Floats:
        problem = Problem(self.measurements, local=True)
        lattice, unit = problem.lattice, problem.unit[:, None, None]
        pictures = lattice.from_frame(np.moveaxis(np.atleast_3d(self.image), -1, 0) / unit).astype(np.float32)
        flat = self.measurements.flat
        flat = np.ones(self.measurements.shape) if flat is None or not flat.any() else flat
        light = lattice.from_frame(flat[None].astype(np.float32))[0]
        size, held = self._tested(problem, pictures, light)
        if is_ordered := coarse_to_fine(problem):
            size = size * min(_BEYOND * problem.rate, 1)
        size = _within_bounds(size, problem, pictures, self._noise(problem))
        if self.measurements.psf is not None:  # Held readings see the error only through the blur.
            size = size * (1 + _HIDDEN * psf.variance(self.measurements.psf))
        # Held rows of a coarse-to-fine basis say nothing of the detail beyond them.
        held = np.repeat([held & (not is_ordered), held], 2, axis=0)
        radius = max(round(0.7 / problem.rate**0.5), 1)  # of what the readings resolve
        variances = []
        for picture, tested in zip(pictures, size, strict=True):
            fine, coarse = _blind_spots(problem, picture, light, held)
            variance = (tested + fine) * _activity(picture, radius) + coarse
            # Where the light is dim more is left unknown, but a pixel is still like the rest of the scene.
            variances.append(np.minimum(variance / (light**2 + 1e-12), np.maximum(variance, picture.var())))
        spread = frames.picture(np.sqrt(lattice.to_frame(np.array(variances))) * unit)
        return np.hypot(spread, image - self.image)

    def _tested(self, problem: Problem, pictures: Images, light: Singles) -> tuple[Floats, np.ndarray]:
        """Each channel's mean squared error as the held-out readings show it, and which those are."""
        trials, residuals = self.trials, self.residuals
        if self.recipe and (found := forecast(problem, self.recipe)):
            trials, residuals = found[1], found[0].residuals(found[1])
        if trials is None or residuals is None or not np.isfinite(residuals).any():
            spread = np.square(problem.errors(problem.uniform_pictures())).mean(axis=1)
            return _UNTESTED * spread * (problem.rate < 1), np.arange(problem.data.shape[1]) % FOLDS == 1
        folds = trials.reshape(-1, *pictures.shape)
        moved = np.mean([np.var((fold - pictures) * light, axis=(1, 2)) for fold in folds], axis=0)
        # From the mean size, as one held row that matches the scene would swamp the mean square.
        missed = np.pi / 2 * np.nanmean(np.abs(residuals), axis=1, dtype=float) ** 2
        noise = self._noise(problem) ** 2
        left = np.maximum(missed - moved - noise, _LEAST_LEFT * missed)
        scale = _NETWORK_SCALE if self.by_network else _CONVEX_SCALE
        size = scale * moved**_JACKKNIFE * left ** (1 - _JACKKNIFE)
        # A picture that predicts little hardly moves, and then the readings that it missed tell best.
        return np.maximum(size, _PLAIN * (left - noise)), one_fold(residuals[:1])

    def _noise(self, problem: Problem) -> Floats:
        """Held-out pixels of a scan are missed for their detail, so there the smooth parts tell better."""
        if not all(stack.solid for stack in self.measurements.patterns) or problem.rate < 1:
            return self.noise.astype(float)
        return np.median(self.measurements.sigma / problem.norms[:, None], axis=0) / problem.unit


def _within_bounds(size: Floats, problem: Problem, pictures: Images, noise: Floats) -> Floats:
    """Noise that is not in the residuals is in the picture, and so is all that they hold beyond the noise.

    A whole orthogonal basis leaves no error but those two.
    """
    residual = np.square(problem.forward(pictures) - problem.data).mean(axis=1)
    least = 0.5 * np.abs(noise**2 - residual) * min(problem.rate, 1 / problem.rate)
    least = np.where(residual < 1e-3 * noise**2, 2 * least, least)
    is_whole = problem.rate >= 1 and problem.gain < 1.5 * problem.rate
    return np.clip(size, least, np.maximum(noise**2, residual) if is_whole else np.inf)


def _blind_spots(problem: Problem, picture: Singles, light: Singles, held: np.ndarray) -> tuple[float, float]:
    """The variance of fine and of coarse features that neither the kept nor the held readings would show.

    `held` has a row for each of two fine probes and two coarse ones.
    """
    padded = np.pad(picture, 1, "edge")
    steps = padded[2:, 1:-1] - picture, padded[1:-1, 2:] - picture
    down, across = (np.cos(np.pi * (np.arange(side) + 0.5) / side) for side in problem.shape)
    ramps = np.broadcast_arrays(down[:, None], across)
    probes = np.array([*steps, *ramps], np.float32)
    kept, damping = np.float32(1) * ~held, np.full(len(probes), _DAMPING)

    def forward(images: Images) -> Singles:
        return problem.forward(images) * kept

    seen, *_ = conjugate_gradients.solve(
        forward, problem.adjoint, forward(probes), damping, _TOLERANCE, _ITERATIONS
    )
    missed = np.square((probes - seen) * light).mean(axis=(1, 2))
    # Held rows of a whole basis see all that the others miss, and those of random patterns a fair sample.
    shown = np.square(problem.forward(probes - seen)).sum(axis=1, where=held) / held.sum(axis=1).clip(1)
    blind = np.maximum(missed - _VISIBLE * shown, 0)
    sizes, variance = np.square(probes * light).mean(axis=(1, 2)) + 1e-30, picture.var() + 1e-30
    # A prior can guess the edges of large shapes, but not shapes that are themselves near the limit.
    fineness = min(sizes[:2].mean() / variance, 1)
    share = min(np.mean(blind[2:] / sizes[2:]), 0.9)
    return float(1.5 * blind[:2].mean() * fineness**2), float(variance * 2 * share**2 / (1 - share))


def _activity(picture: Singles, radius: int) -> Singles:
    """The squared slope around each pixel. Its mean is 1."""
    padded = np.pad(picture, 1, "edge")
    neighbours = padded[2:, 1:-1], padded[:-2, 1:-1], padded[1:-1, 2:], padded[1:-1, :-2]
    slopes = _blurred(np.square(neighbours - picture).sum(axis=0), radius) ** _POWER
    return (slopes / (slopes.mean() + 1e-20) + _CALM) / (slopes.any() + _CALM)


def _blurred(picture: Singles, radius: int) -> Singles:
    """A moving mean along both axes."""
    width = 2 * radius + 1
    for _ in range(2):
        sums = np.pad(picture, ((radius + 1, radius), (0, 0)), "symmetric").cumsum(axis=0, dtype=float)
        picture = ((sums[width:] - sums[:-width]) / width).T
    return picture.astype(np.float32).clip(0)
