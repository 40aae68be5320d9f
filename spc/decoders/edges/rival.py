"""A scene without an edge: any picture whose spectrum falls as a photograph's does.

It is Gaussian, so its marginal likelihood and its mean have closed forms, and cost far less than a general
decoder. An edge has to beat it, and may start from it.
"""

import numpy as np

from spc.core.evidence import TERM
from spc.core.measurements import Measurements
from spc.decoders import cosines
from spc.decoders.edges import sums
from spc.decoders.edges.fitting import Decoded
from spc.decoders.edges.levels import log_likelihood, predictable
from spc.decoders.edges.samples import Floats, Samples

_MODES = 120
_FINE_DETAIL = 0.01
"""The variance of each pixel about the modes, as a share of the squared contrast."""


class Regression:
    """A signal as `modes` with a Gaussian prior, any amounts of the `known` columns, and noise.

    The prior's scale and that of the noise's `variance` are the likeliest. The second is at least `floor`.
    """

    def __init__(self, signal: Floats, modes: Floats, known: Floats, variance: Floats, floor: float) -> None:
        self._deviation = deviation = np.sqrt(variance)[:, None]
        self._known, self._unmix = known / deviation, np.linalg.pinv(known / deviation, 1e-9)
        table = np.column_stack([modes, signal]) / deviation
        self._removed = self._unmix @ table
        self._table = table = table - self._known @ self._removed
        gram = table.T @ table
        strengths, self._directions = np.linalg.eigh(gram[:-1, :-1])
        strengths, seen = strengths.clip(0), gram[-1, :-1] @ self._directions
        amplitudes = np.logspace(-2, 9, 34)[:, None] / (strengths.max(initial=0) or 1)
        gains = amplitudes / (1 + amplitudes * strengths)
        squares = gram[-1, -1] - gains @ seen**2
        scale = np.maximum(squares / len(table), floor)
        costs = squares / scale + len(table) * np.log(scale) + np.log1p(amplitudes * strengths).sum(axis=1)
        self.log_evidence, self._gains = (
            float(-costs.min() / 2 - np.log(deviation).sum()),
            gains[costs.argmin()],
        )

    def solve(self) -> tuple[Floats, Floats]:
        """The amounts of the modes and of the known columns."""
        seen = self._table[:, -1] @ self._table[:, :-1] @ self._directions
        amounts = self._directions @ (self._gains * seen)
        return amounts, self._removed[:, -1] - self._removed[:, :-1] @ amounts

    def held_out_error(self, energy: Floats) -> float:
        """The mean square, per unit of energy, with which each value is predicted from the others."""
        turned, signal = self._table[:, :-1] @ self._directions, self._table[:, -1]
        leverage = turned**2 @ self._gains + np.einsum("ij,ji->i", self._known, self._unmix)
        residual = signal - turned @ (self._gains * (signal @ turned))
        errors, counted = residual * self._deviation[:, 0], predictable(leverage) & (energy > 0)
        return float(np.mean((errors / np.maximum(1 - leverage, 1e-3))[counted] ** 2 / energy[counted]))


class Photograph:
    """The rival for any patterns."""

    def __init__(self, measurements: Measurements) -> None:
        self._measurements = measurements
        self._sensing = sensing = measurements.through(None).sensing
        self._cosines = cosines.smoothest(measurements.shape, _MODES)
        self._sizes = np.sqrt(self._cosines.power)
        if measurements.flat is None:
            read = np.vstack([cosines.responses(stack, len(self._sizes)) for stack in measurements.patterns])
        else:
            read = self._cosines.read_by(sensing)
        self._modes = (read * self._sizes)[:, 1:]
        self._known, self.energy = measurements.featureless, measurements.energy

    def regression(
        self, mix: Floats, variance: Floats | None = None, less: Floats | float = 0.0
    ) -> Regression:
        """Of channels in a `mix` that makes the contrast about 1. The noise is as measured unless given."""
        if variance is None:
            noise = self._measurements.noise
            variance = np.full(len(self.energy), _FINE_DETAIL) if noise is None else noise**2 @ mix**2
        variance = variance + _FINE_DETAIL * self.energy + 1e-9
        return Regression(self._measurements.values @ mix - less, self._modes, self._known, variance, 1e-6)

    def noise(self, mix: Floats) -> float:
        """The usual variance per unit of energy; 0 if it was not measured."""
        noise, lit = self._measurements.noise, self.energy > 0
        return 0.0 if noise is None else float(np.median(noise[lit] ** 2 @ mix**2 / self.energy[lit]))

    def mix(self) -> Floats | None:
        """The one in which the readings vary most; None if they are a uniform scene's."""
        norms = np.sqrt(self.energy[self.energy > 0, None])
        known, values = (each[self.energy > 0] / norms for each in (self._known, self._measurements.values))
        varying = values - known @ np.linalg.lstsq(known, values)[0]
        mix = np.linalg.svd(varying, full_matrices=False)[2][0]
        spread = (varying @ mix).std()
        return mix * np.copysign(0.5, mix.sum()) / spread if spread > 1e-9 * np.abs(values).max() else None

    def corrected(self, mix: Floats, picture: Floats) -> tuple[Floats, float]:
        """The picture plus the posterior mean of what it lacks, and the held-out error per unit of energy."""
        regression = self.regression(mix, less=self._sensing.forward(picture[None])[0])
        amounts, known = regression.solve()
        picture = picture + self._cosines.picture(np.append(0, amounts) * self._sizes) + known[0]
        return picture, regression.held_out_error(self.energy)


def log_bayes_factor(edge: Decoded) -> float:
    """For whole steps between two levels against a photograph, on the same readings."""
    problem, model, samples = edge.fit.problem, edge.fit.model, edge.fit.problem.samples
    variance, kept = problem.variance(model), problem.precision(model, edge.above) > 0
    evidence = edge.fit.evidence - TERM * (1 + (0 if edge.fit.beam is None else len(edge.fit.beam)))
    if not model.contrast:
        evidence = log_likelihood(problem.residual(model, 0.0), variance)
    # A glitch is one to both, but costs the edge more, which may have made it one by being wrong.
    evidence += np.log(variance[~kept]).sum() / 2 + sums.WILD**2 / 4 * np.count_nonzero(~kept)
    variance = (variance + _FINE_DETAIL / 2 * model.contrast**2 * samples.runs.mirrors)[kept]
    # Noise-free readings have the same floor under both.
    floor = float(np.mean(problem.noise_terms[kept, :3] @ problem.least_noise[:3] / variance))
    known = np.column_stack([problem.total, samples.unpaired * (not samples.offset_known)])
    rival = Regression(problem.signal[kept], _column_modes(samples)[kept], known[kept], variance, floor)
    return float(evidence - rival.log_evidence)


def _column_modes(samples: Samples) -> Floats:
    """What each run reads from the modes, at a cost that does not grow with the frame."""
    height, runs = samples.shape[0], samples.runs
    modes = cosines.smoothest(samples.shape, _MODES)
    bands = min(height, 3 * modes.rows.max() + 1)
    vertical = sums.band_weights(samples, bands) @ cosines.waves(bands, modes.rows.max() + 1)
    running = np.cumsum(np.pad(modes.across, ((1, 0), (0, 0))), axis=0, dtype=float)
    left = runs.column - runs.width // 2
    horizontal = (running[left + runs.width] - running[left]) / np.maximum(runs.width, 1)[:, None]
    return (vertical[:, modes.rows] * horizontal[:, modes.columns] * np.sqrt(modes.power))[:, 1:]
