"""Over-relaxed primal-dual iterations (Chambolle and Pock; Condat) on a misfit plus a weighted prior."""

from copy import copy
from typing import Self

import numpy as np

from spc._support.compiling import njit
from spc.decoders.imaging.prior import Images, Prior, Singles
from spc.decoders.imaging.problem import Problem

_RELAXATION = np.float32(1.8)
_ROUNDING = 3e-6
_STEADY = 0.06
_LOWEST_RATE = 0.04


class Solver:
    """Minimises `misfit(x) + weight * prior(x)` for every channel. Each run starts where the last ended.

    The primal step is set so that the prior shrinks by a fixed threshold, whatever the weight. The number
    of iterations then hardly depends on the weight, down to an exact fit of the data.
    """

    def __init__(
        self, problem: Problem, prior: Prior, nonnegative: bool, start: Images | None = None
    ) -> None:
        self.problem, self.prior, self.nonnegative = problem, prior, nonnegative
        self.images = problem.uniform_pictures() if start is None else start
        self.iterations = 0
        self._gain = problem.gain
        self._relaxed = self.images.copy()
        self._residuals = problem.forward(self.images) - problem.data
        self._ahead = self._residuals.copy()
        self._duals = np.zeros_like(self._residuals)  # the dual variable over the weight
        self._memory = np.zeros((len(self.images), prior.memory_size(problem.shape)), np.float32)

    def branch(self, problem: Problem, nonnegative: bool) -> Self:
        """A copy that goes on from here with other readings or another constraint."""
        other, channels = copy(self), len(problem.level)
        other.problem, other.nonnegative = problem, nonnegative
        other._relaxed, other._memory = self._relaxed[:channels].copy(), self._memory[:channels].copy()
        other.images, other._duals = self.images[:channels], self._duals[:channels].copy()
        other._residuals, other._ahead = self._residuals.copy(), self._ahead.copy()
        if problem is not self.problem:
            other._residuals = problem.forward(other._relaxed) - problem.data
            other._ahead = other._residuals.copy()
        return other

    def run(self, weights: Singles, tolerance: Singles, most: int) -> bool:
        """Iterate until the rms change of the pictures is within `tolerance`; False if `most` are too few."""
        usual = self.prior.threshold / min(max(self.problem.rate, _LOWEST_RATE), 1) ** 0.5
        thresholds = np.maximum(usual, 2 * weights / self._gain, dtype=np.float32)
        finest = _ROUNDING * (10 + np.abs(self.problem.level))
        strictness = np.maximum(tolerance, finest) ** -2
        rounding = 10 * self.problem.points * float(finest @ finest)
        for iteration in range(most):
            # A picture also stands still while the duals are building up to the point of moving it.
            steady = self._update_duals(weights, thresholds, rounding)
            moved = self._update_images(thresholds, rounding)
            if iteration and steady and moved @ strictness < self.images.size:
                return True
        return False

    def _update_duals(self, weights: Singles, thresholds: Singles, rounding: float) -> bool:
        """Take the dual step, and say whether it was a small one."""
        relaxation = _RELAXATION if self.iterations else np.float32(1)
        change, size = _dual_step(self._duals, self._ahead, weights, thresholds * self._gain, relaxation)
        return change <= _STEADY**2 * size + rounding

    def _update_images(self, thresholds: Singles, rounding: float) -> Singles:
        """Take the primal step, and return its squared length in each channel."""
        target = self.problem.adjoint(-thresholds[:, None] * self._duals)
        target += self._relaxed
        previous, self.images = (
            self.images,
            self.prior.shrink(target, thresholds, self.nonnegative, self._memory),
        )
        rows, moved = (len(thresholds), -1), np.empty_like(thresholds)
        stride = _relax(self._relaxed.reshape(rows), previous.reshape(rows), self.images.reshape(rows), moved)
        shift = _follow(self._residuals, self._ahead, self.problem.forward(self.images) - self.problem.data)
        self.iterations += 1
        # The gain is an estimate, and too low a one would let the strongest direction grow for ever.
        felt = shift / (stride + rounding)
        if felt > 1.0001 * self._gain:
            self._gain = 1.2 * felt
        return moved


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _dual_step(
    duals: Singles, ahead: Singles, weights: Singles, inertias: Singles, relaxation: np.float32
) -> tuple[float, float]:
    """Step `duals` towards `ahead` over the weight. Return the squared lengths of the step and of `duals`."""
    change = size = 0.0
    for channel in range(len(duals)):
        weight, rate = weights[channel], np.float32(1) / (inertias[channel] + weights[channel])
        for i in range(duals.shape[1]):
            step = rate * (ahead[channel, i] - weight * duals[channel, i])
            duals[channel, i] += relaxation * step
            change += step * step
            size += duals[channel, i] * duals[channel, i]
    return change, size


@njit(cache=True, nogil=True, fastmath=True)
def _follow(residuals: Singles, ahead: Singles, latest: Singles) -> float:
    """Move `residuals` past `latest`, and `ahead` twice as far as it. Return their squared distance."""
    distance = 0.0
    for channel in range(len(residuals)):
        for i in range(residuals.shape[1]):
            shift = latest[channel, i] - residuals[channel, i]
            ahead[channel, i] = latest[channel, i] + shift
            residuals[channel, i] += _RELAXATION * shift
            distance += shift * shift
    return distance


@njit(cache=True, nogil=True, fastmath=True)
def _relax(relaxed: Singles, previous: Singles, images: Singles, moved: Singles) -> float:
    """Move `relaxed` past `images`. Return their squared distance; `moved` is each one's from `previous`."""
    stride = 0.0
    for channel in range(len(images)):
        from_relaxed = from_previous = np.float32(0)
        for i in range(images.shape[1]):
            step, change = images[channel, i] - relaxed[channel, i], images[channel, i] - previous[channel, i]
            relaxed[channel, i] += _RELAXATION * step
            from_relaxed += step * step
            from_previous += change * change
        stride += float(from_relaxed)
        moved[channel] = from_previous
    return stride
