"""How far each pixel of a picture is likely to be from the scene.

The error's size comes from `error_model`, and is spread over the places where the picture is busy. Coarse
shapes that the patterns are blind to are added everywhere.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spc.core import psf
from spc.core.measurements import Floats, Measurements
from spc.decoders.contest import FOLDS, one_fold
from spc.decoders.imaging import conjugate_gradients, error_model, frames
from spc.decoders.imaging.error_model import Conditions, Signs, Squares
from spc.decoders.imaging.forecast import Recipe, coarse_to_fine, forecast
from spc.decoders.imaging.prior import Images, Singles
from spc.decoders.imaging.problem import Problem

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
    by_network: whether the pictures are the network's.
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
        light = self._light(problem)
        radius = max(round(0.7 / problem.rate**0.5), 1)  # of what the readings resolve
        variances = []
        for channel, (picture, signs, coarse) in enumerate(self.examined(problem)):
            size = error_model.mean_square(signs) if signs else self._untested(problem)[channel]
            variance = size * _activity(picture, radius) + coarse
            # Where the light is dim more is left unknown, but a pixel is still like the rest of the scene.
            variances.append(np.minimum(variance / (light**2 + 1e-12), np.maximum(variance, picture.var())))
        spread = np.sqrt(problem.lattice.to_frame(np.array(variances))) * problem.unit[:, None, None]
        return np.hypot(frames.picture(spread), image - self.image)

    def examined(self, problem: Problem) -> Iterator[tuple[Singles, Signs | None, float]]:
        """Each channel's picture, the signs of its error if it was tested, and its coarse variance."""
        layers = np.moveaxis(np.atleast_3d(self.image), -1, 0) / problem.unit[:, None, None]
        pictures, light = problem.lattice.from_frame(layers).astype(np.float32), self._light(problem)
        trials, residuals, is_ordered = self.trials, self.residuals, coarse_to_fine(problem)
        if is_ordered and self.recipe and (found := forecast(problem, self.recipe)):
            trials, residuals = found[1], found[0].residuals(found[1])
        if trials is None or residuals is None or not np.isfinite(residuals).any():
            held = np.arange(problem.data.shape[1]) % FOLDS == 1
            for picture in pictures:
                yield picture, None, _blind_spots(problem, picture, light, held, is_ordered).coarse
            return
        moved = np.var((trials.reshape(-1, *pictures.shape) - pictures) * light, axis=(2, 3)).mean(axis=0)
        left, noise = np.square(problem.forward(pictures) - problem.data).mean(axis=1), self._noise(problem)
        blur = 0.0 if self.measurements.psf is None else psf.variance(self.measurements.psf)
        for channel, picture in enumerate(pictures):
            blind = _blind_spots(problem, picture, light, one_fold(residuals[:1]), is_ordered)
            sizes = np.abs(residuals[channel, np.isfinite(residuals[channel])], dtype=float)
            steps = _steps(picture) * light
            squares = Squares(
                moved=moved[channel],
                missed=np.mean(sizes**2),
                usually_missed=np.mean(sizes) ** 2,
                mostly_missed=np.median(sizes) ** 2,
                noise=noise[channel] ** 2,
                left=left[channel],
                detail=np.mean((light * (picture - picture.mean())) ** 2),
                span=np.ptp(picture) ** 2 * np.mean(light**2),
                steps=float(np.mean(steps**2)),
                bends=np.mean((_steps(steps[0])[0] + _steps(steps[1])[1]) ** 2),
                invented=blind.invented,
                unseen_steps=blind.unseen_steps,
                blind_steps=blind.steps,
            )
            conditions = Conditions(
                log_rate=np.log(problem.rate),
                log_gain=np.log(problem.gain / max(problem.rate, 1)),
                unseen=blind.unseen,
                sparsity=np.mean(np.abs(steps)) ** 2 / (squares.steps + 1e-30),
                blur=blur,
                is_ordered=is_ordered,
                is_scan=problem.lattice.only_boxes,
                knows_noise=problem.noise is not None,
                by_network=self.by_network,
                log_held=np.log1p(len(sizes)),
            )
            yield picture, Signs(squares, conditions), blind.coarse

    def _light(self, problem: Problem) -> Singles:
        flat = self.measurements.flat
        flat = np.ones(self.measurements.shape) if flat is None or not flat.any() else flat
        return problem.lattice.from_frame(flat[None].astype(np.float32))[0]

    def _untested(self, problem: Problem) -> Floats:
        spread = np.square(problem.errors(problem.uniform_pictures())).mean(axis=1)
        return np.maximum(_UNTESTED * spread * (problem.rate < 1), self._noise(problem) ** 2)

    def _noise(self, problem: Problem) -> Floats:
        """Held-out pixels of a scan are missed for their detail, so there the smooth parts tell better."""
        if not problem.lattice.only_boxes or problem.rate < 1:
            return self.noise.astype(float)
        return np.median(self.measurements.sigma / problem.norms[:, None], axis=0) / problem.unit


class _Blind(NamedTuple):
    """As in `Squares` and `Conditions`. `coarse` is the variance of coarse shapes that nothing shows."""

    invented: float
    unseen: float
    unseen_steps: float
    steps: float
    coarse: float


def _blind_spots(
    problem: Problem, picture: Singles, light: Singles, held: NDArray[np.bool_], is_ordered: bool
) -> _Blind:
    """What the readings miss of a few probes: the picture, noise, its steps both ways, and two ramps."""
    noise = np.random.default_rng(0).standard_normal(problem.shape) * np.sqrt(_activity(picture, 1))
    down, across = (np.cos(np.pi * (np.arange(side) + 0.5) / side) for side in problem.shape)
    ramps = np.broadcast_arrays(down[:, None], across)
    probes = np.array([picture - picture.mean(), noise, *_steps(picture), *ramps], np.float32)
    of_steps, of_ramps = np.s_[2:4], np.s_[4:]
    # Held rows of a coarse-to-fine basis say nothing of the detail beyond them.
    without = np.zeros((len(probes), len(held)), bool)
    without[of_steps], without[of_ramps] = held & (not is_ordered), held
    kept, damping = np.float32(1) * ~without, np.full(len(probes), _DAMPING)

    def forward(images: Images) -> Singles:
        return problem.forward(images) * kept

    seen, *_ = conjugate_gradients.solve(
        forward, problem.adjoint, forward(probes), damping, _TOLERANCE, _ITERATIONS
    )
    missed = np.square((probes - seen) * light).mean(axis=(1, 2))
    # Held rows of a whole basis see all that the others miss, and those of random patterns a fair sample.
    shown = np.square(problem.forward(probes - seen)).sum(axis=1, where=without) / without.sum(axis=1).clip(1)
    blind = np.maximum(missed - _VISIBLE * shown, 0)
    sizes = np.square(probes * light).mean(axis=(1, 2)) + 1e-30
    share = min(np.mean(blind[of_ramps] / sizes[of_ramps]), 0.9)
    coarse = float(picture.var() * 2 * share**2 / (1 - share))
    return _Blind(missed[0], missed[1] / sizes[1], missed[of_steps].mean(), blind[of_steps].mean(), coarse)


def _steps(picture: Singles) -> Images:
    """To the next pixel down and across."""
    padded = np.pad(picture, 1, "edge")
    return np.array([padded[2:, 1:-1] - picture, padded[1:-1, 2:] - picture])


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
