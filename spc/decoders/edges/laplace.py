"""Fitting the scene model to any patterns, by Gauss-Newton steps on its mean over the posterior.

What the posterior's spread adds to a reading beyond the linear term counts as noise. So the fit begins broad,
when no local optimum can hold it, and sharpens as fast as the readings allow.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from spc.core import variances
from spc.core.measurements import Measurements
from spc.decoders.edges.curves import BEND, Curves
from spc.decoders.edges.levels import log_likelihood, predictable, tame
from spc.decoders.edges.priors import NONE, Group, Posterior, spectra
from spc.decoders.edges.samples import Floats
from spc.decoders.edges.scene import Scene
from spc.decoders.edges.shading import BEAM_TERMS, POWERS, times_terms
from spc.decoders.edges.weights import Weights

_WIDEST = 1 / 12
"""The widest blur, as a share of the frame. Beyond it an edge is shading."""
_LEAST_NOISE = np.array([1e-5, 1e-9, 1e-12, 1])
_ROUNDS, _PATIENCE, _MOST_SENSITIVE = 40, 5, 8
_STALE = 0.006
"""The share of the pixels that may change sides before the levels' responses are worked out again."""


class Readings:
    """Measurements as one signal: their channels in this `mix`, which also sets the contrast to about 1.

    The scene model has a blur of its own, so `measurements` are those `given` without any that is known.
    """

    def __init__(self, measurements: Measurements, mix: Floats, levels_given: bool = False) -> None:
        self.given, measurements = measurements, measurements.through(None)
        self.levels_given = levels_given
        self.measurements, self.mix, self.signal = measurements, mix, measurements.values @ mix
        self.sensing, self.weights = measurements.sensing, Weights(measurements)
        self.nuisance = measurements.nuisance / np.abs(measurements.nuisance).max(axis=0)
        self.energy, self.total = measurements.energy, measurements.uniform
        measured = 0 * self.energy if measurements.noise is None else measurements.noise**2 @ mix**2
        # As in `levels.Model`. A balanced pattern reads nothing from a patch of wrong level.
        patchy = np.maximum(self.total**2 - 9 * self.energy, 0)
        self.noise_terms = np.column_stack([np.ones(len(measured)), self.energy, patchy, measured])

    def mean_square(self, errors: Floats, fitted: "Fitted") -> float:
        """With each pattern scaled to unit norm, as the general decoders measure it."""
        counted = fitted.kept & (self.energy > 0) & predictable(fitted.leverage)
        # A mask that is far more sensitive to the levels than the rest, as the all-on one is, would rule.
        sensitivity = 1 + self.noise_terms[:, 2] / np.maximum(self.energy, 1e-300)
        counted &= sensitivity <= _MOST_SENSITIVE * np.quantile(sensitivity, 0.9)
        return float(np.mean(errors[counted] ** 2 / self.energy[counted])) if counted.any() else np.inf


class Layout:
    """Where each kind of unknown lies in the vector of them all, and the groups that share a prior."""

    def __init__(self, curves: Curves, nuisances: int) -> None:
        frequency = curves.terms[1]
        sizes = len(frequency), 2 * len(POWERS), BEAM_TERMS, 2, nuisances
        self.count, self.room = sum(sizes), len(curves.points) * max(curves.shape) ** 2
        self.curve, levels, self.beam, self.blur, self.offsets = np.split(
            np.arange(self.count), np.cumsum(sizes)[:-1]
        )
        self.levels, waves, alike = levels.reshape(2, -1), frequency > 0, np.ones((1, 1))
        self.shapes = []
        if BEND in frequency:
            self.shapes.append(Group.of(self.curve[frequency == BEND], alike, 1e-2, self.room))
        if waves.any():
            unknowns, candidates = Group.of(
                self.curve[waves], spectra(frequency[waves]), 1e-3, self.room / 20
            )
            self.shapes.append(Group(unknowns, candidates + curves.least_variances[waves]))
        falling = np.array([[0.02], [0.1], [0.4]]) ** (POWERS[1:].sum(axis=1) - 1)
        sides = (Group.of(level[1:], falling, 1e-8, 0.1) for level in self.levels)
        self.shading = [Group.of(self.beam, alike, 1e-7, 0.1), *sides]


@dataclass(frozen=True, eq=False)
class Fitted:
    """A scene with its posterior.

    posterior:   of the unknowns, as `layout` orders them.
    noise:       the parts of each reading's variance. `variance` has the posterior's `nonlinear` share too.
    leverage:    the share of each reading that went into its own prediction.
    kept:        which readings are no glitches.
    blur:        the blur's variance as it would be if it could be negative.
    """

    scene: Scene
    layout: Layout
    offsets: Floats
    noise: Floats
    prior: Floats
    posterior: Posterior
    residual: Floats
    variance: Floats
    nonlinear: Floats
    leverage: Floats
    kept: NDArray[np.bool_]
    blur: float
    evidence: float

    @property
    def held_out(self) -> Floats:
        """The error with which each reading is predicted from the others."""
        return self.residual / (1 - self.leverage)


