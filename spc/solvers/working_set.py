"""The lasso on a few chosen columns, through their Gram matrix."""

import math

import numpy as np

from spc._support.limits import check_size
from spc.solvers.descent import descend, enlist, insert, progress, summarise
from spc.solvers.forms import Dual
from spc.solvers.matrices import Implicit
from spc.solvers.pivoting import finish
from spc.solvers.problem import Problem
from spc.solvers.solution import Vector

_FEWEST_RECRUITS = 32
_SWEEPS = 80


class WorkingSet:
    """Call `widen`, then `solve` at any weights, then `commit`; only `commit` reads the whole matrix."""

    exhausted = False
    longest_stride = 1e-3
    roughness = haste = 0.0  # precision is cheap here

    def __init__(self, problem: Problem) -> None:
        assert not isinstance(problem.matrix, Implicit)
        self._matrix, self._b = problem.matrix, problem.b
        self.x = np.zeros(self._matrix.shape[1])
        self._residual, self._correlations = problem.b, problem.correlations
        self._start_misfit = math.sqrt(self._b.dot(self._b))
        self._places = np.empty(len(self.x), np.intp)
        self._members, self._values = self._places[:0], self.x[:0]
        self._columns = self._matrix.columns(self._members)
        self._gram = np.empty((0, 0))
        self.support, self._crawling = 0, False

    def widen(self, weight: float) -> int:
        """Take in the columns that most want to join at `weight`, in place of idle ones.

        Returns how many ought to join, whether or not there was room.
        """
        support, size, rows = self.support, len(self._members), len(self._b)
        room = max(rows - support, rows // 8)
        most = max(_FEWEST_RECRUITS, min(rows, len(self.x)) // 20, min(2 * support // 5, room))
        places, wanting = enlist(self._places, size, self.x, self._correlations, weight, most)
        if len(places):
            size = max(size, int(places[-1]) + 1)
            self._members = self._places[:size]
            self._reserve(size)
            self._columns[places] = fresh = self._matrix.columns(self._members.take(places))
            insert(self._gram, places, self._matrix.gram(fresh, self._columns[:size]))
        self._values = self.x.take(self._members)
        self._start_gradient = self._correlations.take(self._members)
        self._moved, self._gradient = np.zeros(size), self._start_gradient.copy()
        return wanting

    def _reserve(self, size: int) -> None:
        held = len(self._gram)
        if size <= held:
            return
        capacity = min(max(3 * size // 2, 4 * _FEWEST_RECRUITS), len(self.x))
        check_size(
            f"A solution with about {size:,} non-zeros",
            16 * capacity**2,
            "Ask for a sparser one, or pass A as a linear operator.",
        )
        gram = np.empty((capacity, capacity))
        columns = np.empty((capacity, *self._columns.shape[1:]), self._columns.dtype)
        gram[:held, :held], columns[:held] = self._gram, self._columns
        self._gram, self._columns = gram, columns

    def solve(self, weight: float, accuracy: float) -> tuple[float, float]:
        """Meet the optimality conditions to `accuracy * weight`; return |Ax - b| and |x|_1."""
        state = self._gram, self._values, self._moved, self._gradient, weight, accuracy * weight
        sweeps = 0 if self._crawling else max(_SWEEPS, len(self._values) // 4)
        if not descend(*state, sweeps):
            # Descent crawls on nearly dependent columns, and they only get more so along the path.
            self._crawling = True
            finish(*state)
        fall, size, self.support = progress(self._start_gradient, self._values, self._moved, self._gradient)
        return math.sqrt(max(self._start_misfit**2 - fall, 0)), size

    def commit(self) -> Dual:
        """Update x, and return its residual as a dual point."""
        self.x[self._members] = self._values
        self._residual = self._residual - self._combine(self._moved)
        self._correlations = self._matrix.rmatvec(self._residual)
        dual = Dual(*summarise(self._b, self._residual, self._correlations))
        self._start_misfit = dual.length
        return dual

    def misfit(self) -> float:
        residual = self._b - self._combine(self._values)
        return math.sqrt(residual.dot(residual))

    def _combine(self, weights: Vector) -> Vector:
        return self._matrix.combine(self._columns[: len(weights)], weights)
