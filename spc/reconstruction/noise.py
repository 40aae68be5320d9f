"""The one place where each value gets its sigma."""

from typing import NamedTuple

import numpy as np

from spc.core import variances
from spc.core.calibration import Calibration
from spc.core.measurements import Floats, Measurements
from spc.decoders.spectral import subspace
from spc.reconstruction.scans import Grid
from spc.reconstruction.shown import Indices, Shown

FEWEST_REPLICATES, _ENOUGH_REPLICATES, _ENOUGH_SAMPLES = 15, 4096, 512
_OUTLYING = 5.0
"""Gaussian noise passes this many sigmas once in two million values, so what does is a fault."""
_SLACK = 1.05
"""A calibration stands if replicates show its noise to within this factor, beyond chance."""
_MANY_CHANNELS = 8
"""From so many on, channels share one fit of how the noise varies from value to value."""
_BY_CHANCE = 0.1
"""The share by which the measured noise of neighbouring channels differs where the true noise does not."""
_UNSEEN_PHOTONS = 0.05
_NEIGHBOURS, _HOT = 9, 1.5
"""A channel that seems so much noisier than its neighbours may hold a picture of its own instead."""


class Measured(NamedTuple):
    """What `Measurements` calls `noise`, `noise_samples` and `noise_law`."""

    sigma: Floats | None = None
    samples: Floats | None = None
    law: Floats | None = None


