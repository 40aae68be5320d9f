"""Accelerated proximal gradient, which needs nothing of A but its products."""

import math
from collections.abc import Callable

import numpy as np

from spc.solvers.forms import Dual
from spc.solvers.problem import Problem
from spc.solvers.solution import Vector

MAX_STEPS = 20_000


class ProximalGradient:
    """FISTA with restarts, and a step that adapts to the curvature met along the way.

    `gradient` is A.T @ (b - Ax). `widen`, `solve`, `commit` and `misfit` are as in `WorkingSet`.
    """

    longest_stride = 0.2  # from further away, a solve costs more than the rounds that it saves
    roughness = 0.14  # the accuracy of a round on the way, while the support is small
    haste = 0.01  # the accuracy at a guessed weight, as a share of the step to it

    def __init__(self, problem: Problem, steps: int) -> None:
        self._matrix, self._b = problem.matrix, problem.b
        self.x = np.zeros(self._matrix.shape[1])
        self._residual, self.gradient = problem.b, problem.correlations
        self._step, self.steps_left = 0.0, steps
        self._solved: list[tuple[float, tuple[Vector, ...]]] = []

    @property
    def exhausted(self) -> bool:
        return self.steps_left <= 0

    @property
    def support(self) -> int:
        return int(np.count_nonzero(self.x))

    def move_to(self, x: Vector) -> None:
        self.x, self._residual = x, self._b - self._matrix.matvec(x)
        self.gradient = self._matrix.rmatvec(self._residual)

    def minimise(self, prox: Callable[[Vector, float], Vector], done: Callable[[], bool]) -> None:
        """Lower |Ax - b|^2 / 2 plus the function whose proximal map is `prox(point, step)`."""
        last_x, last_gradient, momentum = self.x, self.gradient, 1.0
        last_move = np.zeros_like(self._residual)
        while not (self.exhausted or done()):
            self.steps_left -= 1
            self._step = self._step or self._first_step()
            following = (1 + math.sqrt(1 + 4 * momentum**2)) / 2
            push = (momentum - 1) / following
            ahead = self.x + push * (self.x - last_x)
            # The gradient is linear in x, so the one at `ahead` costs no product.
            x = prox(ahead + self._step * ((1 + push) * self.gradient - push * last_gradient), self._step)
            change, correction = x - self.x, x - ahead
            move = self._matrix.matvec(change)
            bend = move - push * last_move
            if self._step * (bend @ bend) > 1.01 * (correction @ correction):  # too long for the curvature
                self._step, momentum = self._step / 2, momentum if correction.any() else 1.0
                continue
            momentum = following if correction @ change > 0 else 1.0
            last_x, last_gradient, last_move = self.x, self.gradient, move
            self.x, self._residual = x, self._residual - move
            self.gradient = self._matrix.rmatvec(self._residual)
            self._step *= 1.1

    def _first_step(self) -> float:
        return float(np.linalg.norm(self.gradient) / np.linalg.norm(self._matrix.matvec(self.gradient))) ** 2

    def widen(self, weight: float) -> int:
        """Every column always takes part."""
        return 0

    def solve(self, weight: float, accuracy: float) -> tuple[float, float]:
        def shrink(point: Vector, step: float) -> Vector:
            return point - np.clip(point, -step * weight, step * weight)

        def done() -> bool:
            limit = accuracy * weight
            if max(self.gradient.max(), -self.gradient.min()) > weight + limit:
                return False
            return bool((self.gradient * np.sign(self.x) >= weight - limit).all(where=self.x != 0))

        self._extrapolate(weight)
        self.minimise(shrink, done)
        self._solved = [*self._solved[-1:], (weight, (self.x, self._residual, self.gradient))]
        return math.sqrt(self._residual @ self._residual), float(np.abs(self.x).sum())

    def _extrapolate(self, weight: float) -> None:
        """Start from the line through the last two solutions, which is the path itself between its kinks."""
        if len(self._solved) < 2:
            return
        (far_weight, far), (near_weight, near) = self._solved
        if abs(weight - near_weight) < abs(near_weight - far_weight):
            share = (weight - near_weight) / (near_weight - far_weight)
            self.x, self._residual, self.gradient = (
                a + share * (a - b) for a, b in zip(near, far, strict=True)
            )

    def commit(self) -> Dual:
        peak = float(np.abs(self.gradient).max())
        return Dual(float(self._b @ self._residual), math.sqrt(self._residual @ self._residual), peak)

    def misfit(self) -> float:
        return float(np.linalg.norm(self._b - self._matrix.matvec(self.x)))
