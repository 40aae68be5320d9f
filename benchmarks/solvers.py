"""The l1 solvers against celer, skglm, PyLops and spgl1.

Both sides start from the same float64 arrays, in the column order that suits the peers, and stop by their
own rules. Each peer runs at the loosest tolerance whose answer passes the same check as ours.
"""

import logging
import warnings
from functools import partial

import numpy as np
import pylops
import spgl1
from celer import celer_path
from numpy.linalg import norm
from scipy.fft import dct, idct
from skglm.datafits import Quadratic
from skglm.penalties import L1
from skglm.solvers import AndersonCD

from benchmarks.harness import best_time, figure
from spc import solvers

LASSO_GAP = 1e-6
OBJECTIVE = 1e-4
NOISE = 0.01
LECTURE = ("Gaussian", 200, 1000, 30)
SMALL = ("±1", 1200, 4096, 120)
LARGE = ("±1", 4096, 16384, 400)
CROWDED = ("Gaussian", 200, 1000, 150)
TALL = ("Gaussian", 3000, 400, 300)
COSINES = ("DCT", 4096, 16384, 400)
CROWDED_COSINES = ("DCT", 4096, 16384, 1000)


def cosines(rows, columns, rng):
    """Random rows of the orthonormal DCT, known only by their products."""
    chosen = np.sort(rng.choice(columns, rows, replace=False))

    def adjoint(values):
        spectrum = np.zeros(columns)
        spectrum[chosen] = values
        return idct(spectrum, norm="ortho")

    return pylops.FunctionOperator(lambda x: dct(x, norm="ortho")[chosen], adjoint, rows, columns)


def problem(kind, rows, columns, nonzeros, seed=7):
    """A, a sparse x, and Ax with noise of NOISE times its size."""
    rng = np.random.default_rng(seed)
    if kind == "DCT":
        A = cosines(rows, columns, rng)
    elif kind == "Gaussian":
        A = rng.normal(size=(columns, rows)).T
    else:
        A = (2.0 * rng.integers(2, size=(columns, rows), dtype="i1") - 1).T
    x = np.zeros(columns)
    x[rng.choice(columns, nonzeros, replace=False)] = rng.normal(size=nonzeros)
    return A, x, A @ x + NOISE * norm(A @ x) / np.sqrt(rows) * rng.normal(size=rows)


def named(size):
    return "{} {}x{} with {} non-zeros".format(*size)


def lasso_gap(A, b, lam, x):
    residual = b - A @ x
    dual = residual * min(1, lam / np.abs(A.T @ residual).max())
    return 1 - (b @ dual - dual @ dual / 2) / (residual @ residual / 2 + lam * norm(x, 1))


def celer(A, b, lam, tol):
    # celer's tolerance is a share of |b|^2, and its weight is per row.
    return celer_path(A, b, "lasso", alphas=[lam / len(b)], tol=tol, p0=100, prune=1, max_iter=100)[1][:, 0]


def skglm(A, b, lam, tol):
    solver = AndersonCD(tol=100 * tol * lam / len(b), p0=100, fit_intercept=False)
    return solver.solve(A, b, Quadratic(), L1(lam / len(b)))[0]


def fista(A, b, lam, tol):
    # Its threshold is half of `eps`. The step is given, which spares it the search for the operator's norm.
    return pylops.optimization.sparsity.fista(A, b, niter=20_000, eps=2 * lam, alpha=1, tol=10 * tol)[0]


def tuned(peer, accurate, loosest):
    """`peer` at the first tolerance down from `loosest` that is accurate enough, or else at the last."""
    for tol in loosest * 10 ** -np.arange(0, 7, 0.5):
        if accurate(peer(tol)):
            break
    return partial(peer, tol)


def race(work, ours, peers, accurate, loosest, repeats):
    seconds, solution = best_time(ours, 3 * repeats)
    assert solution.converged and accurate(solution.x), work
    times = {name: best_time(tuned(peer, accurate, loosest), repeats)[0] for name, peer in peers.items()}
    name = min(times, key=times.get)
    detail = f"{1e3 * seconds:.3g} ms against {name}'s {1e3 * times[name]:.4g} ms"
    return figure(work, times[name] / seconds, "x", detail)


def lasso_rows(size, repeats, shares=(0.1, 0.01)):
    A, _, b = problem(*size)
    peers = (celer, skglm) if isinstance(A, np.ndarray) else (fista,)
    for share in shares:
        lam = share * np.abs(A.T @ b).max()
        yield race(
            f"Lasso, {named(size)}, weight {share} of the largest",
            partial(solvers.lasso, A, b, lam, LASSO_GAP),
            {peer.__name__: partial(peer, A, b, lam) for peer in peers},
            lambda x, lam=lam: lasso_gap(A, b, lam, x) <= LASSO_GAP,
            LASSO_GAP,
            repeats,
        )


def constrained_rows(size, repeats):
    A, truth, b = problem(*size)
    exact = A @ truth
    # A lasso solution is also the optimum of the two constrained forms, at its own misfit and l1 norm.
    lam = 2 * np.std(A.T @ (b - exact))
    optimum = (skglm if isinstance(A, np.ndarray) else fista)(A, b, lam, 1e-11)
    eps, radius = norm(b - A @ optimum), norm(optimum, 1)

    def matches_optimum(x):
        return max(norm(b - A @ x) / eps, norm(x, 1) / radius) <= 1 + OBJECTIVE

    def matches_truth(x):
        return max(norm(exact - A @ x) / norm(exact), abs(norm(x, 1) / norm(truth, 1) - 1)) <= OBJECTIVE

    def peer(b, tol, **constraint):
        return spgl1.spgl1(A, b, opt_tol=tol, bp_tol=tol / 100, **constraint)[0]

    for name, ours, theirs, accurate in (
        ("Basis pursuit", partial(solvers.basis_pursuit, A, exact), partial(peer, exact), matches_truth),
        ("BPDN", partial(solvers.bpdn, A, b, eps), partial(peer, b, sigma=eps), matches_optimum),
        ("l1 ball", partial(solvers.l1_ball, A, b, radius), partial(peer, b, tau=radius), matches_optimum),
    ):
        work = f"{name}, {named(size)}"
        yield race(work, partial(ours, tol=OBJECTIVE), {"spgl1": theirs}, accurate, 0.1, repeats)


def run():
    logging.getLogger("spgl1").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        yield from lasso_rows(LECTURE, repeats=20)
        yield from lasso_rows(SMALL, repeats=3)
        yield from lasso_rows(LARGE, repeats=1)
        yield from lasso_rows(CROWDED, repeats=1, shares=[0.001])
        yield from lasso_rows(TALL, repeats=3, shares=(0.1, 0.001))
        yield from lasso_rows(COSINES, repeats=2)
        yield from constrained_rows(COSINES, repeats=2)
        yield from constrained_rows(CROWDED_COSINES, repeats=1)
        yield from constrained_rows(LECTURE, repeats=10)
        yield from constrained_rows(SMALL, repeats=2)
