"""What a real bench adds to two flat levels: uneven light and a soft edge. Each must earn its place."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from spc.decoders.edges import chain, sums
from spc.decoders.edges.levels import Model, Problem, log_likelihood, solve
from spc.decoders.edges.samples import Floats
from spc.decoders.edges.shading import BEAM_TERMS, LONGEST_STEP, beam_light, polynomials
from spc.decoders.edges.sums import Above

CONVINCING = 6.0
"""The log Bayes factor, 400 to one, that a refinement needs."""

_SLOPES = (0.1, 3.0, 0.6)
_BEAM_SPREAD = 0.3
"""The prior standard deviation of each term of the beam's logarithm."""
_UNEVEN = 0.02
_SLIGHT = 1 / 72
"""A sixth of the variance that an edge between pixels adds. Less is a poor estimate of the noise."""
_OFFSET_TERM, _ROUNDS = 2, 15


@dataclass(frozen=True, eq=False)
class Fit:
    """A model, and the problem as it is under the model's `beam`.

    table, cover, evidence:  the log-likelihood of each step, and what the height chain makes of them.
    hides_offset:            runs of equal weight leave the offset to be told from light by the beam alone.
    """

    problem: Problem
    model: Model
    table: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    cover: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    evidence: float = -np.inf
    beam: Floats | None = None
    hides_offset: bool = False

    @classmethod
    def of(cls, problem: Problem, model: Model, beam: Floats | None = None, hides: bool = False) -> Self:
        table = problem.log_likelihoods(model)
        cover, fit = chain.posterior(table, problem.samples.columns, _SLOPES)
        return cls(problem, model, table, cover, fit - np.log(problem.variance(model)).sum() / 2, beam, hides)


def refined(plain: Fit) -> Fit:
    """Add the refinements that the readings support."""
    even = plain.problem
    above = sums.weight_above(even.samples, plain.cover)
    model = _softened(even, even.refit(plain.model, above), above)
    fit = replace(plain, model=model, table=even.log_likelihoods(model))
    if model.noise[-1]:
        fit = _converged(even, fit)
    if even.levels is None and model.contrast:
        stepped, score, occam = _beam_step(even, replace(plain, model=model), above)
        # Levels that vary from place to place may have been taken for noise, which hides their score.
        if score > CONVINCING or model.noise[2] > (_UNEVEN * model.contrast) ** 2:
            lit = _converged(even, stepped())
            fit = lit if lit.evidence - occam > fit.evidence else fit
    return fit


def _converged(even: Problem, fit: Fit) -> Fit:
    """Alternate between the boundary and all the rest until nothing gains."""
    last = -np.inf
    for remaining in reversed(range(_ROUNDS)):
        fit = Fit.of(fit.problem, fit.model, fit.beam, fit.hides_offset)
        if abs(fit.evidence - last) < 0.5 or not remaining:
            break
        last, above = fit.evidence, sums.weight_above(fit.problem.samples, fit.cover)
        fit = replace(fit, model=_softened(fit.problem, fit.problem.refit(fit.model, above), above))
        fit = fit if fit.beam is None else _beam_step(even, fit, above)[0]()
    return fit


def _softened(problem: Problem, model: Model, above: Above) -> Model:
    """Let runs that the step touches be noisier than others, if they are."""
    if model.noise[-1]:
        return model
    residual = problem.residual(model, above.mean)
    soft = replace(model, noise=np.append(model.noise[:-1], model.contrast**2 / 12))
    (_, plain), (soft, gained) = (_settled(problem, each, above, residual) for each in (model, soft))
    return soft if gained > plain + CONVINCING and soft.noise[-1] > _SLIGHT * model.contrast**2 else model


def _settled(problem: Problem, model: Model, above: Above, residual: Floats) -> tuple[Model, float]:
    """The model with its noise fitted to these residuals, and their log-likelihood."""
    kept = problem.precision(model, above) > 0
    for _ in range(3):
        model = problem.refit_noise(model, above, residual, kept)
    inflated = residual / np.sqrt(problem.freedom(model, above))
    return model, log_likelihood(inflated, problem.variance(model, above.touching))


def _beam_step(even: Problem, fit: Fit, above: Above) -> tuple[Callable[[], Fit], float, float]:
    """One Gauss-Newton step of beam, levels and offset; the nats that it promises, and the beam's cost."""
    problem, model, samples = fit.problem, fit.model, even.samples
    beam, offset_column = np.zeros(BEAM_TERMS) if fit.beam is None else fit.beam, problem.carries_offset
    residual, precision = problem.residual(model, above.mean), problem.precision(model, above)
    hidden = not (even.varied or samples.offset_known) and bool(samples.unpaired.all())
    if hidden and fit.beam is None:
        # Equal runs fold the offset into the levels, and a beam dims only the light: guess how much that is.
        folded = max(min(model.top, model.bottom) - abs(model.contrast) / 4, 0)
        model = Model(model.top - folded, model.bottom - folded, folded * even.total.mean(), model.noise)
        offset_column = np.ones(len(samples))
    down, across = polynomials(samples.shape[0]), polynomials(samples.shape[1])[samples.runs.column].T
    plain, first, second = sums.row_moments(
        problem.samples.runs, samples.slot, fit.cover, model.contrast, model.bottom, down
    )
    terms = across[1] * plain, first, across[2] * plain, across[1] * first, second
    design = np.column_stack([problem.total, above.mean, offset_column, *terms])
    prior = np.concatenate([np.zeros(3), np.full(BEAM_TERMS, _BEAM_SPREAD**-2)])
    prior[_OFFSET_TERM] = hidden / (model.contrast * even.total.mean() or 1) ** 2
    normal = design.T * precision @ design + np.diag(prior)
    gradient = design.T @ (precision * residual) - prior * np.append(np.zeros(3), beam)
    step = solve(normal, gradient)
    score, occam = step @ gradient / 2, np.linalg.slogdet(normal[3:, 3:] * _BEAM_SPREAD**2)[1] / 2
    step /= max(np.abs(step[3:]).max() / LONGEST_STEP, 1)

    def stepped() -> Fit:
        light = beam_light(beam + step[3:], samples.shape).T[samples.columns]
        runs = samples.runs._replace(weights=sums.weights_under(samples.runs, samples.slot, light))
        lit = Problem(replace(samples, runs=runs), even.mix, None, hidden)
        levels = model.top + step[0] + step[1], model.bottom + step[0], model.offset + step[2]
        return Fit(lit, Model(*levels, model.noise), beam=beam + step[3:], hides_offset=hidden)

    return stepped, score, occam
