"""What `map` and `boundary` do alike: all but the estimate of the boundary itself."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc.core import variances
from spc.core.measurements import Measurements
from spc.core.result import MOST_MISFIT, Result
from spc.decoders.edges import sums
from spc.decoders.edges.levels import Model, Problem, tame
from spc.decoders.edges.misfit import misfit
from spc.decoders.edges.refinements import CONVINCING, Fit, refined
from spc.decoders.edges.samples import Floats, by_column, nearest, orientation
from spc.decoders.edges.shading import beam_light
from spc.decoders.edges.sums import Above
from spc.errors import InputError


@dataclass(frozen=True, eq=False)
class Estimate:
    """A boundary in every column. `cover[r, c]` is the probability that a pixel has the top level."""

    fit: Fit
    boundary: Floats
    cover: NDArray[Any]
    band: Floats | None = None
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Decoded:
    """A result, with what it takes to weigh it against other kinds of scene."""

    result: Result
    fit: Fit
    above: Above


def decode(
    measurements: Measurements, method: str, levels: Any, estimate: Callable[[Problem, Model], Estimate]
) -> Decoded:
    """Track's masks over many columns are left out, and its boxes kept."""
    if orientation(measurements) is None and (solid := measurements.each(lambda stack: stack.solid)).any():
        measurements = measurements[solid]
    if (transposed := orientation(measurements)) is None:
        raise InputError(
            f"Method {method} needs patterns that each lie in one column, as the Raster, Columns, Bisect "
            "and Track plans give. These cover more of the frame: use auto, boundary, tv, l1 or linear."
        )
    problem = Problem.of(by_column(measurements, transposed), levels)
    model = problem.search()
    return _decoded(method, estimate(problem, model) if model.contrast else _no_boundary(problem, model))


def noise(measurements: Measurements) -> Floats | None:
    """Each value's sigma, from what two regions leave unexplained.

    None if the scene is not two regions, or if the residuals bear out the noise that was measured.
    """
    if (transposed := orientation(measurements)) is None:
        return None
    problem = Problem.of(by_column(measurements, transposed), None)
    fit = Fit.of(problem, problem.search())
    for _ in range(2):
        fit = Fit.of(problem, problem.refit(fit.model, sums.weight_above(problem.samples, fit.cover)))
    fit = refined(fit)
    problem, model, samples = fit.problem, fit.model, fit.problem.samples
    above = sums.weight_above(samples, fit.cover)
    if (
        misfit(problem, model, above, fit.cover.sum(axis=1)[nearest(samples.columns, samples.shape[1])])
        > MOST_MISFIT
    ):
        return None
    # The detector's share of the residuals is for each reading, and for each mirror on either level.
    residual = problem.residual(model, above.mean)
    kept = tame(residual**2 / problem.variance(model, above.touching))
    on_top = samples.runs.mirrors * np.clip(above.mean / np.maximum(problem.total, 1e-9), 0, 1)
    detector = np.column_stack([np.ones(len(samples)), on_top, samples.runs.mirrors - on_top])
    patchy = problem.noise_terms[:, 2] * (samples.runs.mirrors > 1)
    terms = np.column_stack([detector, patchy, above.touching * samples.runs.width**2])
    squares, freedom = residual[kept] ** 2, problem.freedom(model, above)[kept]
    parts = squares.mean() / (terms.mean(axis=0) + 1e-300) * terms.any(axis=0) + 1e-300
    parts[3:] = np.minimum(parts[3:], model.noise[[2, 4]])
    parts = variances.refit(parts, terms[kept], squares, freedom, steps=80)
    variance, measured = detector @ parts[:3], problem.noise_terms[:, 3]
    if samples.noise is not None:
        # On a white card, noise for each mirror looks like shot noise. Far more than that is the scene's.
        totals = (np.stack([variance, measured]) + terms[:, 3:] @ parts[3:] + problem.least_noise[0])[:, kept]
        refitted, given = np.sum(squares / totals + freedom * np.log(totals), axis=1) / 2
        found, expected = (np.max(each / (samples.runs.mirrors + 1)) for each in (variance, measured))
        if given - refitted < 3 * CONVINCING or found > 3 * expected:
            return None
    sigma = np.sqrt(variance) / np.linalg.norm(problem.mix)
    return np.outer(sigma, np.ones(len(problem.mix)))


def _no_boundary(problem: Problem, model: Model) -> Estimate:
    height, width = shape = problem.samples.shape
    band = np.outer([0.0, height], np.ones(width))
    return Estimate(Fit(problem, model), np.zeros(width), np.zeros(shape, bool), band)


def _decoded(method: str, estimate: Estimate) -> Decoded:
    fit, problem, samples = estimate.fit, estimate.fit.problem, estimate.fit.problem.samples
    above = sums.weight_above(samples, np.ascontiguousarray(estimate.cover.T[samples.columns], np.float64))
    model = problem.refit(fit.model, above)
    if problem.levels is None:
        top, bottom, offset = problem.solve(problem.precision(model, above), above, samples.values)
    else:
        top, bottom = np.outer(problem.levels, np.ones(samples.values.shape[1]))
    if estimate.cover.dtype == bool:
        image = np.where(estimate.cover[:, :, None], top, bottom)
    else:
        image = estimate.cover[:, :, None] * (top - bottom)
        image += bottom
    if fit.beam is not None:
        # An offset that only the beam tells from light is too uncertain to take out of the picture.
        folded = fit.hides_offset * offset / samples.runs.mirrors.mean()
        image = image * beam_light(fit.beam, samples.shape)[:, :, None] + folded
        top, bottom = top + folded, bottom + folded
    image = image.swapaxes(0, 1) if samples.transposed else image
    ratio = misfit(problem, model, above, estimate.boundary, paper=method == "map")
    settings = {
        "levels": np.squeeze([top, bottom]).tolist(),
        "noise": float(np.sqrt(np.median(problem.variance(model) / np.maximum(samples.runs.mirrors, 1)))),
        "vertical": samples.transposed,
        "shaded": fit.beam is not None,
        **estimate.settings,
    }
    result = Result(
        np.ascontiguousarray(image[:, :, 0] if len(top) == 1 else image),
        method,
        settings,
        boundary=estimate.boundary,
        band=estimate.band,
        misfit=ratio,
        notes=notes(samples.transposed, bool(model.contrast), ratio),
    )
    return Decoded(result, replace(fit, model=model), above)


def notes(vertical: bool, has_edge: bool, ratio: float) -> tuple[str, ...]:
    sentences = {
        "The boundary runs from top to bottom: it is given for each row, from the left.": vertical,
        "The readings show no boundary.": not has_edge,
        f"The scene is not two regions (misfit {ratio:.1f}), so this picture is misleading.": ratio
        > MOST_MISFIT,
    }
    return tuple(sentence for sentence, applies in sentences.items() if applies)
