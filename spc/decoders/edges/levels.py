"""The two levels, the detector's offset and its noise, fitted to the readings."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from spc.core import variances
from spc.decoders.edges import chain, sums
from spc.decoders.edges.samples import Floats, Samples
from spc.decoders.edges.sums import WILD, Above
from spc.errors import InputError

_MOST_READINGS = 4096
_WILD_SHARE = 0.04
"""The most readings that a fit may leave out as glitches. If more are far off, the fit is what is wrong."""


@dataclass(frozen=True, eq=False)
class Model:
    """A run reads `offset + top * weight above the step + bottom * weight below`, plus noise.

    `noise` holds the parts of the variance: for each reading; for each lit mirror, which is the paper's; by
    which the levels vary from place to place; a multiple of the measured noise; and for a run that the step
    touches, since a real edge is blurred and cuts through pixels.
    """

    top: float
    bottom: float
    offset: float
    noise: Floats

    @property
    def contrast(self) -> float:
        return self.top - self.bottom


class Problem:
    """Samples with one signal value each, and the levels that the user gave, if any.

    mix:  how much of each channel is in the signal.
    """

    def __init__(
        self, samples: Samples, mix: Floats, levels: tuple[float, float] | None, fit_offset: bool = False
    ) -> None:
        self.samples, self.mix, self.levels, self.signal = samples, mix, levels, samples.values @ mix
        self.bands = sums.band_weights(samples)
        self.total = self.bands.sum(axis=1)
        measured = np.zeros(len(samples)) if samples.noise is None else samples.noise**2 @ mix**2
        parts = np.ones(len(samples)), samples.runs.mirrors, samples.unpaired * self.total**2, measured
        self.noise_terms = np.stack(parts, axis=1)
        # Runs that all weigh the same cannot tell an offset from brighter levels.
        self.varied = np.ptp(self.total) > 0.05 * np.abs(self.total).max()
        fitted = not samples.offset_known and (self.varied or levels is not None or fit_offset)
        self.carries_offset = samples.unpaired * float(fitted)
        # The square of how much a reading changes when the scene does, in broad patches, by one unit.
        solid = (self.bands >= 0).all(axis=1)
        self.reach = np.where(solid, self.total**2, (self.bands**2).sum(axis=1))
        self.reach += 0.01 * self.reach[self.reach > 0].min(initial=self.reach.max() or 1.0)

    @classmethod
    def of(cls, samples: Samples, levels: Any) -> Self:
        channels = samples.values.shape[1]
        problem = cls(samples, np.full(channels, 1 / channels), checked_levels(levels))
        if channels == 1 or levels is not None:
            return problem
        # Two colours may be equally bright, so mix the channels in the way that shows most contrast.
        varying = (problem.uniform(samples.values)[1] / np.sqrt(problem.reach)[:, None])[problem._usual]
        spaced = varying[:: 1 + len(varying) // _MOST_READINGS]
        return cls(samples, np.linalg.svd(spaced, full_matrices=False)[2][0], None)

    def variance(self, model: Model, touching: Floats | float = 0.0) -> Floats:
        return self.noise_terms @ model.noise[:-1] + model.noise[-1] * touching * self.samples.runs.width**2

    def residual(self, model: Model, above: Floats | float) -> Floats:
        expected = model.offset * self.carries_offset + model.bottom * self.total + model.contrast * above
        return self.signal - expected

    def log_likelihoods(self, model: Model) -> Floats:
        variances = self.variance(model), self.variance(model, 1.0)
        return sums.log_likelihoods(self.samples, self.residual(model, 0.0), model.contrast, *variances)

    def posterior(self, model: Model) -> tuple[Floats, float]:
        """Each visited column's `cover` under the height chain, and the model's log evidence."""
        cover, fit = chain.posterior(self.log_likelihoods(model), self.samples.columns, (6, 0.7))
        return cover, fit - np.log(self.variance(model)).sum() / 2

    def precision(self, model: Model, above: Above) -> Floats:
        """What each reading weighs in a fit: one over its variance, or nothing if it is a glitch."""
        variance = self.variance(model, above.touching)
        return tame(self.residual(model, above.mean) ** 2 / variance) / variance

    def solve(self, precision: Floats, above: Above, values: Floats) -> Floats:
        """The top level, bottom level and offset of each channel of `values`."""
        design = np.stack([self.total, above.mean, self.carries_offset], axis=1)
        weighted = design.T * precision
        normal = weighted @ design
        # The second term makes a level that was never seen equal to the other.
        normal[1, 1] += precision @ above.variance + 1e-11 * normal[0, 0]
        bottom, contrast, offset = solve(normal, weighted @ values)
        return np.array([bottom + contrast, bottom, offset])

    def refit(self, model: Model, above: Above) -> Model:
        """One step of expectation maximisation."""
        precision = self.precision(model, above)
        if self.levels is None:
            top, bottom, offset = self.solve(precision, above, self.signal)
            model = Model(top, bottom, offset, model.noise)
        elif (weights := self.carries_offset * precision).any():
            shift = np.average(self.residual(model, above.mean), weights=weights)
            model = replace(model, offset=model.offset + shift)
        return self.refit_noise(model, above, self.residual(model, above.mean), precision > 0)

    def refit_noise(self, model: Model, above: Above, residual: Floats, kept: NDArray[np.bool_]) -> Model:
        terms = np.column_stack([self.noise_terms, above.touching * self.samples.runs.width**2])[kept]
        freedom = self.freedom(model, above)[kept]
        noise = variances.refit(model.noise, terms, residual[kept] ** 2, freedom, self.least_noise)
        return replace(model, noise=noise)

    def freedom(self, model: Model, above: Above) -> Floats:
        """The share of its noise that a residual shows. The step's position absorbs the rest."""
        absorbed = model.contrast**2 * above.variance / self.variance(model, above.touching)
        return np.clip(1 - absorbed, 0.05, 1) * max(1 - 2 / len(absorbed), 0.3)

    def search(self) -> Model:
        """Fit levels and noise from nothing. The contrast is 0 if the readings show no boundary."""
        # A few columns are enough unless one region is small or the light is dim.
        for columns, readings, margin in (12, 96, 30), (256, 1024, 3):
            part = self._part(columns, readings)
            model, evidence = part._best_edge()
            if self.levels is not None:
                return model
            uniform, rival = part._best_uniform(model)
            # A wild boundary has little evidence, but it still fits far more closely than none at all.
            closer = np.median(part.variance(uniform) / part.variance(model)) > 6
            if evidence > rival + margin or closer or len(self.signal) < 32:
                return model
        return uniform

    def _best_edge(self) -> tuple[Model, float]:
        starts = self._starts()
        if len(starts) > 1:
            trials = [self._iterate(start, 2) for start in starts]
            leader = max(evidence for _, evidence in trials)
            starts = [model for model, evidence in trials if evidence > leader - 30]
        return max((self._iterate(start, 25) for start in starts), key=lambda trial: trial[1])

    def _best_uniform(self, model: Model) -> tuple[Model, float]:
        nothing = Above(*np.zeros((3, len(self.signal))))
        for _ in range(4):
            model = self.refit(model, nothing)
        return model, log_likelihood(self.residual(model, 0.0), self.variance(model))

    def _iterate(self, model: Model, rounds: int) -> tuple[Model, float]:
        evidence = -np.inf
        for _ in range(rounds):
            last, (cover, evidence) = evidence, self.posterior(model)
            model = self.refit(model, sums.weight_above(self.samples, cover))
            if evidence - last < 0.5:
                break
        return model, evidence

    def _starts(self) -> list[Model]:
        """The given levels, or guesses at them in both orders, each with a low guess at the noise."""
        (mean, offset), residual = self.uniform(self.signal)
        brightness, runs = mean + residual / np.sqrt(self.reach), self.samples.runs
        # Small queries crowd round the edge, where a blurred one has neither level; large ones do not.
        guesses = [_two_points(brightness, self._usual * (runs.mirrors + 1e-6))]
        if self.levels is not None:
            guesses = [self.levels]
            # A scene of one level reads just outside the two half of the time, which proves no offset.
            if not self.varied and abs(mean - sum(self.levels) / 2) > 0.75 * np.ptp(self.levels):
                offset = (mean - sum(self.levels) / 2) * self.total.mean()
        else:
            if runs.length.max() > runs.length.min():
                # Long runs across the edge read between the levels, so the extremes are a guess too.
                weights = self._usual * (runs.width + 1e-6)
                low, high = np.quantile(brightness, [0.02, 0.98], weights=weights, method="inverted_cdf")
                guesses.append((low, high))
            guesses += [guess[::-1] for guess in guesses]
        noise = np.ptp(guesses[-1]) ** 2 / 4 * np.array([0.03 * self.reach.min(), 0.05, 0.003, 0, 0])
        if (dark := (runs.mirrors == 0) & self._usual).any():
            noise[0] += self.signal[dark].var()
        return [Model(top, bottom, offset, np.maximum(noise, self.least_noise)) for top, bottom in guesses]

    def uniform(self, values: Floats, kept: NDArray[np.bool_] | None = None) -> tuple[Floats, Floats]:
        """Roughly the level and offset of the best uniform scene, and what it leaves unexplained."""
        design = np.stack([self.total, self.carries_offset * self.varied], axis=1)
        weighted = design.T * (self._usual if kept is None else kept) / self.reach
        fit = solve(weighted @ design, weighted @ values)
        return fit, values - design @ fit

    @cached_property
    def _usual(self) -> NDArray[np.bool_]:
        """All readings but those far brighter or darker than the rest, which would mislead a first guess."""
        kept, few = np.ones(len(self.signal), bool), 1 + int(_WILD_SHARE / 2 * len(self.signal))
        for _ in range(3 if len(kept) >= 16 else 0):
            brightness = self.uniform(self.signal, kept)[1] / np.sqrt(self.reach)
            low, high = np.partition(brightness, [few, -1 - few])[[few, -1 - few]]
            before, kept = kept, np.abs(brightness - (low + high) / 2) <= 2 * (high - low)
            if (kept == before).all():
                break
        return kept

    @cached_property
    def least_noise(self) -> Floats:
        """Noise-free readings still need a finite likelihood, with the same floor under every model."""
        (mean, _), residual = self.uniform(self.signal)
        given = 0.0 if self.levels is None else np.ptp(self.levels) ** 2
        scale = max(4 * np.mean((residual**2 / self.reach)[self._usual]), 1e-6 * mean**2, given) or 1e-60
        return np.array([1e-6 * scale * min(self.reach.min(), 1), 1e-12 * scale, 1e-12 * scale, 1, 0])

    def _part(self, columns: int, readings: int) -> "Problem":
        """The most visited columns, to at least these counts, and every empty or large box."""
        counts = np.bincount(self.samples.slot)
        order = np.argsort(np.arange(len(counts)) * 0.618034 % 1 - counts)
        enough = max(columns, int(np.searchsorted(np.cumsum(counts[order]), readings)) + 1)
        chosen = np.zeros(len(counts), bool)
        chosen[order[:enough]] = True
        mirrors = self.samples.runs.mirrors
        rows = np.flatnonzero(
            chosen[self.samples.slot] | (mirrors == 0) | (mirrors > 64 * np.median(mirrors))
        )
        if len(rows) > _MOST_READINGS:
            rows = np.random.default_rng(0).choice(rows, _MOST_READINGS, replace=False)
        return Problem(self.samples[rows], self.mix, self.levels)


