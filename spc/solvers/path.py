"""The core of every l1 solver: walk down the lasso path until the form's duality gap closes."""

import math
from dataclasses import replace

from spc.solvers.forms import Dual, Form, Point
from spc.solvers.matrices import Implicit, can_expand, expand, from_array
from spc.solvers.problem import Problem
from spc.solvers.proximal import MAX_STEPS, ProximalGradient
from spc.solvers.solution import Solution
from spc.solvers.working_set import WorkingSet

Engine = WorkingSet | ProximalGradient

_MAX_ROUNDS = 500
_MAX_STALLS = 6
_SEARCH_STEPS = 20
_FEW_COLUMNS = 12
_LOWEST_WEIGHT = 1e-22
# Accuracies are errors in the lasso's optimality conditions, as a share of its weight.
_ROUGH = 0.02
_FINEST = 1e-13


def follow(problem: Problem, form: Form, tol: float) -> Solution:
    matrix = problem.matrix
    if isinstance(matrix, Implicit):
        if not can_expand(matrix):
            return _walk(ProximalGradient(problem, MAX_STEPS), problem, form, tol)
        # Products alone get about as long as the exact method would take just to collect the entries.
        solution = _walk(ProximalGradient(problem, max(min(matrix.shape), 500)), problem, form, tol)
        if solution.converged:
            return solution
        problem = replace(problem, matrix=from_array(expand(matrix)))
    return _walk(WorkingSet(problem), problem, form, tol)


def _walk(engine: Engine, problem: Problem, form: Form, tol: float) -> Solution:
    """Lower the weight in rounds, so that the support never grows far past its final size."""
    point = Point(problem.peak, math.sqrt(problem.b.dot(problem.b)), 0.0)
    dual = Dual(point.misfit**2, point.misfit, problem.peak)
    # Too flat a first guess at the slope only sends the first round as far down as it may go.
    slope = 1e-9 * (point.misfit / (problem.peak or 1)) ** 2
    stride, fine, stalls = _stride(0), tol / 4, 0
    for _ in range(_MAX_ROUNDS):
        if form.gap(point, dual) <= 0.9 * tol or not dual.peak or stalls > _MAX_STALLS or engine.exhausted:
            break
        floor = max(
            min(point.weight, max(stride, engine.longest_stride) * dual.peak), _LOWEST_WEIGHT * problem.peak
        )
        weight = min(max(form.weight(point, slope), floor), 2 * point.weight, problem.peak)
        wanting = engine.widen(weight)
        accuracy = max(fine * form.sharpness(point), _FINEST)
        # Precision is wasted on a round that cannot be the last.
        if weight == floor < point.weight:
            accuracy = max(engine.roughness * (1 - 2 * engine.support / len(problem.b)), _ROUGH)
        elif wanting > _FEW_COLUMNS:
            accuracy = max(accuracy, min((dual.peak / weight - 1) / 30, _ROUGH))

        before = point
        point, slope = _search(engine, form, before, weight, floor, accuracy, slope)
        dual = engine.commit()
        point = Point(point.weight, dual.length, point.size)

        calm = dual.peak < 1.15 * point.weight
        stride = stride / 5 if calm else _stride(engine.support / len(problem.b))
        stuck = not wanting or abs(point.size - before.size) <= _FINEST * point.size
        if stuck and point.weight > 0.9 * before.weight:
            fine, stalls = fine / 10, stalls + 1
    # The engine's residual is a sum of updates, which keeps the dual precise. The objective needs a true one.
    gap = form.gap(Point(point.weight, engine.misfit(), point.size), dual)
    return Solution(engine.x, gap, gap <= tol)


def _stride(fill: float) -> float:
    """The lowest share of the weight that a round may go to.

    `fill` is non-zeros over rows. With it near 1, the path twists sharply.
    """
    return max(0.05, 0.7 * min(fill, 1) ** 2)


def _search(
    engine: Engine, form: Form, start: Point, weight: float, floor: float, accuracy: float, slope: float
) -> tuple[Point, float]:
    """Secant steps towards the weight that `form` wants, among the engine's present columns."""
    low, high = 0.0, math.inf
    last = None if start.size else start  # only the top of the path is the same for any columns
    distance = abs(start.weight - weight) / weight
    for _ in range(_SEARCH_STEPS):
        # A weight that is itself a guess needs no better solution than the guess.
        asked = max(accuracy, engine.haste * min(distance, 1))
        point = Point(weight, *engine.solve(weight, asked))
        if last and (point.size - last.size) * (last.weight - weight) > 0:
            slope = (point.size - last.size) / (last.weight - weight)
        elif last and point.size == last.size:
            slope /= 4
        last = point
        wanted = min(max(form.weight(point, slope), floor), 4 * weight)
        distance = abs(wanted - weight) / weight
        if (distance <= 2 * accuracy and asked == accuracy) or engine.exhausted:
            break
        if asked == accuracy:
            low, high = (weight, high) if wanted > weight else (low, weight)
        weight = wanted if low < wanted < high else math.sqrt(low * high)
    return point, slope
