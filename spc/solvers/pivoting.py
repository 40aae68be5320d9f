"""A compiled active-set method, which finishes the lasso however dependent its columns are.

It alternates Newton steps on the support with the admission of one column, and updates a Cholesky factor as
columns come and go. A jitter on the factor's diagonal takes care of exact dependence: the Newton step then
runs along the null direction until some coefficient reaches zero.
"""

import math
from contextlib import suppress

import numpy as np

from spc._support.compiling import njit
from spc.solvers.descent import WORK_AT_ONCE
from spc.solvers.matrices import Indices
from spc.solvers.solution import Vector

_compiled = njit(cache=True, nogil=True, fastmath=True)

_JITTER = 1e-14


def finish(gram: Vector, x: Vector, moved: Vector, gradient: Vector, weight: float, slack: float) -> None:
    """Take the arguments of `descend`, and bring every violation within `slack`."""
    support = np.flatnonzero(x)
    block = gram[np.ix_(support, support)]
    diagonal, upper = block.diagonal().copy(), np.empty((len(x), len(x)))
    for jitter in _JITTER * 10.0 ** np.arange(15):
        np.fill_diagonal(block, diagonal * (1 + jitter))
        with suppress(np.linalg.LinAlgError):
            upper[: len(support), : len(support)] = np.linalg.cholesky(block.T).T
            break
    n, k = len(x), len(support)
    order, signs, change, half_step = np.empty(n, np.intp), np.sign(x), np.zeros(n), np.empty(n)
    order[:k], half_step[:k] = support, gradient[support] - weight * signs[support]
    _solve_lower(upper, half_step, k)
    most, at_once = 4 * n, max(WORK_AT_ONCE // n**2, 1)  # rounding could otherwise make it cycle
    for done in range(0, most, at_once):
        rounds = min(at_once, most - done)
        if (
            k := _pivot(gram, x, gradient, weight, slack, upper, order, signs, change, half_step, k, rounds)
        ) < 0:
            break
    _follow(gram, gradient, change)
    moved += change


@_compiled
def _pivot(
    gram: Vector,
    x: Vector,
    gradient: Vector,
    weight: float,
    slack: float,
    upper: Vector,
    order: Indices,
    signs: Vector,
    moved: Vector,
    half_step: Vector,
    k: int,
    rounds: int,
) -> int:
    """Returns k; -1 when done. `upper[:k, :k]` factors the columns `order[:k]`; upper @ step = half_step."""
    n = len(x)
    step = np.empty(n)
    for _ in range(rounds):
        _solve_upper(upper, half_step, step, k)
        length, blocker = 1.0, -1
        for i in range(k):
            j = order[i]
            if (x[j] + length * step[i]) * signs[j] < 0:
                length, blocker = max(-x[j] / step[i], 0.0), i
        for i in range(k):
            change = -x[order[i]] if i == blocker else length * step[i]
            x[order[i]] += change
            moved[order[i]] += change
            half_step[i] *= 1 - length
        if blocker >= 0:
            signs[order[blocker]] = 0
            _remove(upper, half_step, order, blocker, k)
            k -= 1
            continue
        best, pull = -1, weight + slack
        for j in range(n):
            if signs[j] == 0:
                current = gradient[j] - _dot(gram[j], moved, 0, n)
                if abs(current) > abs(pull):
                    best, pull = j, current
        if best < 0:
            return -1
        order[k], signs[best] = best, math.copysign(1.0, pull)
        _append(upper, gram[best], order, k)
        half_step[k] = (pull - weight * signs[best]) / upper[k, k]
        k += 1
    return k


@_compiled
def _follow(gram: Vector, gradient: Vector, moved: Vector) -> None:
    for j in range(len(moved)):
        gradient[j] -= _dot(gram[j], moved, 0, len(moved))


@_compiled
def _append(upper: Vector, products: Vector, order: Indices, k: int) -> None:
    """Extend the factor by column `order[k]`, given its row of the Gram matrix."""
    column = np.empty(k)
    for i in range(k):
        column[i] = products[order[i]]
    _solve_lower(upper, column, k)
    for i in range(k):
        upper[i, k] = column[i]
    square = products[order[k]]
    upper[k, k] = math.sqrt(max(square - _dot(column, column, 0, k), 0.0) + _JITTER * square)


@_compiled
def _dot(left: Vector, right: Vector, start: int, stop: int) -> float:
    total = 0.0
    # Unsigned indices spare Numba its check for negative ones, so that the loops vectorise.
    for i in range(np.uint64(start), np.uint64(stop)):
        total += left[i] * right[i]
    return total


@_compiled
def _solve_lower(upper: Vector, values: Vector, k: int) -> None:
    """Replace `values` by the solution of upper.T @ z = values."""
    for i in range(k):
        value = values[i] = values[i] / upper[i, i]
        for j in range(np.uint64(i + 1), np.uint64(k)):
            values[j] -= value * upper[i, j]


@_compiled
def _solve_upper(upper: Vector, values: Vector, out: Vector, k: int) -> None:
    for i in range(k - 1, -1, -1):
        out[i] = (values[i] - _dot(upper[i], out, i + 1, k)) / upper[i, i]


@_compiled
def _remove(upper: Vector, half_step: Vector, order: Indices, gone: int, k: int) -> None:
    """Drop one column, then rotate pairs of rows until the factor is triangular again."""
    for i in range(gone + 1):
        for j in range(np.uint64(gone), np.uint64(k - 1)):
            upper[i, j] = upper[i, j + np.uint64(1)]
    for i in range(gone, k - 1):
        order[i] = order[i + 1]
        top, bottom = upper[i], upper[i + 1]
        radius = math.hypot(top[i], bottom[i + 1])
        cos, sin = top[i] / radius, bottom[i + 1] / radius
        for j in range(np.uint64(i), np.uint64(k - 1)):
            above, below = top[j], bottom[j + np.uint64(1)]
            top[j], bottom[j] = cos * above + sin * below, cos * below - sin * above
        above, below = half_step[i], half_step[i + 1]
        half_step[i], half_step[i + 1] = cos * above + sin * below, cos * below - sin * above
