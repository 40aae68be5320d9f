"""Scenes to simulate: the paper's classes, the test families, real edges, objects, and image files."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spc._support.limits import MAX_CHANNELS, MAX_PIXELS, Shape, check_size, frame_shape
from spc.errors import InputError
from spc.still_life import still_life

FAMILIES = ("smooth", "kinked", "rough", "jumps")
REAL_EDGES = ("subpixel", "blurred", "shaded", "walk", "knife")
OBJECTS = ("disc", "slit", "objects")
NAMES = (*FAMILIES, *REAL_EDGES, *OBJECTS)
PICTURES = ("letter", "still-life")
BUILT_IN = (*NAMES, *PICTURES)
_BLUR = 2.0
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


def resized(scene: ArrayLike, shape: Shape | int | None) -> NDArray[np.float64]:
    """The scene on another grid. Each new pixel is the mean of the area that it covers, as a mirror sees.

    One number for `shape` only shrinks the scene, to that longest side.
    """
    image = as_scene(scene)
    shape = _fitted(image.shape, shape)
    check_size("The resized scene", 8 * int(np.prod([*shape, *image.shape[2:]])))
    # Shrinking first keeps the picture in between no larger than either end.
    for axis in np.argsort(np.divide(shape, image.shape[:2])):
        if (old := image.shape[axis]) != (new := shape[axis]):
            lines = np.moveaxis(image, axis, -1)
            whole, part = np.divmod(np.arange(new + 1) * old, new)
            before = np.insert(lines.cumsum(axis=-1), 0, 0, axis=-1)[..., whole]
            sums = before + lines[..., whole.clip(max=old - 1)] * (part / new)
            means = np.diff(sums) * (new / old)
            image = np.moveaxis(means.clip(lines.min(), lines.max()), -1, axis)  # Rounding may overshoot.
    return np.ascontiguousarray(image)


def load(
    path: str | os.PathLike[str], shape: Shape | int | None = None, colour: bool = False
) -> NDArray[np.float64]:
    """Read a scene from an NPY file as it is, or from a picture as levels between 0 and 1.

    It is `resized` to `shape`. With `colour`, a picture that has any keeps its red, green and blue. What is
    transparent is black.
    """
    from PIL import Image, ImageOps

    try:
        if Path(path).suffix.lower() == ".npy":
            return resized(np.load(path, mmap_mode="r"), shape)
        with Image.open(path) as opened:
            _fitted(opened.size[::-1], shape)
            picture = ImageOps.exif_transpose(opened)
        height, width = _fitted(picture.size[::-1], shape)
        white = 1 if picture.mode == "F" else 65535 if picture.mode.startswith("I") else 255
        in_colour = colour and Image.getmodebase(picture.mode) != "L"
        if white == 255 and picture.has_transparency_data:
            picture = Image.alpha_composite(Image.new("RGBA", picture.size, "black"), picture.convert("RGBA"))
        bands = [band.convert("F") for band in (picture.convert("RGB").split() if in_colour else [picture])]
        if picture.width * picture.height > MAX_PIXELS:  # A camera's picture may be past the largest frame.
            bands = [band.resize((width, height), Image.Resampling.BOX) for band in bands]
        levels = np.dstack(list(map(np.asarray, bands)))
        return resized(levels if in_colour else levels[..., 0], (height, width)) / white
    except (OSError, ValueError, EOFError, Image.DecompressionBombError) as error:
        raise InputError(
            f"Cannot read the scene {path}: {getattr(error, 'strerror', None) or error}"
        ) from error


def _fitted(own: tuple[int, ...], shape: Shape | int | None) -> Shape:
    if not isinstance(shape, int):
        return frame_shape(shape or own[:2])
    scale = min(frame_shape((shape, 1))[0] / max(own[:2]), 1)
    return frame_shape([max(round(length * scale), 1) for length in own[:2]])