def fit(readings: Readings, scene: Scene, goal: float = np.inf) -> Fitted:
    """Go on from `scene`, whose variances say how far off it may be.

    It gives up early once the mean held-out square, per unit of energy, plainly will not fall to `goal`.
    """
    descent = _Descent(readings, scene)
    history: list[tuple[float, float]] = []
    for _ in range(_ROUNDS):
        before, fitted = descent.scene, descent.step()
        if not history or fitted.evidence > max(history)[0]:
            best = fitted
        history.append((fitted.evidence, readings.mean_square(fitted.held_out, fitted)))
        evidence, errors = np.transpose(history)
        errors = np.minimum.accumulate(errors)  # A step that first takes up a blur or a beam may lose ground.
        moved, spread = np.mean((fitted.scene.heights - before.heights) ** 2), fitted.scene.variances.mean()
        still = moved < 0.03 * spread + 1e-6 and abs(np.log(before.variances.mean() / spread)) < 0.1
        # The pixels of a hard edge can flip to and fro for ever.
        stalled = evidence[-_PATIENCE:].max() < evidence[:-_PATIENCE].max(initial=-np.inf) + 1
        hopeless = len(errors) > 2 and errors[-1] * (errors[-1] / errors[-3]) ** 3 > goal < errors[-1]
        if stalled or hopeless or (still and len(evidence) > 1 and abs(evidence[-1] - evidence[-2]) < 1):
            break
    return best if stalled else fitted


class _Descent:
    def __init__(self, readings: Readings, scene: Scene) -> None:
        self.readings, self.layout = readings, Layout(scene.curves, readings.nuisance.shape[1])
        layout, (shapes, frequency) = self.layout, scene.curves.terms
        self.groups = layout.shapes + layout.shading * (not readings.levels_given)
        self.prior, self.centre, self.unknowns = np.zeros((3, layout.count))
        self.prior[layout.curve] = np.where(frequency > 0, 0.1 * (2 * np.pi * frequency) ** -2.0, layout.room)
        self.prior[layout.levels[:, 0]] = (10 + scene.levels[:, 0] ** 2) * (not readings.levels_given)
        self.prior[layout.levels[:, 1:]] = np.mean(scene.levels[:, 1:] ** 2)
        self.prior[layout.beam] = np.mean(scene.beam**2)
        self.prior[layout.offsets] = np.quantile(readings.signal**2, 0.9)
        self.prior += NONE
        self.centre[layout.levels[:, 0]] = scene.levels[:, 0]
        weighted = shapes.T / (0.1 * scene.variances.mean())
        curve = Posterior.of(weighted @ shapes, weighted @ scene.heights, self.prior[layout.curve]).mean
        self.unknowns[np.r_[layout.curve, layout.beam, layout.blur]] = np.r_[curve, scene.beam, scene.blur]
        self.unknowns[layout.levels] = scene.levels
        self.scene = self._drawn = replace(scene, heights=shapes @ curve)
        self._by_light = light_responses(readings, self.scene)
        self.unknowns[layout.offsets] = _median_offsets(readings, self._residual())
        self.noise, self.kept = _first_noise(readings, self._residual())

    def step(self) -> Fitted:
        readings, layout, scene = self.readings, self.layout, self.scene
        changed = np.abs(scene.cover - self._drawn.cover).mean()
        if changed + np.abs(scene.beam - self._drawn.beam).sum() / 20 > _STALE:
            self._drawn, self._by_light = scene, light_responses(readings, scene)
        by_edge, nonlinear = _edge_responses(readings, scene)
        design = np.column_stack([by_edge[:, :-2], self._by_light, by_edge[:, -2:], readings.nuisance])
        variance = readings.noise_terms @ self.noise + nonlinear
        # The blur may change by about its own size in a step, and has no other prior.
        self.centre[layout.blur[0]], width = scene.blur[0], (scene.widths + scene.variances).mean()
        self.prior[layout.blur] = np.array([width, scene.blur[0] / 2]) ** 2 * (not scene.hard) + NONE
        residual, weighted = self._residual(), design.T * (self.kept / variance)
        posterior = self._posterior(weighted @ design, weighted @ residual)
        wanted, blur = self.centre + posterior.mean, layout.blur[0]
        free = wanted[blur]
        # A blur within its standard error of none is taken as none.
        supported = free - posterior.covariance[blur, blur] / free if free > 0 else 0.0
        excess = free - np.clip(supported, 0, (_WIDEST * max(scene.curves.shape)) ** 2)
        wanted -= posterior.covariance[blur] * excess / posterior.covariance[blur, blur]
        left = residual - design @ (wanted - self.unknowns)
        leverage = np.einsum("ij,ji->i", design, posterior.covariance @ weighted).clip(0, 0.999)
        self._refit_noise(left, leverage, variance, nonlinear)
        self._move(wanted - self.unknowns, posterior.covariance[np.ix_(layout.curve, layout.curve)])
        return Fitted(
            self.scene,
            layout,
            self.unknowns[layout.offsets],
            self.noise,
            self.prior.copy(),
            posterior,
            left,
            variance,
            nonlinear,
            leverage,
            self.kept,
            free,
            log_likelihood(left, variance) - posterior.occam,
        )

    def _residual(self) -> Floats:
        expected = self.readings.sensing.forward(self.scene.picture[None])[0]
        return self.readings.signal - expected - self.readings.nuisance @ self.unknowns[self.layout.offsets]

    def _posterior(self, hessian: Floats, gradient: Floats) -> Posterior:
        """Groups take their turns, or all would claim the same feature of the readings at once."""
        posterior = Posterior.of(hessian, gradient, self.prior, self.unknowns - self.centre)
        for group in self.groups:
            chosen = group.expected(posterior.information[group.unknowns], posterior.gradient[group.unknowns])
            if np.abs(np.log(chosen / self.prior[group.unknowns])).max() > 0.3:
                self.prior[group.unknowns] = chosen
                posterior = Posterior.of(hessian, gradient, self.prior, self.unknowns - self.centre)
        return posterior

    def _refit_noise(self, residual: Floats, leverage: Floats, variance: Floats, nonlinear: Floats) -> None:
        self.kept = kept = tame(residual**2 / variance / (1 - leverage))
        terms = np.column_stack([self.readings.noise_terms, nonlinear])
        # The steps multiply, so a part that has died away is first brought back within their reach.
        parts, least = np.append(self.noise, 1), np.append(_LEAST_NOISE, 1)
        parts[:2] = np.maximum(
            parts[:2], 1e-3 * np.quantile(variance[:, None] / (terms[:, :2] + 1e-9), 0.1, 0)
        )
        self.noise = variances.refit(parts, terms[kept], residual[kept] ** 2, 1 - leverage[kept], least, 8)[
            :-1
        ]

    def _move(self, step: Floats, covariance: Floats) -> None:
        """Go no further than the linearisation holds, and narrow the posterior by degrees."""
        layout, scene, shapes = self.layout, self.scene, self.scene.curves.terms[0]
        moves = (shapes @ step[layout.curve]) ** 2
        size = max(
            np.sqrt(np.mean(moves / (scene.widths + scene.variances))), 2 * abs(step[layout.beam]).max(), 1
        )
        self.unknowns = unknowns = self.unknowns + step / size
        spreads = np.einsum("ij,ij->i", shapes @ covariance, shapes).clip(1e-8)
        spreads = np.maximum(np.sqrt(spreads * np.maximum(scene.variances, spreads)), moves / size**2 / 4)
        self.scene = Scene(
            scene.curves,
            shapes @ unknowns[layout.curve],
            np.minimum(spreads, (max(scene.curves.shape) / 8) ** 2),
            unknowns[layout.levels],
            unknowns[layout.beam],
            unknowns[layout.blur],
            scene.hard,
        )


