"""Scenes unlike photographs, for scoring. None is made as the drawn training scenes are."""

import numpy as np


def bars(side, rng):
    """Groups of three bars, ever finer."""
    scene, place, width = np.zeros((side, side)), int(rng.integers(2, 8)), side // 16
    while width and place + 6 * width < side:
        for bar in range(3):
            lines = slice(place + 2 * bar * width, place + (2 * bar + 1) * width)
            scene[side // 10 : side // 10 + 5 * width, lines] = scene[lines, -4 - 5 * width : -4] = 1
        place, width = place + 6 * width, width * 2 // 3
    return scene


def stars(side, rng):
    """Single pixels on black."""
    return (rng.random((side, side)) < 0.004) * rng.uniform(0.2, 1, (side, side))


def beam(side, rng):
    down, across = (np.mgrid[:side, :side] / side - rng.uniform(0.4, 0.6, (2, 1, 1))) / rng.uniform(
        0.15, 0.25
    )
    return np.exp(-(down**2 + 1.5 * across**2))


def speckle(side, rng):
    """Independent pixels, of which a prior can know nothing."""
    return rng.random((side, side))
