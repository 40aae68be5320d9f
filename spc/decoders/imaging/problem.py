"""Measurements as a well-scaled least-squares term in single precision."""

from copy import copy
from typing import Self

import numpy as np
from numpy.typing import NDArray

from spc._support import seeded
from spc.core.measurements import Measurements
from spc.decoders.imaging.lattice import Lattice
from spc.decoders.imaging.prior import Images, Singles
from spc.decoders.imaging.vectors import direction, dot, without
from spc.operators.walsh import Floats

_POWER_STEPS = 2
_FAINT = 1e-6
_PRECISE = 0.25
"""The share of the values, the least noisy, that have full weight."""


class Problem:
    """The misfit `|forward(x) - data|^2 / 2` of pictures x, one for each channel, in units of `unit`.

    Coloured noise is whitened. Each pattern is scaled to unit norm, or to less as far as its value is noisier
    than others. The nuisance is projected out, and the strong response of 0/1 masks to the mean level is
    turned down to that of any other direction. `data` has a spread of about 1.

    rate:   measurements for each point of the lattice.
    level:  each channel's mean level, if the patterns see it.
    gain:   the squared norm of `forward`.
    slope:  the rms gradient at a point when the misfit is as large as the data.
    noise:  the standard deviation of each channel's data, if known.
    """

    def __init__(self, measurements: Measurements, local: bool) -> None:
        self.lattice = lattice = Lattice(measurements, local)
        self.shape, self.points = lattice.shape, lattice.shape[0] * lattice.shape[1]
        self.rate = len(measurements) / self.points
        self._coloured = coloured = measurements.coloured
        uniform = self._whitened(lattice.forward(np.ones((1, *self.shape), np.float32)))[0].astype(float)
        read = measurements.values if coloured is None else measurements.values + coloured.removed
        norms, noise = _norms(measurements, lattice.pixels_per_point), measurements.noise
        if noise is not None:
            norms *= _excess_noise(noise / norms[:, None])
        nuisance = _orthonormal(self._whitened(measurements.nuisance.T) / norms)
        # Masks that all light about equally many mirrors cannot tell an offset from a brighter scene.
        if measurements.offset.any() and np.sum(without(nuisance[0], uniform / norms) ** 2) < 2:
            nuisance = nuisance[1:]
        values = _outside(nuisance, self._whitened(read.T) / norms)
        uniform = _outside(nuisance, uniform / norms)

        energy = float(dot(uniform, uniform))
        self.sees_level = energy > _FAINT
        level = dot(values, uniform) / (energy if self.sees_level else np.inf)
        self.unit = _units(values - np.outer(level, uniform), level)
        self.level = np.asarray(level / self.unit, np.float32)
        self.norms, self.noise = norms, None
        if noise is not None:
            self.noise = np.asarray(np.median(noise / norms[:, None], axis=0) / self.unit, np.float32)
        self.noiseless = self.noise is not None and bool((self.noise < 1e-9).all())

        self._values = np.ascontiguousarray(values / self.unit[:, None], np.float32)
        self._scales, self._uniform = np.array([1 / norms, uniform], np.float32)
        self._nuisance = nuisance[:, None].astype(np.float32)
        self._balance(energy / self.points)
        self.gain, self.slope = self._gains()

    def _whitened(self, series: Floats) -> Floats:
        return series if self._coloured is None else self._coloured.whitened(series)

    def _balance(self, level_gain: float) -> None:
        """Keep every reading, and let the mean level weigh no more than the strongest other direction."""
        everything = np.ones((1, len(self._scales)), bool)
        self._level_share = 1.0
        if level_gain > 2 * max(self.rate, 1):
            self._level_share = 0.0
            self._keep(everything)
            others = max(self._gains()[0], 1)
            self._level_share = min(others / level_gain, 1) ** 0.5
        self._keep(everything)

    def omitting(self, held: NDArray[np.bool_]) -> Self:
        """The problem less the `held` readings. More rows in `held` than channels repeat the channels."""
        part = copy(self)
        repeats = len(held) // len(self.level)
        part.level, part._values = np.tile(self.level, repeats), np.tile(self._values, (repeats, 1))
        part._keep(~held)
        return part

    def _keep(self, kept: NDArray[np.bool_]) -> None:
        self._kept = kept.astype(np.float32)
        self._kept_nuisance = _orthonormal(self._nuisance * self._kept)
        self._kept_uniform = direction(_outside(self._kept_nuisance, self._uniform * self._kept))
        self.data = self.weigh(self._values)

    def weigh(self, values: Singles) -> Singles:
        """From `responses` to the scale of `data`."""
        values = _outside(self._kept_nuisance, values * self._kept)
        if self._level_share < 1:
            values = without(self._kept_uniform, values, 1 - self._level_share)
        return values

    def responses(self, images: Images) -> Singles:
        """What every unit-norm pattern would read."""
        return self._whitened(self.lattice.forward(images)) * self._scales

    def forward(self, images: Images) -> Singles:
        return self.weigh(self.responses(images))

    def adjoint(self, values: Singles) -> Images:
        values = self.weigh(values) * self._scales
        return self.lattice.adjoint(values if self._coloured is None else self._coloured.adjoint(values))

    def in_value_units(self, errors: Singles) -> NDArray[np.float64]:
        """`errors` as residuals of the values themselves: under coloured noise, given the values before."""
        scales = self.norms if self._coloured is None else self.norms * self._coloured.deviations
        return -errors * scales * self.unit[:, None]

    def uniform_pictures(self) -> Images:
        """The best pictures without any detail."""
        return np.repeat(self.level, self.points).reshape(-1, *self.shape)

    def errors(self, images: Images) -> Singles:
        """Prediction less value for every reading, kept or not, with the nuisance fitted to those kept."""
        errors = self.responses(images) - self._values
        if len(self._nuisance):
            kept = self._nuisance * self._kept
            normal = np.einsum("jcn,kcn->cjk", kept, kept) + _FAINT * np.eye(len(kept))
            amounts = np.linalg.solve(normal, dot(kept, errors).T[..., None])[..., 0]
            errors -= amounts.astype(np.float32) @ self._nuisance[:, 0]
        return errors

    def _gains(self) -> tuple[float, float]:
        """`gain` and `slope`, from the mean and spread of the gains that a random probe meets."""
        probe = (seeded.uniform(0, np.arange(len(self._scales))) - 0.5).astype(np.float32)[None]
        means = []
        for _ in range(_POWER_STEPS):
            probe = direction(probe)
            echo = self.forward(self.adjoint(probe))
            means.append(abs(dot(probe, echo).item()))
            spread, probe = float(np.square(echo - means[-1] * probe).sum()) ** 0.5, echo
            if spread <= 1e-4 * means[-1]:
                break
        return max(means[-1] + 2 * spread, _FAINT), max(means[0] * self.rate, _FAINT) ** 0.5


