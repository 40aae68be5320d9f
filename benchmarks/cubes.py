"""Spectral scenes to test on."""

import numpy as np


def materials(count, bands, seed):
    """Smooth spectra between 0 and 1, each a floor and two humps."""
    rng, places = np.random.default_rng(seed), np.linspace(0, 1, bands)
    centres, widths = rng.uniform(0, 1, (count, 2, 1)), rng.uniform(0.06, 0.25, (count, 2, 1))
    humps = (rng.uniform(0.3, 1, (count, 2, 1)) * np.exp(-(((places - centres) / widths) ** 2) / 2)).sum(
        axis=1
    )
    return 0.1 + 0.85 * humps / humps.max(axis=1, keepdims=True)


def patches(side, count, seed):
    """Each pixel's share of each material: discs and boxes of them on a ground of the first."""
    rng, (y, x) = np.random.default_rng(seed), np.indices((side, side)) / side
    labels = np.zeros((side, side), int)
    for number in range(2 * count):
        (down, across), radius = rng.uniform(0.15, 0.85, 2), rng.uniform(0.08, 0.22)
        labels[np.linalg.norm([y - down, x - across], np.inf if number % 2 else 2, axis=0) < radius] = (
            1 + number % (count - 1)
        )
    return np.eye(count)[labels]


def photograph(name, side):
    from skimage import data, transform

    return transform.resize(getattr(data, name)(), (side, side), anti_aliasing=True)


def cube(kind, side=64, bands=64, seed=0):
    """Four materials in "patches", the same "shaded" by a photograph, or three "mixed" as its colours."""
    if kind == "mixed":
        return photograph(("astronaut", "coffee", "chelsea")[seed % 3], side) @ materials(3, bands, seed) / 2
    shade = 0.3 + 0.7 * photograph("camera", side)[..., None] if kind == "shaded" else 1
    return patches(side, 4, seed) * shade @ materials(4, bands, seed)
