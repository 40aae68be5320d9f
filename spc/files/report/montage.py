"""Pictures side by side, drawn without pyplot so that no display is ever needed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from numpy.typing import NDArray

from spc.quality import Comparison

Pixels = NDArray[np.uint8]

_WIDTH, _GAP, _LINE = 2.8, 0.15, 0.3  # inches
_BRIGHTEST_ERROR = 0.25  # of the scene's range


@dataclass(frozen=True, eq=False)
class Panel:
    title: str
    pixels: Pixels
    caption: str = ""


def shades(image: NDArray[np.float64], truth: NDArray[np.float64]) -> Pixels:
    """A picture on its true scene's scale of greys. Three channels are RGB; others are averaged."""
    if image.ndim == 3 and image.shape[2] != 3:
        image, truth = image.mean(axis=2), truth.mean(axis=2)
    scaled = (image - truth.min()) / (np.ptp(truth) or 1) + 0.5 * (not np.ptp(truth))
    return np.rint(255 * scaled.clip(0, 1)).astype(np.uint8)


def beside_truth(compared: Comparison, title: str) -> list[Panel]:
    """The true scene, the picture and its error. The error's scale depends on the scene alone."""
    truth, brightest = compared.truth, _BRIGHTEST_ERROR * (np.ptp(compared.truth) or 1)
    error = np.sqrt(np.square(np.atleast_3d(compared.image - truth)).mean(axis=2))
    return [
        Panel("Truth", shades(truth, truth), f"{truth.shape[0]} x {truth.shape[1]} pixels"),
        Panel(title, shades(compared.image, truth), f"PSNR {compared.psnr:.2f} dB, SSIM {compared.ssim:.3f}"),
        Panel(
            "Error", colormaps["magma"](error / brightest, bytes=True), f"0 (black) to {brightest:.2g} (pale)"
        ),
    ]


def montage(rows: Sequence[Sequence[Panel]]) -> Figure:
    """All panels share one pair of axes, which is many times quicker than a pair for each."""
    heights = [_WIDTH * np.clip(len(row[0].pixels) / row[0].pixels.shape[1], 0.25, 2) for row in rows]
    above = _LINE * (1 + 0.6 * max(panel.title.count("\n") for row in rows for panel in row))
    tops = np.cumsum([above, *np.add(heights, above + _LINE)])
    size = _GAP + max(map(len, rows)) * (_WIDTH + _GAP), tops[-1] - above
    figure = Figure(size, dpi=100)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, size[0]), ylim=(size[1], 0), autoscale_on=False)
    axes.set_axis_off()
    for row, top, height in zip(rows, tops, heights, strict=False):
        for number, panel in enumerate(row):
            left = _GAP + number * (_WIDTH + _GAP)
            extent = left, left + _WIDTH, top + height, top
            axes.imshow(panel.pixels, "gray", vmin=0, vmax=255, extent=extent, aspect="auto")
            for text, y, side in (
                (panel.title, top - 0.05, "bottom"),
                (panel.caption, top + height + 0.06, "top"),
            ):
                axes.text(left + _WIDTH / 2, y, text, ha="center", va=side, size=9, parse_math=False)
    return figure
