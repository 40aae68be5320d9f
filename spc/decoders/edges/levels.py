"""The two levels, the detector's offset and its noise, fitted to the readings."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from spc.core import variances
from spc.decoders.edges import chain, sums
from spc.decoders.edges.samples import Floats, Samples
from spc.errors import InputError

_MOST_READINGS = 4096


@dataclass(frozen=True, eq=False)
class Model:
    """A run reads `offset + top * weight above the step + bottom * weight below`, plus noise.

    `noise` holds three variances: one for each reading, one for each lit mirror, and one by which the levels
    themselves vary from place to place. The second is the paper's; a real detector mostly has the first.
    """

    top: float
    bottom: float
    offset: float
    noise: Floats

    @property
    def contrast(self) -> float:
        return self.top - self.bottom


class Problem:
    """Samples with one signal value each, and the levels that the user gave, if any."""

    def __init__(self, samples: Samples, signal: Floats, levels: tuple[float, float] | None) -> None:
        self.samples, self.signal, self.levels = samples, signal, levels
        self.bands = sums.band_weights(samples)
        self.total = self.bands.sum(axis=1)
        coherent = samples.unpaired * self.total**2
        self.noise_terms = np.stack([np.ones(len(samples)), samples.runs.mirrors, coherent], axis=1)
        # Runs that all weigh the same cannot tell an offset from brighter levels.
        self._varied = np.ptp(self.total) > 0.05 * np.abs(self.total).max()
        fitted = not samples.offset_known and (self._varied or levels is not None)
        self._carries_offset = samples.unpaired * float(fitted)
        # The square of how much a reading changes when the scene does, in broad patches, by one unit.
        solid = (self.bands >= 0).all(axis=1)
        self.reach = np.where(solid, self.total**2, (self.bands**2).sum(axis=1))
        self.reach += 0.01 * self.reach[self.reach > 0].min(initial=self.reach.max() or 1.0)

    @classmethod
    def of(cls, samples: Samples, levels: Any) -> Self:
        problem = cls(samples, samples.values.mean(axis=1), _checked(levels))
        if samples.values.shape[1] > 1 and levels is None:
            # Two colours may be equally bright, so mix the channels in the way that shows most contrast.
            varying = problem._uniform(samples.values)[1] / np.sqrt(problem.reach)[:, None]
            spaced = varying[:: 1 + len(varying) // _MOST_READINGS]
            problem.signal = samples.values @ np.linalg.svd(spaced, full_matrices=False)[2][0]
        return problem

    def variance(self, model: Model) -> Floats:
        return self.noise_terms @ model.noise

    def residual(self, model: Model, above: Floats | float) -> Floats:
        expected = model.offset * self._carries_offset + model.bottom * self.total + model.contrast * above
        return self.signal - expected

    def log_likelihoods(self, model: Model) -> Floats:
        excess = self.residual(model, 0.0)
        return sums.log_likelihoods(self.samples, excess, model.contrast, self.variance(model))

    def solve(self, model: Model, above: Floats, doubt: Floats, values: Floats) -> Floats:
        """The top level, bottom level and offset of each channel of `values`, given `weight_above`."""
        design = np.stack([self.total, above, self._carries_offset], axis=1)
        precision = 1 / self.variance(model)
        weighted = design.T * precision
        normal = weighted @ design
        # The second term makes a level that was never seen equal to the other.
        normal[1, 1] += precision @ doubt + 1e-11 * normal[0, 0]
        bottom, contrast, offset = _solve(normal, weighted @ values)
        return np.array([bottom + contrast, bottom, offset])

    def refit(self, model: Model, above: Floats, doubt: Floats) -> Model:
        """One step of expectation maximisation, given `weight_above`."""
        variance = self.variance(model)
        if self.levels is None:
            top, bottom, offset = self.solve(model, above, doubt, self.signal)
            model = Model(top, bottom, offset, model.noise)
        elif self._carries_offset.any():
            shift = np.average(self.residual(model, above), weights=self._carries_offset / variance)
            model = replace(model, offset=model.offset + shift)
        # A reading that the step's position can absorb says little about the noise.
        freedom = np.clip(1 - model.contrast**2 * doubt / variance, 0.05, 1) * max(1 - 2 / len(variance), 0.3)
        squares = self.residual(model, above) ** 2
        noise = variances.refit(model.noise, self.noise_terms, squares, freedom, self._least_noise)
        return replace(model, noise=noise)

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
        nothing = np.zeros(len(self.signal))
        for _ in range(3):
            model = self.refit(model, nothing, nothing)
        variance = self.variance(model)
        return model, -np.sum(self.residual(model, 0.0) ** 2 / variance + np.log(variance)) / 2

    def _iterate(self, model: Model, rounds: int) -> tuple[Model, float]:
        evidence = -np.inf
        for _ in range(rounds):
            cover, fit = chain.posterior(self.log_likelihoods(model), self.samples.columns, (6, 0.7))
            last, evidence = evidence, fit - np.log(self.variance(model)).sum() / 2
            model = self.refit(model, *sums.weight_above(self.samples, cover))
            if evidence - last < 0.5:
                break
        return model, evidence

    def _starts(self) -> list[Model]:
        """The given levels, or guesses at them in both orders, each with a low guess at the noise."""
        (mean, offset), residual = self._uniform(self.signal)
        brightness, runs = mean + residual / np.sqrt(self.reach), self.samples.runs
        # Small queries crowd round the edge, where a blurred one has neither level; large ones do not.
        guesses = [_two_points(brightness, runs.mirrors + np.float64(1e-6))]
        if self.levels is not None:
            guesses = [self.levels]
            # A scene of one level reads just outside the two half of the time, which proves no offset.
            if not self._varied and abs(mean - sum(self.levels) / 2) > 0.75 * np.ptp(self.levels):
                offset = (mean - sum(self.levels) / 2) * self.total.mean()
        else:
            if runs.length.max() > runs.length.min():
                # Long runs across the edge read between the levels, so the extremes are a guess too.
                weights = runs.width + 1e-6
                low, high = np.quantile(brightness, [0.02, 0.98], weights=weights, method="inverted_cdf")
                guesses.append((low, high))
            guesses += [guess[::-1] for guess in guesses]
        noise = np.ptp(guesses[-1]) ** 2 / 4 * np.array([0.03 * self.reach.min(), 0.05, 0.003])
        if (dark := runs.mirrors == 0).any():
            noise[0] += self.signal[dark].var()
        return [Model(top, bottom, offset, np.maximum(noise, self._least_noise)) for top, bottom in guesses]

    def _uniform(self, values: Floats) -> tuple[Floats, Floats]:
        """Roughly the level and offset of the best uniform scene, and what it leaves unexplained."""
        design = np.stack([self.total, self._carries_offset * self._varied], axis=1)
        weighted = design.T / self.reach
        fit = _solve(weighted @ design, weighted @ values)
        return fit, values - design @ fit

    @cached_property
    def _least_noise(self) -> Floats:
        """Noise-free readings still need a finite likelihood, with the same floor under every model."""
        (mean, _), residual = self._uniform(self.signal)
        given = 0.0 if self.levels is None else np.ptp(self.levels) ** 2
        scale = max(4 * np.mean(residual**2 / self.reach), 1e-6 * mean**2, given) or 1e-60
        return scale * np.array([1e-6 * min(self.reach.min(), 1), 1e-12, 1e-12])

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
        return Problem(self.samples[rows], self.signal[rows], self.levels)


def _two_points(values: Floats, weights: Floats) -> tuple[float, float]:
    """The two values of the two-point distribution that has the same mean, variance and skew."""
    mean = np.average(values, weights=weights)
    spread = np.sqrt(np.average((values - mean) ** 2, weights=weights))
    lean = np.average(((values - mean) / (spread or 1)) ** 3, weights=weights) / 2
    return mean + spread * (lean - np.hypot(lean, 1)), mean + spread * (lean + np.hypot(lean, 1))


def _solve(normal: Floats, right: Floats) -> Floats:
    """Solve normal equations whose unknowns differ in scale; one that nothing depends on comes out 0."""
    scale = 1 / np.sqrt(np.where(normal.diagonal() > 0, normal.diagonal(), 1))
    both = np.outer(scale, scale)
    return (np.linalg.inv(normal * both + 1e-14 * np.eye(len(scale))) * both) @ right


def _checked(levels: Any) -> tuple[float, float] | None:
    if levels is None:
        return None
    try:
        top, bottom = map(float, levels)
    except (TypeError, ValueError):
        raise InputError(f"levels are two numbers, (top, bottom), not {levels!r}.") from None
    if top == bottom or not np.isfinite(top - bottom):
        raise InputError(f"levels must be finite and different, not {levels!r}.")
    return top, bottom
