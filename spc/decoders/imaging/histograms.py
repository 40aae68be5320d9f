"""A scan of histograms with few photons in each, such as a lidar's, by shrinking their detail scale by scale.

The picture is a linear mixture of a few shrunken layers of detail. Its shares minimise an unbiased estimate
of the squared error, for which each photon is left out of its own prediction (PURE-LET, after Luisier, Blu
and Unser).
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d

from spc.core.measurements import Floats, Measurements
from spc.core.result import Known, Result
from spc.decoders import contest
from spc.decoders.imaging import photons
from spc.decoders.imaging.prior import Singles

_WIDTHS, _DURATIONS = (0, 0.6, 1.2, 2.4, 4.8, 9.6), (0, 1, 3)
"""Standard deviations of the blurs, in pixels and in bins."""
_SIGMAS = 3.0
"""Detail that stands this far out of its shot noise may have a share of its own."""
_FEWEST_BINS, _MOST_PHOTONS, _ENOUGH_CELLS = 8, 4.0, 1 << 20
"""With more photons in a bin on average, the noise is Gaussian enough for the general decoders."""


class _Blur(NamedTuple):
    """Blurred `counts`, and the weight that each has in its own cell."""

    counts: Singles
    own: Singles


def suits(measurements: Measurements) -> bool:
    law, values = measurements.noise_law, measurements.values
    if law is None or values.shape[1] < _FEWEST_BINS or not photons.is_counted_scan(measurements):
        return False
    return bool(values.min() >= 0 and values.mean() < _MOST_PHOTONS * law[1].mean())


def contested(measurements: Measurements, incumbent: Callable[[Measurements], Result]) -> Result:
    """This picture or the `incumbent`'s, whichever better predicts photons that are kept from both."""
    counts, photon = _counts(measurements)
    held = np.random.default_rng(0).binomial(np.rint(counts).astype(np.int64), 1 / contest.FOLDS)
    rows, columns = measurements.each(lambda stack: stack.extents()).T[:2]
    thinned = replace(measurements, values=(counts - held)[rows, columns] * photon, flat=None)
    rivals = _cleaned((counts - held).astype(np.float32))[0], incumbent(thinned).image / photon
    if contest.lead_on_counts(*rivals, held * (contest.FOLDS - 1.0)).loses:
        return incumbent(measurements)
    clean, risk = _cleaned(counts)
    flat = np.ones(measurements.shape) if measurements.flat is None else measurements.flat
    unit = photon * np.divide(1, flat, out=np.zeros(flat.shape), where=flat > 0)[..., None]
    # Shot noise and lost detail both grow with the light.
    error = np.sqrt(risk * (clean + clean.mean() / contest.FOLDS) / (clean.mean() * (1 + 1 / contest.FOLDS)))
    image = clean * unit
    return Result(image, "histograms", {"photon": photon}, uncertainty=Known(image, error * unit))


def _counts(measurements: Measurements) -> tuple[Singles, float]:
    """Shaped (height, width, bins), and the reading of one photon."""
    assert measurements.noise_law is not None
    photon = float(measurements.values[measurements.values > 0].min())
    photon = (
        photon if photon > measurements.noise_law[1].mean() / 2 else float(measurements.noise_law[1].mean())
    )
    return (measurements.values / photon).astype(np.float32)[photons.places(measurements)], photon


def _cleaned(counts: Singles) -> tuple[Floats, float]:
    """The expected counts, and their mean squared error."""
    step = counts.size // _ENOUGH_CELLS + 1
    cells = np.s_[:] if step == 1 else np.random.default_rng(0).integers(counts.size, size=_ENOUGH_CELLS)
    sample = counts.ravel()[cells]
    lit = np.flatnonzero(sample)
    layers, foreseen = [], []
    for shrink, blurs in _layers(counts):
        seen = [_Blur(*(part.ravel()[cells] for part in each)) for each in blurs]
        layers.append(shrink(*seen))
        foreseen.append(
            shrink(*(_Blur(each.counts[lit] - each.own[lit], each.own[lit]) for each in seen)) @ sample[lit]
        )
    table = np.array(layers, float)
    gram = table @ table.T
    shares = np.linalg.solve(gram + 1e-6 * np.diag(gram.diagonal() + 1e-9), foreseen)
    clean = sum(
        share * shrink(*blurs) for share, (shrink, blurs) in zip(shares, _layers(counts), strict=True)
    )
    risk = float(sample @ (sample - 1.0) - shares @ foreseen) / len(sample)
    # Chance may take the estimate below what even the widest blur lets through.
    return np.maximum(clean, 0, dtype=float), max(risk, counts.mean() / (4 * np.pi * _WIDTHS[-1] ** 2))


def _layers(counts: Singles) -> Iterator[tuple[Callable[..., Singles], tuple[_Blur, ...]]]:
    """Each layer as a function of some blurs, cell by cell, so that a photon can be left out exactly."""
    for duration in _DURATIONS:
        timed = gaussian_filter1d(counts, duration, axis=2) if duration else counts
        blurs = (
            _Blur(gaussian_filter(timed, width, axes=(0, 1)), _own(counts.shape, (width, width, duration)))
            for width in _WIDTHS
        )
        for fine, coarse in pairwise(blurs):
            yield _detail, (fine, coarse)
            yield _strong_detail, (fine, coarse)
        yield _ground, (coarse,)


def _own(shape: tuple[int, ...], widths: tuple[float, ...]) -> Singles:
    """The weight that a blur gives each cell's own count. Reflection makes that larger near the ends."""
    diagonals = []
    for length, width in zip(shape, widths, strict=True):
        short = min(length, 2 * int(4 * width) + 3)
        diagonal = gaussian_filter(np.eye(short, dtype=np.float32), (0, width)).diagonal()
        diagonals.append(np.insert(diagonal, short // 2, [diagonal[short // 2]] * (length - short)))
    return np.einsum("i,j,k", *diagonals)


def _ground(blur: _Blur) -> Singles:
    return blur.counts


def _detail(fine: _Blur, coarse: _Blur) -> Singles:
    return fine.counts - coarse.counts


def _strong_detail(fine: _Blur, coarse: _Blur) -> Singles:
    detail = _detail(fine, coarse)
    variance = fine.own / 2 * (np.abs(coarse.counts) + fine.own)
    return -detail * np.expm1(-np.square(detail) / (_SIGMAS**2 * variance))
