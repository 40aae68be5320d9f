"""Small films, and a rig that plays them without the mock."""

import numpy as np
from skimage import data, transform

import drivers


def photograph(name, side):
    picture = getattr(data, name)()
    return transform.resize(picture if picture.ndim == 2 else picture.mean(axis=2) / 255, (side, side))


def pan(count, side=32):
    wide = photograph("camera", side + count)
    return np.array([wide[:side, step : step + side] for step in range(count)])


def patch(count, side=32):
    film, piece = np.tile(photograph("camera", side), (count, 1, 1)), photograph("astronaut", side // 4)
    for step, frame in enumerate(film):
        frame[4 + step : 4 + step + side // 4, 2 + step : 2 + step + side // 4] = piece
    return film


def logging_rig(film, hold):
    """The rig, and the list to which it adds each mask."""
    masks = []

    def expose(mask):
        masks.append(mask)
        return film[(len(masks) - 1) // hold][mask].sum()

    return drivers.FunctionRig(film.shape[1:], expose), masks


def psnr(found, truth):
    return -10 * np.log10(np.mean((found - truth) ** 2))


def stopping_at(exposures, error=KeyboardInterrupt):
    def watch(journal):
        if journal.exposures >= exposures:
            raise error

    return watch
