"""What a live window shows: a picture, a few lines of text and perhaps a meter."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

_SIDE, _MARGIN, _LINE = 512, 12, 24
_BACKGROUND, _TEXT, _TRACK, _GOOD, _ALARM = "#202428", "#f0f0f0", "#485058", "#40c070", "#f05040"


@dataclass(frozen=True, eq=False)
class Panel:
    """`image` is (height, width) or (height, width, channels), in any units; `meter` is from 0 to 1."""

    image: NDArray[Any]
    lines: Sequence[str]
    meter: float | None = None
    alarm: bool = False

    def draw(self) -> Image.Image:
        rows = len(self.lines) + (self.meter is not None)
        canvas = Image.new("RGB", (_SIDE + 2 * _MARGIN, _SIDE + 3 * _MARGIN + rows * _LINE), _BACKGROUND)
        picture = _enlarged(stretched(self.image))
        left, top = (_MARGIN + (_SIDE - side) // 2 for side in picture.size)
        canvas.paste(picture, (left, top))
        pen, top = ImageDraw.Draw(canvas), _SIDE + 2 * _MARGIN
        if self.meter is not None:
            for share, colour in ((1, _TRACK), (np.clip(self.meter, 0, 1), _ALARM if self.alarm else _GOOD)):
                pen.rectangle((_MARGIN, top, _MARGIN + round(share * _SIDE), top + _LINE - 8), colour)
            top += _LINE
        for number, line in enumerate(self.lines):
            pen.text((_MARGIN, top + number * _LINE), line, _TEXT, _font())
        return canvas


@cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(15)


def stretched(image: NDArray[Any]) -> Image.Image:
    """From black to white (or in colour, for three channels) over the image's own range."""
    image = np.nan_to_num(np.abs(image) if np.iscomplexobj(image) else image)
    if image.ndim == 3 and image.shape[2] != 3:
        image = image.sum(axis=2)
    low, high = (0, 1) if image.dtype == bool else (image.min(), image.max())
    return Image.fromarray(np.rint((image - low) / (high - low or 1) * 255).astype(np.uint8))


def _enlarged(picture: Image.Image) -> Image.Image:
    scale = _SIDE / max(picture.size)
    width, height = (max(round(side * scale), _LINE) for side in picture.size)
    return picture.resize((width, height), Image.Resampling.NEAREST if scale >= 1 else Image.Resampling.BOX)
