"""The Dantzig selector, which is off the lasso path, as a linear program for HiGHS."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.optimize import linprog

from spc._support.interrupts import interruptibly
from spc._support.limits import check_size
from spc.solvers.forms import EXACT_FIT, relative_gap
from spc.solvers.matrices import expand
from spc.solvers.problem import non_negative, pose, tolerance
from spc.solvers.solution import Solution

_BYTES_PER_ENTRY = 400
_HIGHS_OPTIONS = {
    "presolve": False,
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-9,
}


def dantzig(A: Any, b: ArrayLike, lam: float, tol: float = 1e-6) -> Solution:
    """Minimise |x|_1 subject to max |A.T @ (b - Ax)| <= lam, met to within tol * max |A.T @ b| / 100.

    Meant for small problems: the simplex method holds every entry of A several times over.
    """
    lam, tol, problem = non_negative("lam", lam), tolerance(tol), pose(A, b)
    m, n = problem.matrix.shape
    if lam >= problem.peak:
        return Solution(np.zeros(n), 0.0, True)
    check_size(f"A linear program for a {m:,} x {n:,} matrix", _BYTES_PER_ENTRY * m * n, "Use lasso instead.")
    array = expand(problem.matrix)
    # HiGHS's tolerances are absolute, so columns and correlations are scaled to 1 at most.
    gain = np.linalg.norm(array, axis=0).max()
    unit, reach, limit = sparse.csc_array(array / gain), problem.peak / gain, lam / problem.peak
    # The unknowns are x's positive and negative parts, the residual, and its correlations.
    program = partial(
        linprog,
        np.repeat([1.0, 0.0], [2 * n, m + n]),
        A_eq=sparse.block_array(
            [[unit, -unit, sparse.eye_array(m), None], [None, None, unit.T, -sparse.eye_array(n)]]
        ),
        b_eq=np.concatenate([problem.b / reach, np.zeros(n)]),
        bounds=np.repeat([(0, math.inf), (-math.inf, math.inf), (-limit, limit)], [2 * n, m, n], axis=0),
        options=_HIGHS_OPTIONS,
    )
    result = interruptibly(program)
    if not result.success:
        return Solution(np.zeros(n), math.inf, False)
    x = (result.x[:n] - result.x[n : 2 * n]) * (reach / gain)
    dual = -result.eqlin.marginals[m:]
    steepest = np.abs(array @ dual @ array).max()
    bound = steepest and (problem.correlations @ dual - lam * np.abs(dual).sum()) / steepest
    excess = np.abs((problem.b - array @ x) @ array).max() - lam
    gap = (
        float(relative_gap(np.abs(x).sum(), bound)) if excess <= EXACT_FIT * tol * problem.peak else math.inf
    )
    return Solution(x, gap, gap <= tol)
