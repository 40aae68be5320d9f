"""A user's own scene: checking, reading and resizing it."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spc._support.limits import MAX_CHANNELS, MAX_PIXELS, Shape, check_size, frame_shape
from spc.errors import InputError

_PICTURE_SUFFIXES = (
    ".png",
    ".jpg",
    ".jpeg",
    ".tif",
    ".tiff",
    ".bmp",
    ".gif",
    ".pgm",
    ".ppm",
    ".webp",
    ".npy",
)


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


def pictures_in(folder: str | os.PathLike[str]) -> list[Path]:
    """The files in a folder that `load` reads, in the order of their names."""
    if not Path(folder).is_dir():
        raise InputError(f"There is no folder {folder}.")
    found = sorted(
        file
        for file in Path(folder).iterdir()
        if file.suffix.lower() in _PICTURE_SUFFIXES and not file.name.startswith(".")
    )
    if not found:
        raise InputError(f"The folder {folder} has no pictures ({', '.join(_PICTURE_SUFFIXES)}).")
    return found


def _fitted(own: tuple[int, ...], shape: Shape | int | None) -> Shape:
    if not isinstance(shape, int):
        return frame_shape(shape or own[:2])
    scale = min(frame_shape((shape, 1))[0] / max(own[:2]), 1)
    return frame_shape([max(round(length * scale), 1) for length in own[:2]])