def _units(deviations: Floats, level: Floats) -> NDArray[np.float64]:
    """Each channel's spread, by a measure that the few huge readings of coarse patterns do not sway."""
    units = np.maximum(1.25 * np.abs(deviations).mean(axis=1), 1e-4 * np.abs(level))
    return np.where(units > 0, units, units.max() or 1)


def _norms(measurements: Measurements, pixels_per_point: float) -> NDArray[np.float64]:
    """The norm of each pattern. Empty ones count as the smallest."""
    squares = measurements.energy.copy()
    # On a coarse lattice, a solid box weighs each point by all the pixels that it has there.
    squares *= np.where(measurements.each(lambda stack: stack.solid), squares.clip(1, pixels_per_point), 1)
    real = squares > 1e-9 * squares.max()
    return np.sqrt(np.where(real, squares, squares[real].min() if real.any() else 1))


def _excess_noise(sigma: NDArray[np.float64]) -> NDArray[np.float64]:
    """How much noisier each value is than the precise ones. Ranking those would only slow the solver."""
    typical = np.sqrt(np.mean((sigma / sigma.mean(axis=0).clip(1e-300)) ** 2, axis=1))
    return np.maximum(typical / (np.quantile(typical, _PRECISE) or np.inf), 1)


def _orthonormal(columns: Floats) -> Floats:
    """Vectors shaped (terms, ..., readings), made orthonormal in turn. One that adds nothing comes out 0."""
    done = np.zeros_like(columns)
    for term, column in enumerate(columns):
        rest = _outside(done[:term], direction(column))
        done[term] = direction(rest) * (dot(rest, rest) > _FAINT)[..., None]
    return done


def _outside(directions: Floats, vectors: Floats) -> Floats:
    for each in directions:
        vectors = without(each, vectors)
    return vectors
