"""Channels decoded together: a picture for each of the few spectra that stand above the noise."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from spc.core.measurements import Floats, Measurements
from spc.core.result import Result
from spc.decoders.edges.samples import orientation
from spc.decoders.imaging import frames
from spc.decoders.imaging.problem import Problem
from spc.decoders.spectral import spots, subspace
from spc.reconstruction import noise
from spc.reconstruction.pixel_errors import with_error

Decoder = Callable[[Measurements], Result]

_FEWEST_READINGS = 32
_ALIKE = 0.7
"""Channels that are all kept are still mixed if one component has this share of their variance."""
_CLEAN = 30.0
"""A component with this many times the variance of its noise is limited by too few readings, not by noise."""
_FINEST_COMPLETE, _FINEST_COMPRESSED = 1e-9, 1e-3
"""The share of a channel's spread below which nothing is sought, with and without a value for each pixel."""


def decode(measurements: Measurements, each: Decoder, general: Decoder) -> Result:
    """`each` decodes the components, or the channels themselves if they have little in common.

    Two shaded regions show up to three spectra. More go to `general`, unless the patterns are for edges.
    """
    count, channels = measurements.values.shape
    if channels == 1 or count < _FEWEST_READINGS:
        return each(measurements)
    frames.check(measurements, bytes_per_pixel=24)
    if (found := Components.of(measurements)) is None:
        return each(measurements)
    mixed = measurements.mixed(found.mixtures)
    is_partial = count < np.prod(measurements.shape)
    may_be_edge = len(found.spectra) <= 3 or (is_partial and orientation(mixed) is not None)
    result = with_error((each if may_be_edge else general)(mixed), "auto", mixed)
    image = found.channels(np.atleast_3d(result.image))
    settings = result.settings | {"components": len(found.spectra)}
    if "levels" in settings:
        settings["levels"] = found.channels(np.reshape(settings["levels"], (2, -1))).tolist()
    return replace(result, image=image, settings=settings, uncertainty=_Uncertainty(found, result))


@dataclass(frozen=True, eq=False)
class Components:
    """The scene is `pictures @ spectra + level`, and `values @ mixtures` are the readings of the pictures.

    level:  the even light that no component holds.
    variance:  what noise leaves in each entry of `spectra`.
    """

    mixtures: Floats
    spectra: Floats
    level: Floats
    variance: Floats

    @classmethod
    def of(cls, measurements: Measurements) -> Self | None:
        """None if nothing is gained by mixing the channels."""
        if (sigma := noise.separated(measurements)) is None:
            return None
        (count, channels), (rows, scales) = measurements.values.shape, sigma
        table, amounts = subspace.detail(measurements, rows)
        finest = _FINEST_COMPLETE if count >= np.prod(measurements.shape) else _FINEST_COMPRESSED
        scales = np.maximum(scales, finest * np.sqrt(np.vecdot(table.T, table.T) / count))
        if not scales.any():
            return None
        scales = np.where(scales > 0, scales, scales.max())
        table /= scales
        strengths, basis = subspace.leading(table)
        kept = max(int(np.sum(strengths > subspace.noise_edge(count, channels))), 1)
        clean = strengths**2 > _CLEAN * count
        if kept <= subspace.most_components(count, channels):
            basis, variance = _spectra(measurements, rows, table, basis[:kept], strengths[:kept])
        elif (
            channels <= subspace.most_components(count, 2 * channels)
            and not clean.all()
            and _are_alike(table)
        ):
            variance = np.zeros(channels)
        else:
            return None
        level = _level(measurements, amounts) / scales
        basis *= np.where(basis @ level < 0, -1, 1)[:, None]
        turn = _to_bands(basis) if clean[: len(basis)].all() else np.eye(len(basis))
        back = np.linalg.inv(turn)
        return cls(
            (basis / scales).T @ turn,
            back @ basis * scales,
            (level - basis @ level @ basis) * scales,
            np.outer(back**2 @ variance, scales**2),
        )

    def channels(self, pictures: Floats) -> Floats:
        image = pictures @ self.spectra
        image += self.level
        return image


def _spectra(
    measurements: Measurements, rows: Floats, table: Floats, basis: Floats, strengths: Floats
) -> tuple[Floats, Floats]:
    """Orthonormal rows that span the leading components and any rare materials, and their entries' variance.

    `table` is overwritten.
    """
    count, channels = table.shape
    subspace.subtract(table, table @ basis.T, basis)
    energies = np.maximum(strengths**2 - count, channels)
    noisy = np.vstack([basis * np.sqrt(energies)[:, None], spots.spectra(measurements, rows, table)])
    smooth, left = subspace.smoothed(noisy)
    columns, triangle = np.linalg.qr(smooth.T)
    return columns.T, left / np.maximum(np.diag(triangle) ** 2, left * channels + 1)


def _to_bands(basis: Floats) -> Floats:
    """The turn from components to as many unlike channels, whose pictures, being light, are not negative."""
    from scipy.linalg import qr

    return basis[:, qr(basis, mode="r", pivoting=True)[1][: len(basis)]]


def _are_alike(table: Floats) -> bool:
    standard = table / np.linalg.norm(table, axis=0).clip(1e-300)
    return bool(np.linalg.norm(standard, 2) ** 2 > _ALIKE * table.shape[1])


def _level(measurements: Measurements, amounts: Floats) -> Floats:
    """The even light that the decoders would see in these `amounts` of the plain columns."""
    plain = Problem(measurements.reading(measurements.featureless), True)
    return plain.level * plain.unit @ amounts


@dataclass(frozen=True, eq=False)
class _Uncertainty:
    """The errors of the components' pictures, and those of their spectra."""

    components: Components
    decoded: Result

    def __call__(self, image: Floats) -> Floats | None:
        if self.decoded.error is None:
            return None
        found, pictures = self.components, np.atleast_3d(self.decoded.image)
        swings = np.square(pictures - pictures.mean(axis=(0, 1)))
        parts = np.dstack([np.square(self.decoded.error), swings])
        error = parts @ np.vstack([np.square(found.spectra), found.variance])
        for line, given, own in zip(error, image, pictures, strict=True):
            line[:] = np.sqrt(line + np.square(given - found.channels(own)))
        return error
