"""A film as a TIFF stack to measure, or as a GIF or MP4 to look at."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from spc.errors import InputError
from spc.files.exporting.cubes import imagej_scale

Film = NDArray[np.float64]

_RATE = 10
"""Frames a second. A recording does not know how fast it was taken."""
_VIDEO_SIDE = 512
"""Players blur a smaller picture as they enlarge it, and codecs lose its detail."""


def tiff(path: Path, film: Film, described: dict[str, Any], pixel_size: float | None) -> None:
    """ImageJ opens it as frames in time, with any channels as channels."""
    import tifffile

    shape = len(film), np.atleast_3d(film[0]).shape[2], *film.shape[1:3]
    pages = (page.astype(np.float32) for frame in film for page in np.moveaxis(np.atleast_3d(frame), 2, 0))
    resolution, unit = imagej_scale(pixel_size)
    metadata = {"axes": "TCYX", "Info": json.dumps(described), **unit}
    tifffile.imwrite(
        path, pages, shape=shape, dtype=np.float32, imagej=True, metadata=metadata, resolution=resolution
    )


def gif(file: Path | IO[bytes], film: Film, comment: str = "") -> None:
    from PIL import Image

    pictures = map(Image.fromarray, _eight_bit(film))
    options = {"duration": 1000 // _RATE, "loop": 0, "comment": comment}
    next(pictures).save(file, "GIF", save_all=True, append_images=pictures, **options)


def mp4(path: Path, film: Film) -> None:
    import cv2

    zoom = -(-_VIDEO_SIDE // max(film.shape[1:3]))
    # The codec needs even sides.
    height, width = (side * zoom + side * zoom % 2 for side in film.shape[1:3])
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), _RATE, (width, height))
    try:
        if not video.isOpened():
            raise InputError("OpenCV cannot write this MP4 file. Write a .gif instead.")
        for picture in _eight_bit(film):
            large = cv2.resize(picture, (width, height), interpolation=cv2.INTER_NEAREST)
            video.write(cv2.cvtColor(large, cv2.COLOR_RGB2BGR if large.ndim == 3 else cv2.COLOR_GRAY2BGR))
    finally:
        video.release()


def _eight_bit(film: Film) -> Iterator[NDArray[np.uint8]]:
    """All frames on one scale, so that none flickers. Three channels are RGB; others are averaged."""

    def shown() -> Iterator[Film]:
        return (frame.mean(axis=2) if frame.shape[2:] not in ((), (3,)) else frame for frame in film)

    black, white = min(map(np.nanmin, shown())), max(map(np.nanmax, shown()))
    return (
        np.rint(255 * np.nan_to_num(frame - black) / (white - black or 1)).astype(np.uint8)
        for frame in shown()
    )
