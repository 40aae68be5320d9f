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
from spc.files.importing.containers import check_declared
from spc.files.importing.frames import Stack
from spc.files.importing.refusals import reading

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
    from PIL import Image

    def read(index: int) -> NDArray[Any]:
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

    def read(index: int) -> NDArray[Any]:
        page = tiff.pages[index]
        frame_shape(page.shape[:2])
        check_declared(path, page.shape, 8)
        return page.asarray()

    with reading(path):
        tiff = open_files.enter_context(tifffile.TiffFile(path))
        if len(tiff.pages) < 2:
            check_declared(path, tiff.series[0].shape, tiff.series[0].dtype.itemsize)
            return tiff.asarray()
    return _Pictures([path] * len(tiff.pages), read)
