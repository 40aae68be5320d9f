"""Least squares with a ridge or in a box."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.linalg import norm
from numpy.typing import ArrayLike

from spc._support.interrupts import interruptibly
from spc.errors import InputError
from spc.solvers.matrices import Implicit, Matrix, can_expand, expand
from spc.solvers.problem import Problem, non_negative, pose, real_array, tolerance
from spc.solvers.proximal import MAX_STEPS, ProximalGradient
from spc.solvers.solution import Solution, Vector

_LARGEST_GRAM = 2048
_LARGEST_BVLS = 1 << 20


def ridge(A: Any, b: ArrayLike, lam: float, tol: float = 1e-8) -> Solution:
    """Minimise |Ax - b|^2 + lam |x|^2; with lam = 0, the shortest x among the best fits.

    `tol` bounds the length of the gradient, as a share of its length at x = 0.
    """
    lam, tol = non_negative("lam", lam), tolerance(tol)
    return solve_ridge(pose(A, b), lam, tol)


def solve_ridge(problem: Problem, lam: float, tol: float) -> Solution:
    matrix, b = problem.matrix, problem.b
    if not problem.peak:
        return Solution(np.zeros(matrix.shape[1]), 0.0, True)
    x = _by_gram(problem, lam)
    if x is None:
        x = _by_iteration(matrix, b, lam)
    gap = float(norm(matrix.rmatvec(b - matrix.matvec(x)) - lam * x) / norm(problem.correlations))
    return Solution(x, gap, gap <= tol)


def _by_gram(problem: Problem, lam: float) -> Vector | None:
    """The normal equations, if they are small and the ridge keeps them well conditioned."""
    from scipy.linalg import cho_factor, cho_solve

    matrix = problem.matrix
    if not lam or isinstance(matrix, Implicit) or min(matrix.shape) > _LARGEST_GRAM:
        return None
    gram = matrix.smaller_gram()
    if lam < 1e-8 * gram.trace():
        return None
    np.fill_diagonal(gram, gram.diagonal() + lam)
    factor = cho_factor(gram.T, overwrite_a=True, check_finite=False)
    if matrix.shape[0] < matrix.shape[1]:
        return matrix.rmatvec(cho_solve(factor, problem.b, check_finite=False))
    return cho_solve(factor, problem.correlations, check_finite=False)


def _by_iteration(matrix: Matrix, b: Vector, lam: float) -> Vector:
    """LSQR to the limit of rounding, or the singular value decomposition where LSQR crawls."""
    from scipy.sparse.linalg import LinearOperator, lsqr

    # LSQR's stopping rules hold absolute constants, so it is given data of unit size.
    reach = float(norm(b))
    gain = float(norm(matrix.rmatvec(b))) / reach
    unit = LinearOperator(
        matrix.shape, lambda x: matrix.matvec(x) / gain, lambda y: matrix.rmatvec(y) / gain, dtype=float
    )
    limit = max(min(matrix.shape) // 2, 50) if can_expand(matrix) else MAX_STEPS
    x, _, steps, *_ = lsqr(unit, b / reach, math.sqrt(lam) / gain, 1e-14, 1e-14, conlim=0, iter_lim=limit)
    if steps < limit or not can_expand(matrix):
        return x * (reach / gain)
    left, values, right = interruptibly(partial(np.linalg.svd, expand(matrix), full_matrices=False))
    rank = np.count_nonzero(values > values[0] * max(matrix.shape) * np.finfo(float).eps)
    return (b @ left[:, :rank] / (values[:rank] + lam / values[:rank])) @ right[:rank]


def box(
    A: Any, b: ArrayLike, lower: ArrayLike = -math.inf, upper: ArrayLike = math.inf, tol: float = 1e-8
) -> Solution:
    """Minimise |Ax - b|^2 subject to lower <= x <= upper; each bound is one number or one per unknown.

    `tol` bounds the largest gradient that no bound holds back, as a share of the largest at the start.
    """
    tol, problem = tolerance(tol), pose(A, b)
    matrix = problem.matrix
    low, high = _bounds(lower, upper, matrix.shape[1])
    engine = ProximalGradient(problem, MAX_STEPS)
    engine.move_to(np.clip(0.0, low, high))
    scale = max(problem.peak, float(np.abs(engine.gradient).max())) or 1.0

    def gap() -> float:
        rising = engine.gradient.max(where=engine.x < high, initial=0)
        return float(max(rising, -engine.gradient.min(where=engine.x > low, initial=0))) / scale

    small = math.prod(matrix.shape) <= _LARGEST_BVLS
    if small:
        engine.steps_left = max(4 * min(matrix.shape), 1000)
    engine.minimise(lambda point, _: np.clip(point, low, high), lambda: gap() <= 0.9 * tol)
    engine.move_to(engine.x)
    if small and gap() > tol:
        engine.move_to(_by_active_set(expand(matrix), problem.b, low, high))
    return Solution(engine.x, gap(), gap() <= tol)


def _by_active_set(array: Vector, b: Vector, low: Vector, high: Vector) -> Vector:
    """SciPy's BVLS, which takes no fixed unknowns and whose tolerance is absolute."""
    from scipy.optimize import lsq_linear

    x, lengths = np.clip(0.0, low, high), norm(array, axis=0)
    free, residual = (low < high) & (lengths > 0), b - array @ x
    reach = norm(residual)
    units = reach / lengths[free]
    bounds = (low - x)[free] / units, (high - x)[free] / units
    fit = lsq_linear(
        array[:, free] / lengths[free], residual / reach, bounds, "bvls", 1e-14, max_iter=10 * len(x)
    )
    x[free] = np.choose(fit.active_mask.astype(int) + 1, [low[free], x[free] + fit.x * units, high[free]])
    return np.clip(x, low, high)


def _bounds(lower: ArrayLike, upper: ArrayLike, count: int) -> tuple[Vector, Vector]:
    low, high = (real_array(*named).astype(np.float64) for named in (("lower", lower), ("upper", upper)))
    for name, bound in ("lower", low), ("upper", high):
        if bound.shape not in ((), (count,)):
            raise InputError(f"{name} must be one number or {count}, but is shaped {bound.shape}.")
        if np.isnan(bound).any():
            raise InputError(f"{name} holds NaN. Use infinity for no bound.")
    low, high = np.broadcast_to(low, count), np.broadcast_to(high, count)
    for j in np.flatnonzero((low > high) | (low == math.inf) | (high == -math.inf))[:1]:
        raise InputError(f"No x[{j}] lies between its bounds, {low[j]} and {high[j]}.")
    return low, high
