"""From measurements to a result, under whichever of the given priors predicts held-out readings best."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from spc.core.measurements import Measurements
from spc.core.result import Result
from spc.decoders.imaging import frames
from spc.decoders.imaging.hold_out import FEWEST_READINGS, HoldOut
from spc.decoders.imaging.least_squares import Doubles, least_squares
from spc.decoders.imaging.primal_dual import Solver
from spc.decoders.imaging.prior import Prior, Singles
from spc.decoders.imaging.problem import Problem
from spc.decoders.imaging.selection import choose
from spc.errors import InputError

_ITERATIONS = 1000


def decode(
    measurements: Measurements, priors: Sequence[Prior], weight: float | None, nonnegative: bool | None
) -> Result:
    """What is None is chosen from the data. A given weight takes the first prior and holds nothing out."""
    if weight is not None and not (isinstance(weight, Real) and 0 <= weight < np.inf):
        raise InputError(f"weight is a number from 0 up, in the scene's units, not {weight!r}.")
    frames.check(measurements, bytes_per_pixel=200 if len(priors) > 1 else 120)
    problem = Problem(measurements, priors[0].local)
    choosing = weight is None and len(measurements) >= FEWEST_READINGS
    needs_no_prior = not (weight or nonnegative) and (problem.noiseless or not choosing)
    if needs_no_prior and (exact := _unsmoothed(measurements, problem, priors[0])):
        return exact
    if choosing:
        return _choose_and_solve(measurements, problem, priors, nonnegative)
    weights = ((weight or 0) / problem.unit).clip(0, 1e6).astype(np.float32)
    # A light weight promises a precise picture; a handful of readings does not.
    tolerance = np.clip(0.03 * weights**0.5, 3e-3 if weight is None else 1e-4, 3e-3)
    return _solve(Solver(problem, priors[0], bool(nonnegative)), weights, tolerance)


def _choose_and_solve(
    measurements: Measurements, problem: Problem, priors: Sequence[Prior], nonnegative: bool | None
) -> Result:
    hold_out = HoldOut(problem)
    choice = choose(hold_out, priors, nonnegative)
    fit = hold_out.fit(choice.errors)
    # Complete data hold the whole picture, so smoothing it needs evidence of noise. With no readings to
    # spare, a scene without structure gives the same evidence as noise does.
    proven = choice.smooths and (problem.noise is not None or problem.rate > 1.1)
    in_doubt = not (proven or nonnegative or problem.noiseless)
    exact = _unsmoothed(measurements, problem, priors[0]) if in_doubt else None
    if exact and not (choice.smooths and _has_structure(exact.image)):
        return exact if exact.fit is not None else replace(exact, fit=fit)
    solver = choice.solver.branch(problem, choice.solver.nonnegative)
    tolerance = np.minimum(0.025 * choice.errors**0.5, 1e-3 if problem.lattice.overshoots else np.inf)
    return replace(_solve(solver, choice.weights, tolerance), fit=fit)


def _has_structure(image: Doubles) -> bool:
    """Whether neighbours are alike beyond chance. If not, the picture is no likelier noise than scene."""
    detail = image - image.mean(axis=(0, 1))
    products = np.append(detail[1:] * detail[:-1], detail[:, 1:] * detail[:, :-1])
    return bool(products.sum() > 4 * np.linalg.norm(products))


def _unsmoothed(measurements: Measurements, problem: Problem, prior: Prior) -> Result | None:
    """The least-squares picture, if the readings fix every pixel."""
    if len(measurements) < np.prod(measurements.shape):
        return None
    # Slow convergence marks patterns that would magnify noise, so only noiseless data are worth the wait.
    solution = least_squares(measurements, patient=problem.noiseless)
    if not (solution.determined and solution.seen.all()):
        return None
    settings = {"nonnegative": False, "converged": solution.converged}
    return replace(_result(prior, solution.images, 0 * problem.unit, settings), fit=solution.fit)


def _solve(solver: Solver, weights: Singles, tolerance: Singles) -> Result:
    problem = solver.problem
    converged = solver.run(weights, tolerance, _ITERATIONS)
    settings = {
        "nonnegative": solver.nonnegative,
        "grid": list(problem.shape),
        "iterations": solver.iterations,
        "converged": converged,
    }
    images = problem.lattice.to_frame(solver.images) * problem.unit[:, None, None]
    notes = []
    if not converged:
        notes.append(f"The picture was still changing after {solver.iterations} iterations.")
    if not problem.sees_level:
        notes.append("No pattern measures the mean level, so only differences within the picture are known.")
    return replace(_result(solver.prior, images, weights * problem.unit, settings), notes=tuple(notes))


def _result(prior: Prior, images: Doubles, weights: Doubles, settings: dict[str, Any]) -> Result:
    basis = {"basis": prior.basis} if prior.basis else {}
    settings = {**basis, "weight": weights.squeeze().tolist(), **settings}
    return Result(frames.picture(images), prior.method, settings)
