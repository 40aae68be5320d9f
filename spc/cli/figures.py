"""Figures, drawn without pyplot so that no display is ever needed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Panel:
    title: str
    image: NDArray[np.float64]
    caption: str


def comparison(scene: NDArray[np.float64], rows: Sequence[Sequence[Panel]]) -> Figure:
    """Rows of reconstructions of a two-level scene, with the pixels on the wrong side in red."""
    across = len(rows[0])
    figure = Figure(figsize=(3 * across, 3.45 * len(rows) + 0.3), layout="constrained", dpi=100)
    figure.suptitle("One scene and one noise level; red pixels are wrong", fontsize="medium")
    low, span = scene.min(), np.ptp(scene)
    panels = [panel for row in rows for panel in row]
    for axes, panel in zip(figure.subplots(len(rows), across, squeeze=False).flat, panels, strict=True):
        grey = (60 + 175 * np.clip((panel.image - low) / span, 0, 1)).astype(np.uint8)
        colours = np.repeat(grey[..., None], 3, axis=2)
        colours[np.abs(panel.image - scene) > span / 2] = (255, 30, 30)
        axes.imshow(colours)
        axes.set(xticks=[], yticks=[], xlabel=panel.caption)
        axes.set_title(panel.title, fontsize="medium")
    return figure
