"""Materials that fill too few pixels to stand out of the whole table, but stand out where they are."""

import numpy as np
from scipy.ndimage import uniform_filter
from scipy.special import chdtri

from spc.core.measurements import Floats, Measurements
from spc.operators.sensing import Sensing

_SIDES = 1, 3, 5, 9, 17
_MOST_BANDS = 64
"""Neighbouring channels are pooled into so many bands, as each one adds noise to the test."""
_SHORTLIST, _MOST_SPOTS, _PICTURES_AT_ONCE = 8, 6, 16
_FALSE_ALARMS = 0.01
_GATHERED = 1.3


def spectra(measurements: Measurements, rows: Floats, rest: Floats) -> Floats:
    """The spectra, as rows, of the squares of the frame in which `rest` has more light than noise gives.

    `rest` is what the components leave of the values over `rows`, and has unit noise. So do the spectra.
    """
    pooling = _pooling(rest.shape[1])
    table, sensing = rest @ pooling.T, measurements.sensing
    responses = sensing.forward(_likeliest_squares(sensing, rows, table)) / rows
    responses /= np.linalg.norm(responses, axis=1, keepdims=True).clip(1e-300)
    seen = responses @ table
    proof = chdtri(len(pooling), _FALSE_ALARMS / (len(_SIDES) * np.prod(measurements.shape)))
    found = np.empty((0, len(pooling)))
    for _ in range(_MOST_SPOTS):
        best = seen[np.square(seen).sum(axis=1).argmax()]
        if best @ best <= proof:
            break
        found = np.vstack([found, best])
        seen = seen - np.outer(seen @ best, best / (best @ best))
    return found @ pooling


def has_pictures(measurements: Measurements, rows: Floats, rest: Floats) -> bool:
    """Whether `rest` gathers in large squares more than noise does, as the channels of any scene do."""
    table = rest[:, :: -(-rest.shape[1] // _MOST_BANDS)]
    sensing, signs = (
        measurements.sensing,
        np.random.default_rng(0).choice([-1, 1], table.shape),
    )
    own, chance = (_energies(sensing, each / rows[:, None])[2].sum() for each in (table, table * signs))
    return bool(own > _GATHERED * chance)


def _pooling(channels: int) -> Floats:
    band = np.arange(channels) * min(_MOST_BANDS, channels) // channels
    return (band == np.arange(band[-1] + 1)[:, None]) / np.sqrt(np.bincount(band))[:, None]


def _likeliest_squares(sensing: Sensing, rows: Floats, table: Floats) -> Floats:
    """Pictures of the few squares of each size that gather most of the table, for the noise that they do."""
    chance = _energies(sensing, np.random.default_rng(0).standard_normal(table.shape) / rows[:, None])
    ratios = _energies(sensing, table / rows[:, None]) / (chance + 1e-6 * chance.max() + 1e-300)
    squares = np.zeros((len(_SIDES), _SHORTLIST, *sensing.shape))
    for side, ratio, pictures in zip(_SIDES, ratios, squares, strict=True):
        for picture, place in zip(pictures, np.argsort(-ratio, axis=None), strict=False):
            centre = np.unravel_index(place, sensing.shape)
            picture[tuple(slice(max(at - side // 2, 0), at + side // 2 + 1) for at in centre)] = 1
    return squares.reshape(-1, *sensing.shape)


def _energies(sensing: Sensing, table: Floats) -> Floats:
    """For each size of square and each place, the back-projection's squared mean there, over all bands."""
    energies = np.zeros((len(_SIDES), *sensing.shape))
    for first in range(0, table.shape[1], _PICTURES_AT_ONCE):
        pictures = sensing.adjoint(table[:, first : first + _PICTURES_AT_ONCE].T)
        for energy, side in zip(energies, _SIDES, strict=True):
            energy += np.square(uniform_filter(pictures, (1, side, side), mode="constant")).sum(axis=0)
    return energies
