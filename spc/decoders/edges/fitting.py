"""What `map` and `boundary` do alike: all but the estimate of the boundary itself."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc.core.measurements import Measurements
from spc.core.result import Result
from spc.decoders.edges import chain, sums
from spc.decoders.edges.levels import Model, Problem
from spc.decoders.edges.misfit import LIMIT, misfit
from spc.decoders.edges.samples import Floats, by_column, nearest, orientation
from spc.errors import InputError


@dataclass(frozen=True, eq=False)
class Estimate:
    """A boundary in every column. `cover[r, c]` is the probability that a pixel has the top level."""

    boundary: Floats
    cover: NDArray[Any]
    band: Floats | None = None
    settings: dict[str, Any] = field(default_factory=dict)


def decode(
    measurements: Measurements,
    method: str,
    levels: Any,
    estimate: Callable[[Problem, Model], Estimate],
) -> Result:
    transposed = orientation(measurements)
    if transposed is None:
        raise InputError(
            f"Method {method} needs patterns that each lie in one column, as the Raster, Columns, Bisect "
            "and Track plans give. These cover more of the frame: use auto, tv, l1 or linear."
        )
    problem = Problem.of(by_column(measurements, transposed), levels)
    model = problem.search()
    found = estimate(problem, model) if model.contrast else _no_boundary(problem.samples.shape)
    return _result(method, problem, model, found)


def noise(measurements: Measurements) -> Floats | None:
    """Each value's sigma, from what two regions leave unexplained; None if the scene is not two regions."""
    if (transposed := orientation(measurements)) is None:
        return None
    problem = Problem.of(by_column(measurements, transposed), None)
    model = problem.search()
    for _ in range(3):
        cover, _ = chain.posterior(problem.log_likelihoods(model), problem.samples.columns, (6, 0.7))
        above, doubt = sums.weight_above(problem.samples, cover)
        model = problem.refit(model, above, doubt)
    steps = cover.sum(axis=1)[nearest(problem.samples.columns, problem.samples.shape[1])]
    if misfit(problem, model, above, steps) > LIMIT:
        return None
    return np.sqrt(problem.variance(model))[:, None] * np.ones(measurements.values.shape[1])


def _no_boundary(shape: Shape) -> Estimate:
    height, width = shape
    return Estimate(np.zeros(width), np.zeros(shape, bool), np.outer([0.0, height], np.ones(width)))


def _result(method: str, problem: Problem, model: Model, estimate: Estimate) -> Result:
    samples = problem.samples
    cover = np.ascontiguousarray(estimate.cover.T[samples.columns], np.float64)
    above, doubt = sums.weight_above(samples, cover)
    model = problem.refit(model, above, doubt)
    if problem.levels is None:
        top, bottom, _ = problem.solve(model, above, doubt, samples.values)
    else:
        top, bottom = np.outer(problem.levels, np.ones(samples.values.shape[1]))
    shares = (estimate.cover.T if samples.transposed else estimate.cover)[:, :, None]
    if shares.dtype == bool:
        image = np.where(shares, top, bottom)
    else:
        image = shares * (top - bottom)
        image += bottom
    ratio = misfit(problem, model, above, estimate.boundary)
    notes = []
    if samples.transposed:
        notes.append("The boundary runs from top to bottom: it is given for each row, from the left.")
    if not model.contrast:
        notes.append("The readings show no boundary.")
    if ratio > LIMIT:
        notes.append(f"The scene is not two regions (misfit {ratio:.1f}), so this picture is misleading.")
    settings = {
        "levels": np.squeeze([top, bottom]).tolist(),
        "noise": float(np.sqrt(np.median(problem.variance(model) / np.maximum(samples.runs.mirrors, 1)))),
        "vertical": samples.transposed,
        **estimate.settings,
    }
    return Result(
        np.ascontiguousarray(image[:, :, 0] if len(top) == 1 else image),
        method,
        settings,
        boundary=estimate.boundary,
        band=estimate.band,
        misfit=ratio,
        notes=tuple(notes),
    )
