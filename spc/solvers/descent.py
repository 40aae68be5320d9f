"""Compiled coordinate descent on a Gram matrix, and the choice of its columns.

Here `gradient` is A.T @ (b - Ax), and `gram` may be larger than x needs. `moved` sums the steps
apart from x, where the smallest would be rounded away; small weights are certified only with them.
"""

import math

import numpy as np

from spc._support.compiling import njit
from spc.solvers.matrices import Indices
from spc.solvers.solution import Vector

WORK_AT_ONCE = 1 << 28
"""Multiplications in one call of a kernel, a fraction of a second: Ctrl-C is heard only between calls."""

_WORTH_A_STEP = 0.5
_NEARLY = 0.95


@njit(inline="always")
def _violation(value: float, gradient: float, weight: float) -> float:
    """How far one coordinate is from the lasso's optimality condition."""
    return abs(gradient) - weight if value == 0 else abs(gradient - math.copysign(weight, value))


def descend(
    gram: Vector, x: Vector, moved: Vector, gradient: Vector, weight: float, slack: float, sweeps: int
) -> bool:
    """Update x, `moved` and `gradient` in place, with as many steps as `sweeps` full sweeps would take.

    Returns whether every violation is within `slack`.
    """
    steps, limit = 0, sweeps * len(x)
    while True:
        pause = min(steps + WORK_AT_ONCE // (len(x) + 1), limit)
        steps = _descend(gram, x, moved, gradient, weight, slack, steps, pause)
        if not 0 <= steps < limit:
            return steps < 0


@njit(cache=True, nogil=True, fastmath=True)
def _descend(
    gram: Vector,
    x: Vector,
    moved: Vector,
    gradient: Vector,
    weight: float,
    slack: float,
    steps: int,
    pause: int,
) -> int:
    """Count `steps` on to about `pause`, and return the count; or -1, once there is nothing left to do."""
    n = len(x)
    while True:
        worst = 0.0
        for j in range(n):
            worst = max(worst, _violation(x[j], gradient[j], weight))
        if worst <= slack or steps >= pause:
            return -1 if worst <= slack else steps
        steps += 8  # what the looking costs
        # Slow progress means poor conditioning, for which longer steps are best.
        relaxation = 1.25 if steps < 5 * n else 1.7
        for j in range(n):
            # A look costs 1 and a step costs n, so only the worst coordinates get a step.
            if _violation(x[j], gradient[j], weight) > _WORTH_A_STEP * worst:
                reach = relaxation / gram[j, j]
                free = x[j] + reach * gradient[j]
                stays = abs(free) > reach * weight
                step = reach * (gradient[j] - math.copysign(weight, free)) if stays else -x[j]
                x[j] += step
                moved[j] += step
                for i in range(n):
                    gradient[i] -= step * gram[j, i]
                steps += 1


@njit(cache=True, nogil=True, fastmath=True)
def enlist(
    members: Indices, size: int, x: Vector, correlations: Vector, weight: float, most: int
) -> tuple[Indices, int]:
    """Add up to `most` outsiders to `members[:size]`: those nearest to entering the support at `weight`.

    They replace idle members where they can. Returns the places that changed, in order, and how many
    outsiders violate optimality.
    """
    bar = _NEARLY * weight
    scores, wanting, top = np.empty(len(x)), 0, bar
    for j in range(len(x)):
        scores[j] = abs(correlations[j])
    for place in range(size):
        scores[members[place]] = 0
    for j in range(len(x)):
        wanting += scores[j] > weight
        top = max(top, scores[j])
    # Bisect for the bar that about `most` outsiders clear. Ties may leave more, which are as good as any.
    for _ in range(50):
        middle, above_bar, above_middle = (bar + top) / 2, 0, 0
        for j in range(len(x)):
            above_bar += scores[j] > bar
            above_middle += scores[j] > middle
        if above_bar <= most:
            break
        bar, top = (middle, top) if 16 * above_middle > 15 * most else (bar, middle)
    places, count, place = np.empty(most, np.intp), 0, 0
    for j in range(len(x)):
        if scores[j] > bar and count < most:
            while place < size and (x[members[place]] != 0 or abs(correlations[members[place]]) >= bar):
                place += 1
            members[place], places[count] = j, place
            count, place = count + 1, place + 1
    return places[:count], wanting


@njit(cache=True, nogil=True)
def insert(gram: Vector, places: Indices, rows: Vector) -> None:
    """Overwrite some rows of a symmetric matrix, and the matching columns."""
    for i in range(len(places)):
        for j in range(rows.shape[1]):
            gram[np.uint64(places[i]), j] = rows[i, j]
    for j in range(rows.shape[1]):
        for i in range(len(places)):
            gram[j, np.uint64(places[i])] = rows[i, j]


@njit(cache=True, nogil=True, fastmath=True)
def progress(start_gradient: Vector, x: Vector, moved: Vector, gradient: Vector) -> tuple[float, float, int]:
    """How far |Ax - b|^2 has fallen through `moved`, |x|_1, and the number of non-zeros."""
    fall, size, support = 0.0, 0.0, 0
    for j in range(len(x)):
        fall += moved[j] * (gradient[j] + start_gradient[j])
        size += abs(x[j])
        support += x[j] != 0
    return fall, size, support


@njit(cache=True, nogil=True, fastmath=True)
def summarise(b: Vector, residual: Vector, correlations: Vector) -> tuple[float, float, float]:
    """The fields of `forms.Dual`, in one call, because small problems spend their time between calls."""
    overlap, square, peak = 0.0, 0.0, 0.0
    for i in range(len(b)):
        overlap += b[i] * residual[i]
        square += residual[i] ** 2
    for j in range(len(correlations)):
        peak = max(peak, abs(correlations[j]))
    return overlap, math.sqrt(square), peak