def _median_offsets(readings: Readings, residual: Floats) -> Floats:
    offsets = np.zeros(readings.nuisance.shape[1])
    if (carriers := readings.measurements.offset > 0).any():
        faintest = carriers & (readings.energy <= np.quantile(readings.energy[carriers], 0.05))
        offsets[0] = np.median(residual[faintest])
    return offsets


def _first_noise(readings: Readings, residual: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """A start that is a picture's or another fit's has absorbed some of the noise, so this errs high."""
    terms, squares = readings.noise_terms, residual**2
    parts = np.median(squares) / (np.mean(terms, axis=0) + 1e-30) * terms.any(axis=0) + _LEAST_NOISE
    parts[2] = 1e-4
    for _ in range(3):
        kept = tame(squares / (terms @ parts))
        parts = variances.refit(parts, terms[kept], squares[kept], least=_LEAST_NOISE)
    return parts, kept


def light_responses(readings: Readings, scene: Scene) -> Floats:
    """The derivatives of the readings by the terms of the two levels and of the beam."""
    top, every, beam = scene.light * scene.cover, slice(None), slice(1, 1 + BEAM_TERMS)
    parts = (top, every), (scene.light - top, every), (scene.picture, beam)
    return np.vstack([readings.sensing.forward(times_terms(*part)) for part in parts]).T.astype(np.float64)


def _edge_responses(readings: Readings, scene: Scene) -> tuple[Floats, Floats]:
    """The derivatives of the readings by the curves' terms and the blur, and the variance that they miss."""
    rim, spread = scene.rim, scene.variances
    pictures = rim.cover[1:] * scene.contrast.ravel()[rim.pixels]
    slope, bend, twist = readings.weights.sums(rim.pixels, rim.nodes, len(spread), pictures)
    # The second and third Hermite terms, scaled up to the whole series as it is for random weights.
    sharp, broad = np.sqrt(scene.widths), np.sqrt(scene.widths + spread)
    series = 4 * broad**2 / (broad + sharp) ** 2 / (1 + spread / broad**2 / 2)
    nonlinear = (series * spread**2 / 2) @ bend**2 + (series * spread**3 / 6) @ twist**2
    return np.vstack([scene.curves.terms[0].T @ slope, scene.stretch @ bend / 2]).T, nonlinear
