"""From measurements to a result, under whichever of the given priors predicts held-out readings best."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from spc.core.evidence import CLEAR_SIGMAS, FEWEST_READINGS
from spc.core.measurements import Measurements
from spc.core.result import Known, Result
from spc.decoders.contest import Candidate
from spc.decoders.imaging import frames
from spc.decoders.imaging.forecast import Recipe, forecast
from spc.decoders.imaging.hold_out import HoldOut
from spc.decoders.imaging.least_squares import Doubles, least_squares
from spc.decoders.imaging.primal_dual import Solver
from spc.decoders.imaging.prior import Images, Prior, Singles
from spc.decoders.imaging.problem import Problem
from spc.decoders.imaging.selection import choose
from spc.decoders.imaging.uncertainty import Uncertainty
from spc.errors import InputError

_ITERATIONS = 1000
_PRECISE, _ROUGH = 1e-4, 3e-3
"""Tolerances of a solve that no held-out error guides."""
_NO_LEVEL = "No pattern measures the mean level, so only differences within the picture are known."


Network = Callable[[HoldOut, Images, Recipe], tuple[Images, Images] | None]
"""From a convex prior's pictures without the held readings: better ones with them and without, or None."""


def decode(
    measurements: Measurements, priors: Sequence[Prior], weight: float | None, nonnegative: bool | None
) -> Result:
    """What is None is chosen from the data. A given weight takes the first prior and holds nothing out."""
    if weight is None:
        return entered(measurements, priors, nonnegative).result
    if not (isinstance(weight, Real) and 0 <= weight < np.inf):
        raise InputError(f"weight is a number from 0 up, in the scene's units, not {weight!r}.")
    problem = _problem(measurements, priors)
    if not (weight or nonnegative) and (exact := _unsmoothed(measurements, problem, priors[0])):
        return exact
    weights = (weight / problem.unit).clip(0, 1e6).astype(np.float32)
    # A light weight promises a precise picture.
    tolerance = np.clip(0.03 * weights**0.5, _PRECISE, _ROUGH)
    return _solve(Solver(problem, priors[0], bool(nonnegative)), weights, tolerance)


def entered(
    measurements: Measurements,
    priors: Sequence[Prior],
    nonnegative: bool | None,
    network: Network | None = None,
) -> Candidate:
    """The picture under the prior and weight that predict best, with its held-out residuals."""
    problem = _problem(measurements, priors)
    too_few, untested = len(measurements) < FEWEST_READINGS, np.nan * problem.data
    needs_no_prior = not nonnegative and (problem.noiseless or too_few)
    result = _unsmoothed(measurements, problem, priors[0]) if needs_no_prior else None
    if result and problem.noiseless:
        return Candidate(replace(result, uncertainty=Known(result.image, 0.0)), untested)
    if not too_few:
        return _chosen(measurements, problem, priors, nonnegative, network)
    nothing = 0 * problem.level
    result = result or _solve(Solver(problem, priors[0], bool(nonnegative)), nothing, nothing + _ROUGH)
    noise = nothing if problem.noise is None else problem.noise
    uncertainty = Uncertainty(replace(measurements), result.image, noise)
    return Candidate(replace(result, uncertainty=uncertainty), untested)


def _problem(measurements: Measurements, priors: Sequence[Prior]) -> Problem:
    frames.check(measurements, bytes_per_pixel=200 if len(priors) > 1 else 120)
    return Problem(measurements, priors[0].local)


def _chosen(
    measurements: Measurements,
    problem: Problem,
    priors: Sequence[Prior],
    nonnegative: bool | None,
    network: Network | None,
) -> Candidate:
    hold_out = HoldOut(problem)
    choice = choose(hold_out, priors, nonnegative)
    fit, recipe = hold_out.fit(choice.errors), choice.recipe
    # Complete data hold the whole picture, so smoothing it needs evidence of noise. With no readings to
    # spare, a scene without structure gives the same evidence as noise does.
    proven = choice.smooths and (problem.noise is not None or problem.rate > 1.1)
    in_doubt = not (proven or nonnegative or problem.noiseless or measurements.coloured)
    exact = _unsmoothed(measurements, problem, priors[0]) if in_doubt else None
    test, trial, result = hold_out, choice.pictures, None
    if exact and not (choice.smooths and _has_structure(exact.image)):
        result = exact if exact.fit is not None else replace(exact, fit=fit)
    elif network:
        test, trial = forecast(problem, recipe) or (test, trial)
        if pictures := network(test, trial, recipe):
            images, trial = pictures
            settings = {
                "noise": (recipe.noise * problem.unit).squeeze().tolist(),
                "nonnegative": recipe.nonnegative,
            }
            # Forecasts are harder than the predictions that `fit` stands for, so there the start's is kept.
            fit = hold_out.fit(test.errors(trial)) if test is hold_out else fit
            result = replace(_framed(problem, images, "learned", settings), fit=fit)
    if result is None:
        solver = choice.solver.branch(problem, recipe.nonnegative)
        result = replace(_solve(solver, recipe.weights, recipe.tolerance), fit=fit)
    residuals = test.residuals(trial)
    pending = recipe if test is hold_out else None
    uncertainty = Uncertainty(
        replace(measurements),
        result.image,
        recipe.noise,
        trial,
        residuals,
        pending,
        result.method == "learned",
    )
    return Candidate(replace(result, uncertainty=uncertainty), problem.in_value_units(residuals))


def _has_structure(image: Doubles) -> bool:
    """Whether neighbours are alike beyond chance. If not, the picture is no likelier noise than scene."""
    detail = image - image.mean(axis=(0, 1))
    products = np.append(detail[1:] * detail[:-1], detail[:, 1:] * detail[:, :-1])
    return bool(products.sum() > CLEAR_SIGMAS * np.linalg.norm(products))


def _unsmoothed(measurements: Measurements, problem: Problem, prior: Prior) -> Result | None:
    """The least-squares picture, if the readings fix every pixel."""
    if len(measurements) < np.prod(measurements.shape) or measurements.psf is not None:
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
