"""Patterns kept as pictures: a folder of them, or a TIFF stack. They are read a few at a time."""

import re
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import frame_shape
from spc.errors import InputError
from spc.files.importing.frames import Stack
from spc.files.importing.refusals import reading
from spc.files.importing.variables import check_declared

TIFF_SUFFIXES = (".tif", ".tiff")
_SUFFIXES = (".png", ".bmp", ".pbm", ".pgm", ".gif", *TIFF_SUFFIXES)


class _Pictures(Stack):
    """`read(i)` gives picture i, which is kept in `files[i]`."""

    def __init__(self, files: list[Path], read: Callable[[int], NDArray[Any]]) -> None:
        self._files, self._read = files, read
        with reading(files[0]):
            self.shape = (len(files), *_grey(read(0)).shape)

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        return np.stack([self._picture(index) for index in range(len(self._files))[rows]])

    def _picture(self, index: int) -> NDArray[Any]:
        with reading(self._files[index]):
            picture = _grey(self._read(index))
            if picture.shape != self.shape[1:]:
                raise InputError(
                    f"picture {index + 1} has {picture.shape} pixels, the first {self.shape[1:]}"
                )
        return picture


def _grey(picture: NDArray[Any]) -> NDArray[Any]:
    if picture.ndim == 3 and (picture[..., :3] != picture[..., :1]).any():
        raise InputError("it is in colour. Save each pattern as a grey or black-and-white picture")
    return picture[..., 0] if picture.ndim == 3 else picture


def _natural(file: Path) -> list[Any]:
    """A sort key that puts mask2 before mask10."""
    return [
        int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", file.stem.lower()))
    ]


def image_folder(folder: Path) -> Stack:
    import tifffile
    from PIL import Image

    def read(index: int) -> NDArray[Any]:
        if files[index].suffix.lower() in TIFF_SUFFIXES:
            with tifffile.TiffFile(files[index]) as tiff:
                return _page(files[index], tiff.pages[0])
        with Image.open(files[index]) as image:
            frame_shape(image.size[::-1])
            mode = {"1": "L", "LA": "L", "P": "RGB"}.get(image.mode)
            return np.asarray(image.convert(mode) if mode else image)

    visible = (file for file in folder.iterdir() if not file.name.startswith("."))
    files = sorted((file for file in visible if file.suffix.lower() in _SUFFIXES), key=_natural)
    if not files:
        raise InputError(f"{folder} holds no pictures ({', '.join(_SUFFIXES)}).")
    return _Pictures(files, read)


def tiff_stack(path: Path, open_files: ExitStack) -> Stack | NDArray[Any]:
    import tifffile

    with reading(path):
        tiff = open_files.enter_context(tifffile.TiffFile(path))
        if len(tiff.pages) < 2:
            check_declared(path, tiff.series[0].shape, tiff.series[0].dtype.itemsize)
            return _as_seen(tiff.asarray(), tiff.pages[0])
    return _Pictures([path] * len(tiff.pages), lambda index: _page(path, tiff.pages[index]))


def _page(path: Path, page: Any) -> NDArray[Any]:
    frame_shape((page.imagelength, page.imagewidth))
    check_declared(path, page.shape, 8)
    picture = _as_seen(page.asarray(), page)
    return np.moveaxis(picture, 0, -1) if page.axes.startswith("S") else picture


def _as_seen(stored: NDArray[Any], page: Any) -> NDArray[Any]:
    """White is the high value, however the file stores it."""
    if page.photometric.name == "PALETTE":
        shades = page.colormap >> 8 if page.colormap.max() > 255 else page.colormap
        return _grey(shades.T[stored.ravel().astype(np.intp)][None]).reshape(stored.shape)
    if page.photometric.name != "MINISWHITE":
        return stored
    if stored.dtype.kind not in "bu":
        raise InputError("it stores white as zero, but has no value for black. Save it as BlackIsZero")
    return ~stored if stored.dtype == bool else (1 << page.bitspersample) - 1 - stored
