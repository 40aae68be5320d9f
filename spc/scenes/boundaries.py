"""Scenes of two regions: the paper's classes, the test families, and edges through a lens."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spc._support.limits import Shape, frame_shape
from spc.errors import InputError

FAMILIES = ("smooth", "kinked", "rough", "jumps")
REAL_EDGES = ("subpixel", "blurred", "shaded", "walk", "knife")
Levels = tuple[float, float]


def from_boundary(boundary: ArrayLike, height: int, levels: Levels = (-1, 1)) -> NDArray[np.float64]:
    """The scene whose first `boundary[j]` pixels in column j have the top level, shaped (height, *boundary).

    One number gives the paper's 1-D class, a curve its 2-D class, and a surface its 3-D class.
    """
    top, bottom = levels
    return np.where(np.less.outer(np.arange(height), np.rint(boundary)), float(top), float(bottom))


def through_a_lens(
    boundary: ArrayLike, height: int, levels: Levels = (-1, 1), blur: float = 0.0
) -> NDArray[np.float64]:
    """The scene under a curve that may cut through pixels, after a Gaussian blur of `blur` pixels."""
    if not 0 <= blur <= height:
        raise InputError(f"blur is a standard deviation of 0 to {height} pixels, not {blur}.")
    from scipy.ndimage import gaussian_filter

    margin = int(4 * blur + 1)  # The curve goes on beyond the frame, as a real one does.
    curve = np.pad(np.atleast_1d(np.asarray(boundary, float)), margin, "reflect", reflect_type="odd")
    cover = np.clip(curve - np.arange(-margin, height + margin)[:, None], 0, 1)
    return levels[1] + (levels[0] - levels[1]) * gaussian_filter(cover, blur)[margin:-margin, margin:-margin]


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
    """A random boundary of one of `FAMILIES` or `REAL_EDGES`, in pixels from the top of each column."""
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
        case "subpixel" | "blurred" | "shaded":
            curve = _smooth(width, rng)
        case "walk":
            curve = np.cumsum(rng.normal(size=width))
        case "knife":
            curve = np.tan(np.radians(rng.choice([-1, 1]) * rng.uniform(2, 15))) * np.arange(width)
        case _:
            raise InputError(f"There is no family {name!r}; choose from {', '.join(FAMILIES + REAL_EDGES)}.")
    return np.rint(_place(curve, height, rng)) if name in FAMILIES else _place(curve, height, rng)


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
    return centred + height * rng.uniform(0.42, 0.58)
