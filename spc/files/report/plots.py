"""The report's figures, as data URLs."""

import base64
import io
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from spc.core.recording import Recording
from spc.core.result import Finding, Result
from spc.core.rig import REPEATED, SATURATED
from spc.files.exporting.results import eight_bit
from spc.files.report.montage import beside_truth, montage
from spc.quality import Comparison

_BOUNDARY = "#ff7f0e"
_MARKS = (("#d62728", "x"), ("#ff7f0e", "+"), ("#9467bd", "1"), ("#2ca02c", "2"))


def picture(result: Result) -> str:
    """The image in its own units, under the boundary and its band where there are any."""
    height, width = result.image.shape[:2]
    figure, axes = _frame(height, width)
    pixels, black, white = eight_bit(np.abs(result.image) if np.iscomplexobj(result.image) else result.image)
    if pixels.ndim == 3:
        axes.imshow(pixels, aspect=axes.get_aspect())
    else:
        shown = axes.imshow(black + pixels * ((white - black) / 255), cmap="gray", aspect=axes.get_aspect())
        figure.colorbar(shown, label="mean of the channels" if result.image.ndim == 3 else "")
    if result.boundary is not None:
        # A count of pixels ends on an edge, half a pixel before the centre of the next one.
        edges = np.arange(len(result.boundary) + 1) - 0.5
        counted = "horizontal" if result.settings.get("vertical") else "vertical"
        steps = partial(axes.stairs, edges=edges, orientation=counted, color=_BOUNDARY)  # type: ignore[arg-type]
        steps(result.boundary - 0.5, baseline=None, linewidth=1.5, label="boundary")
        if result.band is not None:
            steps(
                result.band[1] - 0.5, baseline=result.band[0] - 0.5, fill=True, alpha=0.4, label="95 % band"
            )
        axes.set(xlim=(-0.5, width - 0.5), ylim=(height - 0.5, -0.5))
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False)
    for points in result.outlines if result.boundary is None else ():
        axes.plot(*points.T[::-1], color=_BOUNDARY, linewidth=1, scalex=False, scaley=False)
    return data_url(figure)


def error(errors: NDArray[np.float64]) -> str:
    figure, axes = _frame(*errors.shape[:2])
    spread = np.sqrt(np.square(np.atleast_3d(errors)).mean(axis=2))
    shown = axes.imshow(spread, cmap="magma", vmin=0, aspect=axes.get_aspect())
    figure.colorbar(shown, label="standard error" + ", rms over the channels" * (errors.ndim == 3))
    return data_url(figure)


def against_truth(compared: Comparison) -> str:
    return data_url(montage([beside_truth(compared, "Reconstruction")]))


def _frame(height: int, width: int) -> tuple[Figure, Axes]:
    figure = Figure((6, np.clip(4.8 * height / width, 1.5, 6) + 0.8), layout="compressed")
    aspect = "equal" if 1 / 8 <= height / width <= 8 else "auto"
    return figure, figure.subplots(subplot_kw={"xlabel": "column", "ylabel": "row", "aspect": aspect})


def readings(recording: Recording, findings: tuple[Finding, ...] = ()) -> str:
    """Raw readings in the order of their exposures, with those that the rig or diagnosis flagged."""
    values, flags = recording.raw.values.mean(axis=1), recording.raw.flags
    label = "raw reading" if recording.channels == 1 else f"mean of {recording.channels} channels"
    figure = Figure((9, 2.8), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlabel": "exposure", "ylabel": label})
    axes.plot(values, "." if len(values) < 50_000 else ",", markersize=3 if len(values) < 5000 else 1)
    flagged = [
        ("saturated", np.flatnonzero(flags & SATURATED)),
        ("repeated", np.flatnonzero(flags & REPEATED)),
        *((finding.kind, np.array(finding.exposures, int)) for finding in findings),
    ]
    flagged = [(name, exposures) for name, exposures in flagged if len(exposures)]
    # A saturated reading may have no finite value, and is then drawn at the top.
    finite = np.isfinite(values)
    heights = np.where(finite, values, values[finite].max() if finite.any() else 0)
    for index, (name, exposures) in enumerate(flagged):
        colour, marker = _MARKS[index % len(_MARKS)]
        axes.plot(exposures, heights[exposures], marker, color=colour, label=f"{name} ({len(exposures)})")
    if flagged:
        figure.legend(loc="outside upper left", ncols=len(flagged), frameon=False)
    return data_url(figure)


def data_url(figure: Figure) -> str:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=150)
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