def tame(squares: Floats) -> NDArray[np.bool_]:
    """Which readings are no glitches, given their squared residuals over their variances."""
    if squares.max() <= WILD**2:
        return np.ones(len(squares), bool)
    most = min(2 + int(_WILD_SHARE * len(squares)), len(squares) // 8)
    return squares <= max(WILD**2, np.partition(squares, -1 - most)[-1 - most])


def predictable(leverage: Floats) -> NDArray[np.bool_]:
    """Which readings others can stand in for. None can for the all-on mask, or other coarse ones."""
    return 1 - leverage >= np.median(1 - leverage) / 4


def log_likelihood(residual: Floats, variance: Floats) -> float:
    """Gaussian up to a constant, but for glitches, which all cost the same."""
    return float(-np.sum(np.minimum(residual**2 / variance, WILD**2) + np.log(variance)) / 2)


def _two_points(values: Floats, weights: Floats) -> tuple[float, float]:
    """The two values of the two-point distribution that has the same mean, variance and skew."""
    mean = np.average(values, weights=weights)
    spread = np.sqrt(np.average((values - mean) ** 2, weights=weights))
    lean = np.average(((values - mean) / (spread or 1)) ** 3, weights=weights) / 2
    return mean + spread * (lean - np.hypot(lean, 1)), mean + spread * (lean + np.hypot(lean, 1))


def solve(normal: Floats, right: Floats) -> Floats:
    """Solve normal equations whose unknowns differ in scale; one that nothing depends on comes out 0."""
    scale = 1 / np.sqrt(np.where(normal.diagonal() > 0, normal.diagonal(), 1))
    both = np.outer(scale, scale)
    return (np.linalg.inv(normal * both + 1e-14 * np.eye(len(scale))) * both) @ right


def checked_levels(levels: Any) -> tuple[float, float] | None:
    if levels is None:
        return None
    try:
        top, bottom = map(float, levels)
    except (TypeError, ValueError):
        raise InputError(f"levels are two numbers, (top, bottom), not {levels!r}.") from None
    if top == bottom or not np.isfinite(top - bottom):
        raise InputError(f"levels must be finite and different, not {levels!r}.")
    return top, bottom
