"""Patterns kept as pictures: a folder of them, or a TIFF stack. They are read a few at a time."""

import io
import re
import struct
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import check_size, frame_shape
from spc.errors import InputError
from spc.files.importing.frames import Stack
from spc.files.importing.refusals import reading
from spc.files.importing.variables import check_declared

TIFF_SUFFIXES = (".tif", ".tiff")
_SUFFIXES = (".png", ".bmp", ".pbm", ".pgm", ".gif", *TIFF_SUFFIXES)
_PLAIN_COMPRESSIONS = ("NONE", "ADOBE_DEFLATE", "DEFLATE", "PACKBITS", "LZMA")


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
        if files[index].suffix.lower() in TIFF_SUFFIXES:
            with ExitStack() as open_files:
                return _Tiff(files[index], open_files).page(0)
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
    with reading(path):
        tiff = _Tiff(path, open_files)
        if len(tiff) < 2:
            return tiff.whole()
    return _Pictures([path] * len(tiff), tiff.page)


class _Tiff:
    """tifffile knows every layout and type of number, but leaves LZW and CCITT compression to Pillow."""

    def __init__(self, path: Path, open_files: ExitStack) -> None:
        import tifffile

        self._path = path
        self._file: Any = open_files.enter_context(tifffile.TiffFile(path))

    def __len__(self) -> int:
        return len(self._file.pages)

    def whole(self) -> NDArray[Any]:
        """One page, which may be a matrix of patterns or stand for a whole stack."""
        series, page = self._file.series[0], self._file.pages[0]
        check_declared(self._path, series.shape, series.dtype.itemsize)
        return _as_seen(self._file.asarray(), page) if _is_plain(page) else self._through_pillow(page)

    def page(self, index: int) -> NDArray[Any]:
        page = self._file.pages[index]
        frame_shape((page.imagelength, page.imagewidth))
        check_declared(self._path, page.shape, 8)
        if not _is_plain(page):
            return self._through_pillow(page)
        picture = _as_seen(page.asarray(), page)
        return np.moveaxis(picture, 0, -1) if page.axes.startswith("S") else picture

    @cached_property
    def _content(self) -> io.BytesIO:
        check_size("Its compressed pages", self._path.stat().st_size)
        return io.BytesIO(self._path.read_bytes())

    def _through_pillow(self, page: Any) -> NDArray[Any]:
        from PIL import Image, UnidentifiedImageError

        # Pillow walks the whole stack for any page but the first, so our copy's header names this one.
        form = self._file.tiff
        self._content.seek(form.offsetsize)
        self._content.write(struct.pack(form.offsetformat, page.offset))
        try:
            image = Image.open(self._content, formats=["TIFF"])
        except UnidentifiedImageError:
            raise InputError(
                "its type of numbers is not read when so compressed. Save it uncompressed"
            ) from None
        picture = np.asarray(image).astype(page.dtype)  # Pillow has no signed bytes.
        # In these two modes it has already made white high.
        return picture if image.mode in ("1", "L") else _as_seen(picture, page)


def _is_plain(page: Any) -> bool:
    """Whether tifffile can decode it by itself."""
    whole_bytes = page.bitspersample == 1 or page.bitspersample % 8 == 0
    return getattr(page.compression, "name", "") in _PLAIN_COMPRESSIONS and whole_bytes and page.predictor < 3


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
