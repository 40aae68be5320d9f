"""Small pictures that travel to the page as data URLs."""

import base64
import io
from typing import Any, NamedTuple

from numpy.typing import NDArray

from spc.live.panel import Panel, stretched


class Shown(NamedTuple):
    """A live `Panel`, ready for the page."""

    url: str
    text: str
    meter: float | None
    alarm: bool


def shown(panel: Panel) -> Shown:
    meter = None if panel.meter is None else float(min(max(panel.meter, 0), 1))
    return Shown(data_url(png(panel.image, 512)), " ".join(panel.lines), meter, bool(panel.alarm))


def png(image: NDArray[Any], longest_side: int) -> bytes:
    picture, content = stretched(image), io.BytesIO()
    picture.thumbnail((longest_side, longest_side))
    picture.save(content, "PNG", compress_level=1)
    return content.getvalue()


def data_url(content: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(content).decode()}"