def measured(shown: Shown, light: Floats, calibration: Calibration | None) -> Measured:
    """The sigmas that need no picture: the calibration's, unless replicates refute them and give their own.

    Replicates pass the same light, so they differ by noise alone, whatever the scene. Without either, a scan
    may still prove its noise.
    """
    if not len(shown):
        return Measured()
    earlier, later = (each[:: len(each) // _ENOUGH_REPLICATES + 1] for each in shown.replicates)
    differences = shown.values(light, 1, later)
    differences -= shown.values(light, 1, earlier)
    known = np.isfinite(differences.sum(axis=1))
    earlier, later, differences = earlier[known], later[known], differences[known]
    if len(later) >= FEWEST_REPLICATES:
        _subtract_edge_loss(shown, (earlier, later), differences)
    # Replicates among small boxes say little of large ones, and the other way round.
    typical = len(later) >= FEWEST_REPLICATES and np.ptp(shown.energy) <= np.ptp(shown.energy[later])
    samples = differences[:_ENOUGH_SAMPLES].copy() if typical and light.shape[1] > 1 else None
    squares = np.square(differences, out=differences)
    squares /= 2
    grid = Grid.of(shown.extents) if shown.scan else None
    if calibration is not None and calibration.responds:
        law = None
        if grid is None:
            variance = shown.values(calibration.variance(light), 1)
        else:
            dark = calibration.variance(0 * light[:1])[0]
            law = np.array([dark, np.full_like(dark, calibration.shot)])
            variance = np.maximum(calibration.variance(grid.expected(light[shown.first])), _least(law))
        excess = np.median(squares / (variance[later] + 1e-300)) / 0.455 if typical else 1.0
        if abs(np.log(excess + 1e-300)) / 2 < np.log(_SLACK) + 2.5 / np.sqrt(len(later) + 1):
            return Measured(np.sqrt(variance, out=variance), samples, law)
    found = _of_scan(grid, light[shown.first], only_proven=True) if grid else Measured()
    # Between points that lie far apart, detail is as white as even noise is.
    is_dense = 2 * shown.energy.sum() > np.prod(shown.stacks[0].shape)
    if found.law is not None or (found.sigma is not None and is_dense):
        return found._replace(samples=samples)
    if not typical:
        return Measured()
    return Measured(_of_replicates(shown, light, (earlier, later), squares), samples)


def of_rounding(light: Floats, *shown: Shown) -> Floats:
    """The variance of a reading from a converter's steps, where they are too coarse for repeats to differ.

    A simulation may give whole numbers too, but only rounding moves the sums of pairs by a step.
    """
    if light.shape[1] >= _MANY_CHANNELS:
        return np.zeros(light.shape[1])
    moves = np.vstack([_between_replicates(each, light) for each in shown if len(each)])
    found = np.zeros(light.shape[1])
    for channel, readings in enumerate(light[:_ENOUGH_REPLICATES].T):
        span = np.fmax.reduce(readings) - np.fmin.reduce(readings)
        if span > 0 and (step := span * variances.resolution(readings / span)):
            steps = np.abs(np.nan_to_num(moves[:, channel])) / step
            if np.isclose(steps, 1).any() and np.allclose(steps, steps.round(), atol=1e-3):
                found[channel] = variances.rounding_variance(step)
    return found


def _between_replicates(shown: Shown, light: Floats) -> Floats:
    earlier, later = (each[:_ENOUGH_SAMPLES] for each in shown.replicates)
    return shown.values(light, 1, later) - shown.values(light, 1, earlier)


def _subtract_edge_loss(shown: Shown, replicates: tuple[Indices, Indices], differences: Floats) -> None:
    """Finer masks pass less light, which is no noise. On the whole frame, the judge has put it back."""
    earlier, later = replicates
    borders = shown.each(lambda stack: stack.inner_borders())
    sizes, finer = np.abs(differences).sum(axis=1), borders[later] - borders[earlier]
    if (usual := finer * (sizes <= _OUTLYING * np.quantile(sizes, 0.68))).any():
        differences -= np.outer(finer, usual @ differences / (usual @ usual))


def _of_replicates(
    shown: Shown, light: Floats, replicates: tuple[Indices, Indices], squares: Floats
) -> Floats:
    def fitted(light: Floats, squares: Floats) -> Floats:
        terms = np.column_stack(
            [1.0 + shown.paired, shown.energy, np.nan_to_num(shown.values(abs(light), 1))]
        )
        return terms @ _parts((terms[replicates[0]] + terms[replicates[1]]) / 2, squares)

    if light.shape[1] < _MANY_CHANNELS:
        return np.sqrt(np.column_stack([*map(fitted, light.T, squares.T)]))
    pooled = squares @ (1 / (squares.mean(axis=0) + 1e-300)) / light.shape[1]
    rows = fitted(light.sum(axis=1), pooled) + 1e-300
    usual = pooled <= _OUTLYING**2 * rows[replicates[1]]
    return np.outer(np.sqrt(rows), np.sqrt(usual / rows[replicates[1]] @ squares / usual.sum()))


def _of_scan(grid: Grid, values: Floats, only_proven: bool) -> Measured:
    """From the smooth parts of each channel's picture. Many channels are taken to be of one detector."""
    channels = values.shape[1]
    if (is_many := channels >= _MANY_CHANNELS) and _are_sparse_counts(values):
        law = np.outer([0.0, 1.0], np.ones(channels))
        return Measured(np.sqrt(np.maximum(grid.expected(values), _least(law))), law=law)
    # A sum of counts is a count too, and has enough photons where single channels have next to none.
    laws = [grid.law(each) for each in ([values.sum(axis=1)] if is_many else values.T)]
    if not all(each and (each.proven or not (only_proven or is_many)) for each in laws):
        return Measured()
    law = np.array([each[:2] for each in laws if each]).T
    if not law[1].any():  # Many channels tell each other's noise better than their sum does.
        return Measured() if is_many else Measured(np.sqrt(law[0]) * np.ones_like(values))
    if is_many:
        law = np.tile(law / [[channels], [1]], channels)
    return Measured(np.sqrt(np.maximum(law[0] + law[1] * grid.expected(values), _least(law))), law=law)


def of_picture(image: Floats) -> Floats | None:
    """Each pixel's white noise, as if the picture were a scan; None if it is too small to tell."""
    pixels = image.reshape(image.shape[0] * image.shape[1], -1)
    sigma = _of_scan(Grid((image.shape[0], image.shape[1]), np.arange(len(pixels))), pixels, False).sigma
    return None if sigma is None else sigma.reshape(image.shape)


def _are_sparse_counts(values: Floats) -> bool:
    """Whether they are small whole numbers, of which neighbouring channels differ as Poisson's law has it."""
    sample = values[:: values.size // (_ENOUGH_REPLICATES * _ENOUGH_SAMPLES) + 1]
    if not 0 < sample.mean() < _OUTLYING or sample.min() < 0 or (sample % 1).any() or sample.max() < 2:
        return False
    # Given the sum of two equal counts, their squared difference is that sum on average.
    sums, steps = sample[:, 1:] + sample[:, :-1], np.diff(sample, axis=1)
    few = (sums >= 2) & (sums <= 2 * _OUTLYING)
    return bool(few.sum() > _ENOUGH_SAMPLES / 8 and 0.8 < np.mean(steps[few] ** 2 / sums[few]) < 1.6)


def _least(law: Floats) -> Floats:
    """The variance where no photon was seen nearby, as some may yet have been expected."""
    return _UNSEEN_PHOTONS * law[1] ** 2


def separated(measurements: Measurements) -> tuple[Floats, Floats] | None:
    """The noise as a factor for each value times one for each channel, if it is measured or channels tell."""
    from scipy.ndimage import gaussian_filter1d

    sigma, samples = measurements.noise, measurements.noise_samples
    factors = None if sigma is None else _factors(sigma)
    # A few references or dark readings give each channel's noise too roughly to tell components from it.
    rough = measurements.noise_law is None and (samples is None or len(samples) < _ENOUGH_SAMPLES // 2)
    if sigma is None or rough:
        told = _across_channels(measurements)
        if told and (not factors or _typical(told) < _HOT * _typical(factors)):
            factors = told
    if factors is None or len(factors[1]) < _MANY_CHANNELS:
        return factors
    # The scatter of the estimates would be printed on every spectrum.
    even = gaussian_filter1d(factors[1], _NEIGHBOURS / 2)
    return factors[0], np.where(np.abs(factors[1] - even) < _BY_CHANCE * even, even, factors[1])


def _typical(factors: tuple[Floats, Floats]) -> float:
    return float(np.median(factors[0]) * np.median(factors[1]))


def _factors(sigma: Floats) -> tuple[Floats, Floats]:
    variance, rows = np.square(sigma), np.ones(len(sigma))
    for _ in range(3):
        channels = 1 / rows @ variance / len(rows)
        rows = variance @ np.divide(1, channels, out=0 * channels, where=channels > 0)
        rows = (rows / rows.mean()).clip(1e-6) if rows.any() else rows + 1
    return np.sqrt(rows), np.sqrt(1 / rows @ variance / len(rows))


def _across_channels(measurements: Measurements) -> tuple[Floats, Floats] | None:
    """What a few spectra leave of many channels is noise. None unless that is level and shapeless."""
    from scipy.ndimage import median_filter

    from spc.decoders.spectral import spots

    count, channels = measurements.values.shape
    if channels < _MANY_CHANNELS or not (most := subspace.most_components(count, channels)):
        return None
    energy, light = measurements.energy, np.abs(measurements.values.sum(axis=1))
    terms = np.column_stack([np.ones(count), energy, light * measurements.each(lambda stack: stack.solid)])
    rows, scales = np.ones(count), np.ones(channels)
    for _ in range(3):
        table = subspace.detail(measurements, rows)[0]
        table /= scales
        strengths, basis = subspace.leading(table)
        total, kept = float(np.vdot(table, table)), np.arange(most + 1)
        left = (total - np.append(0, np.cumsum(strengths[:most] ** 2))).clip(1e-14 * total + 1e-300)
        floors = np.sqrt(left / ((count - kept) * (channels - kept)))
        is_level = strengths[: most + 1] <= floors * subspace.noise_edge(count, channels)
        basis = basis[: is_level.argmax() if is_level.any() else most // 2]
        subspace.subtract(table, table @ basis.T, basis)
        free = 1 - np.square(basis).sum(axis=0)
        squares = np.vecdot(table.T, table.T) / ((count - len(basis)) * free.clip(0.05))
        own = np.sqrt(squares + 1e-14 * total / table.size) * scales
        around = median_filter(own, _NEIGHBOURS)
        # A channel that is a component by itself leaves nothing from which to tell its noise.
        scales = np.where((own > _HOT * around) | (free < 0.5), around, own).clip(1e-150)
        fitted = terms @ _parts(terms, np.vecdot(table, table) * rows**2) + 1e-300
        before, rows = rows, np.sqrt(fitted / np.mean(fitted / rows**2))
    is_noise = is_level.any() and not is_level[0] and not spots.has_pictures(measurements, before, table)
    return (rows, scales) if is_noise else None


def _parts(terms: Floats, squares: Floats) -> Floats:
    """The variance for each reading, for each lit mirror and for each unit of light."""
    scale = np.quantile(squares, 0.9) or squares.mean()
    means = terms.mean(axis=0)
    parts = np.divide(scale / terms.shape[1], means, out=np.zeros(len(means)), where=means > 0)
    for _ in range(4):
        usual = squares <= _OUTLYING**2 * (terms @ parts)
        parts = variances.refit(parts, terms[usual], squares[usual])
    return parts


def estimated(measurements: Measurements) -> Floats:
    """What the best picture leaves unexplained. Detail that too few readings cannot fix counts as noise."""
    from spc.decoders.edges import fitting
    from spc.decoders.imaging import general

    measurements = measurements.through(None)
    many = measurements.values.shape[1] >= _MANY_CHANNELS
    if measurements.noise is not None and many:
        return measurements.noise
    if many and (factors := _across_channels(measurements)):
        return np.outer(*factors)
    if measurements.noise is None and all(stack.solid for stack in measurements.patterns):
        grid = Grid.of(measurements.each(lambda stack: stack.extents()))
        if grid and (sigma := _of_scan(grid, measurements.values, only_proven=False).sigma) is not None:
            return sigma
    sigma = measurements.noise if (refitted := fitting.noise(measurements)) is None else refitted
    return general.noise(measurements) if sigma is None else sigma
