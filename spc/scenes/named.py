"""Every scene that needs no file, by its name."""

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape, frame_shape
from spc.scenes.boundaries import FAMILIES, REAL_EDGES, Levels, boundary, from_boundary, through_a_lens
from spc.scenes.still_life import still_life

OBJECTS = ("disc", "slit", "objects")
NAMES = (*FAMILIES, *REAL_EDGES, *OBJECTS)
PICTURES = ("letter", "still-life")
BUILT_IN = (*NAMES, *PICTURES)
_BLUR = 2.0


def family(
    name: str,
    shape: Shape = (1024, 1024),
    seed: int = 0,
    random_knots: bool = False,
    levels: Levels = (-1, 1),
) -> NDArray[np.float64]:
    """A scene of `BUILT_IN`. Objects have the second level on a ground of the first; pictures, 0 to 1."""
    if name in PICTURES:
        return letter_f(shape) if name == "letter" else still_life(shape, seed)
    if name in OBJECTS:
        return levels[0] + (levels[1] - levels[0]) * _objects(
            name, frame_shape(shape), np.random.default_rng(seed)
        )
    curve = boundary(name, shape, seed, random_knots)
    if name in FAMILIES:
        return from_boundary(curve, shape[0], levels)
    scene = through_a_lens(curve, shape[0], levels, min(_BLUR, shape[0]) * (name in ("blurred", "knife")))
    return scene * _beam(shape, np.random.default_rng([seed, 1])) if name == "shaded" else scene


def letter_f(shape: Shape) -> NDArray[np.float64]:
    """A bright F on black: no flip or turn leaves it the same."""
    height, width = frame_shape(shape)
    glyph = np.zeros((8, 8))
    glyph[1:7, 2] = glyph[1, 2:7] = glyph[3, 2:5] = 1
    return glyph[np.ix_(np.arange(height) * 8 // height, np.arange(width) * 8 // width)]


def _beam(shape: Shape, rng: np.random.Generator) -> NDArray[np.float64]:
    """A Gaussian with a peak of 1 near the middle, and a standard deviation of 30 to 50 % of the frame."""
    down, across = (np.linspace(0, 1, length) - rng.uniform(0.4, 0.6) for length in shape)
    return np.exp(-np.add.outer(down**2, across**2) / (2 * rng.uniform(0.3, 0.5) ** 2))


def _objects(name: str, shape: Shape, rng: np.random.Generator) -> NDArray[np.float64]:
    """The share of each pixel that is covered by a disc, a tilted slit, or two discs and a square."""
    side = min(shape)

    def about(down: float, across: float) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Coordinates, turned a little, from near this share of the frame."""
        middle = (np.array([down, across]) + rng.uniform(-0.05, 0.05, 2)) * shape
        (y, x), angle = np.indices(shape) - middle[:, None, None], rng.uniform(-0.3, 0.3)
        return y * np.cos(angle) - x * np.sin(angle), x * np.cos(angle) + y * np.sin(angle)

    if name == "disc":
        inset = side * rng.uniform(0.2, 0.3) - np.hypot(*about(0.5, 0.5))
    elif name == "slit":
        inset = side * rng.uniform(0.05, 0.1) - np.abs(about(0.5, 0.5)[1])
    else:
        discs = 0.15 * side - np.hypot(*about(0.28, 0.28)), 0.1 * side - np.hypot(*about(0.3, 0.75))
        inset = np.max([*discs, 0.11 * side - np.abs(about(0.73, 0.55)).max(axis=0)], axis=0)
    return np.clip(inset + 0.5, 0, 1)
