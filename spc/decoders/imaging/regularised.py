"""From measurements to a result, under whichever of the given priors predicts held-out readings best."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from spc.core.measurements import Measurements
from spc.core.result import Result
from spc.decoders.imaging import frames
from spc.decoders.imaging.hold_out import FEWEST_READINGS, HoldOut
from spc.decoders.imaging.least_squares import Doubles, least_squares
from spc.decoders.imaging.primal_dual import Solver
from spc.decoders.imaging.prior import Images, Prior, Singles
from spc.decoders.imaging.problem import Problem
from spc.decoders.imaging.selection import Choice, choose
from spc.decoders.imaging.uncertainty import Uncertainty, distance
from spc.errors import InputError

_ITERATIONS = 1000
_NO_LEVEL = "No pattern measures the mean level, so only differences within the picture are known."


Challenge = Callable[[HoldOut, Choice], tuple[Images, float | None, Singles] | None]
"""The network's chance to do better than the chosen prior."""


def decode(
    measurements: Measurements,
    priors: Sequence[Prior],
    weight: float | None,
    nonnegative: bool | None,
    challenge: Challenge | None = None,
) -> Result:
    """What is None is chosen from the data. A given weight takes the first prior and holds nothing out."""
    if weight is not None and not (isinstance(weight, Real) and 0 <= weight < np.inf):
        raise InputError(f"weight is a number from 0 up, in the scene's units, not {weight!r}.")
    frames.check(measurements, bytes_per_pixel=200 if challenge or len(priors) > 1 else 120)
    problem = Problem(measurements, priors[0].local)
    choosing = weight is None and len(measurements) >= FEWEST_READINGS
    needs_no_prior = not (weight or nonnegative) and (problem.noiseless or not choosing)
    result = _unsmoothed(measurements, problem, priors[0]) if needs_no_prior else None
    if result and problem.noiseless:
        return replace(result, uncertainty=partial(distance, result.image))
    if choosing:
        return _choose_and_solve(measurements, problem, priors, nonnegative, challenge)
    weights = ((weight or 0) / problem.unit).clip(0, 1e6).astype(np.float32)
    # A light weight promises a precise picture; a handful of readings does not.
    tolerance = np.clip(0.03 * weights**0.5, 3e-3 if weight is None else 1e-4, 3e-3)
    result = result or _solve(Solver(problem, priors[0], bool(nonnegative)), weights, tolerance)
    if weight is not None:
        return result
    noise, untested = weights if problem.noise is None else problem.noise, np.nan * problem.data
    return replace(result, uncertainty=Uncertainty(replace(measurements), result.image, noise, untested))


def _choose_and_solve(
    measurements: Measurements,
    problem: Problem,
    priors: Sequence[Prior],
    nonnegative: bool | None,
    challenge: Challenge | None,
) -> Result:
    hold_out = HoldOut(problem)
    choice = choose(hold_out, priors, nonnegative)
    fit, recipe = hold_out.fit(choice.errors), choice.recipe
    residuals = hold_out.residuals(choice.solver.images)
    # Complete data hold the whole picture, so smoothing it needs evidence of noise. With no readings to
    # spare, a scene without structure gives the same evidence as noise does.
    proven = choice.smooths and (problem.noise is not None or problem.rate > 1.1)
    in_doubt = not (proven or nonnegative or problem.noiseless)
    exact = _unsmoothed(measurements, problem, priors[0]) if in_doubt else None
    if exact and not (choice.smooths and _has_structure(exact.image)):
        result = exact if exact.fit is not None else replace(exact, fit=fit)
    elif challenge and (won := challenge(hold_out, choice)):
        images, fit, residuals = won
        settings = {
            "noise": (recipe.noise * problem.unit).squeeze().tolist(),
            "nonnegative": recipe.nonnegative,
        }
        result = replace(_framed(problem, images, "learned", settings), fit=fit)
    else:
        solver = choice.solver.branch(problem, recipe.nonnegative)
        result = replace(_solve(solver, recipe.weights, recipe.tolerance), fit=fit)
    # A copy of the measurements has none of their caches, which could not be pickled.
    pending = None if result.method == "learned" else recipe
    uncertainty = Uncertainty(replace(measurements), result.image, recipe.noise, residuals, pending)
    return replace(result, uncertainty=uncertainty)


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
    settings = {**_weighted(prior, 0 * problem.unit), "nonnegative": False, "converged": solution.converged}
    return Result(frames.picture(solution.images), prior.method, settings, solution.fit)


def _solve(solver: Solver, weights: Singles, tolerance: Singles) -> Result:
    converged = solver.run(weights, tolerance, _ITERATIONS)
    settings = {
        **_weighted(solver.prior, weights * solver.problem.unit),
        "nonnegative": solver.nonnegative,
        "iterations": solver.iterations,
        "converged": converged,
    }
    result = _framed(solver.problem, solver.images, solver.prior.method, settings)
    unsettled = f"The picture was still changing after {solver.iterations} iterations."
    return result if converged else replace(result, notes=(unsettled, *result.notes))


def _weighted(prior: Prior, weights: Doubles) -> dict[str, Any]:
    return ({"basis": prior.basis} if prior.basis else {}) | {"weight": weights.squeeze().tolist()}


def _framed(problem: Problem, images: Images, method: str, settings: dict[str, Any]) -> Result:
    image = frames.picture(problem.lattice.to_frame(images) * problem.unit[:, None, None])
    notes = () if problem.sees_level else (_NO_LEVEL,)
    return Result(image, method, {**settings, "grid": list(problem.shape)}, notes=notes)
