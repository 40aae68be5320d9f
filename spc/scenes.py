"""Scenes to simulate: the paper's classes, the test families, and image files."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spc._support.limits import MAX_CHANNELS, Shape, check_size, frame_shape
from spc.errors import InputError

FAMILIES = ("smooth", "kinked", "rough", "jumps")
Levels = tuple[float, float]


def from_boundary(boundary: ArrayLike, height: int, levels: Levels = (-1, 1)) -> NDArray[np.float64]:
    """The scene whose first `boundary[j]` pixels in column j have the top level, shaped (height, *boundary).

    One number gives the paper's 1-D class, a curve its 2-D class, and a surface its 3-D class.
    """
    top, bottom = levels
    return np.where(np.less.outer(np.arange(height), np.rint(boundary)), float(top), float(bottom))


def step(n: int, theta: int, levels: Levels = (-1, 1)) -> NDArray[np.float64]:
    """The paper's 1-D class, as a frame of one column."""
    if not 0 <= theta <= n:
        raise InputError(f"A step in {n} pixels lies between 0 and {n}, not at {theta}.")
    return from_boundary([theta], n, levels)


def lipschitz(n: int, dimensions: int = 2, beta: float = 1.0, seed: int = 0) -> NDArray[np.float64]:
    """A random member of the paper's class in 1, 2 or 3 dimensions, with slopes of at most `beta`."""
    if dimensions not in (1, 2, 3):
        raise InputError(f"The paper's classes are offered in 1, 2 or 3 dimensions, not {dimensions}.")
    frame_shape((n, n ** (dimensions - 1)))
    rng = np.random.default_rng(seed)
    if dimensions == 1:
        return from_boundary(rng.integers(n + 1), n)
    curves = [_smooth(n, rng) for _ in range(dimensions - 1)]
    surface = curves[0] if dimensions == 2 else np.add.outer(*curves) / np.sqrt(2)
    return from_boundary(_place(beta * surface, n, rng), n)


def boundary(name: str, shape: Shape, seed: int = 0, random_knots: bool = False) -> NDArray[np.float64]:
    """A random boundary of one of the test families, in pixels from the top of each column."""
    height, width = frame_shape(shape)
    rng = np.random.default_rng(seed)

    def pieces(count: int) -> NDArray[np.intp]:
        knots = np.sort(rng.uniform(size=count - 1)) if random_knots else np.arange(1, count) / count
        return np.searchsorted(knots * width, np.arange(width), side="right")

    match name:
        case "smooth":
            curve = _smooth(width, rng)
        case "kinked":
            curve = np.cumsum(rng.uniform(-1, 1, 16)[pieces(16)])
        case "rough":
            curve = np.cumsum(rng.choice([-1.0, 1.0], 128)[pieces(128)])
        case "jumps":
            return np.rint(height * rng.uniform(0.2, 0.8, 6)[pieces(6)])
        case _:
            raise InputError(f"There is no family {name!r}; choose from {', '.join(FAMILIES)}.")
    return _place(curve, height, rng)


def family(
    name: str,
    shape: Shape = (1024, 1024),
    seed: int = 0,
    random_knots: bool = False,
    levels: Levels = (-1, 1),
) -> NDArray[np.float64]:
    """A random scene of one of the test families."""
    return from_boundary(boundary(name, shape, seed, random_knots), shape[0], levels)


def _smooth(width: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """Five sinusoids of up to about four periods, with amplitudes 1/j^2 and a steepest slope of 1."""
    j = np.arange(1, 6)[:, None]
    periods = j * rng.uniform(0.7, 0.9, (5, 1))
    curve = (np.sin(2 * np.pi * (periods * np.arange(width) / width + rng.uniform(size=(5, 1)))) / j**2).sum(
        axis=0
    )
    return curve / np.abs(np.diff(curve)).max() if width > 1 else curve


def _place(curve: NDArray[np.float64], height: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """Put a curve near the middle of the frame, flattening it only if it would not fit."""
    centred = curve - (curve.max() + curve.min()) / 2
    centred *= min(1.0, 0.8 * height / max(np.ptp(curve), 1e-9))
    return np.rint(centred + height * rng.uniform(0.42, 0.58))


def letter_f(shape: Shape) -> NDArray[np.float64]:
    """A bright F on black: no flip or turn leaves it the same."""
    height, width = frame_shape(shape)
    glyph = np.zeros((8, 8))
    glyph[1:7, 2] = glyph[1, 2:7] = glyph[3, 2:5] = 1
    return glyph[np.ix_(np.arange(height) * 8 // height, np.arange(width) * 8 // width)]


def as_scene(scene: ArrayLike) -> NDArray[np.float64]:
    """Check an array as a scene: (height,), (height, width) or (height, width, channels), real and finite."""
    if isinstance(scene, str | os.PathLike):
        raise InputError(f"A scene is an array, not {scene!r}. spc.scenes.load(file) reads one.")
    array = np.asarray(scene)
    if array.dtype.kind not in "biuf" or array.ndim not in (1, 2, 3):
        raise InputError(
            f"A scene is a real array of 1 to 3 axes, not {array.dtype} with shape {array.shape}."
        )
    array = array[:, None] if array.ndim == 1 else array
    frame_shape(array.shape[:2])
    if array.ndim == 3 and not 1 <= array.shape[2] <= MAX_CHANNELS:
        raise InputError(f"A scene has 1 to {MAX_CHANNELS} channels, not {array.shape[2]}.")
    check_size("The scene", 8 * array.size)
    if not np.isfinite(array).all():
        raise InputError("The scene contains NaN or infinity.")
    return array.astype(np.float64)


def load(path: str | os.PathLike[str]) -> NDArray[np.float64]:
    """Read a scene from an NPY file as it is, or from a picture as grey levels between 0 and 1."""
    from PIL import Image, ImageOps

    try:
        if Path(path).suffix.lower() == ".npy":
            return as_scene(np.load(path, mmap_mode="r"))
        with Image.open(path) as picture:
            frame_shape(picture.size[::-1])
            white = 1 if picture.mode == "F" else 65535 if picture.mode.startswith("I") else 255
            return as_scene(np.asarray(ImageOps.exif_transpose(picture).convert("F"))) / white
    except (OSError, ValueError, EOFError, Image.DecompressionBombError) as error:
        raise InputError(
            f"Cannot read the scene {path}: {getattr(error, 'strerror', None) or error}"
        ) from error
