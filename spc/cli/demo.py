"""The paper's Fig. 2, and spc's defaults on the same scene with the same budgets."""

import numpy as np
from numpy.typing import NDArray

from spc import plans, scenes
from spc.acquisition.loop import capture
from spc.cli.figures import Panel
from spc.core.recording import Recording
from spc.core.result import Result
from spc.core.rig import Rig
from spc.reconstruction.pipeline import reconstruct

SIGMA = 0.15
_LEVELS = (-1, 1)


def scene() -> NDArray[np.float64]:
    return scenes.family("smooth", (1024, 1024), seed=0, levels=_LEVELS)


def compare(rig: Rig, truth: NDArray[np.float64]) -> tuple[list[Panel], list[Panel]]:
    """The paper's four panels, which are told the levels, and spc's, which are told nothing."""

    def panel(title: str, recording: Recording, result: Result) -> Panel:
        error = np.mean((result.image - truth) ** 2)
        caption = f"MSE {error:.3g} ({recording.exposures} exposures)"
        return Panel(f"{title}, k = {recording.manifest.plan['budget']}", result.image, caption)

    lattice = capture(rig, plans.Raster(1024))
    adaptive = capture(rig, plans.Bisect(1024, columns=128, levels=_LEVELS, noise=SIGMA))
    compressive = capture(rig, plans.Columns(1024, columns=128))
    sparing = capture(rig, plans.Columns(256, columns=32))
    tracked = capture(rig, plans.Track(1024))
    titles = ("lattice", "adaptive", "compressive", "compressive")
    paper = [
        panel(f"Paper: {title}", recording, reconstruct(recording, "map", levels=_LEVELS))
        for title, recording in zip(titles, (lattice, adaptive, compressive, sparing), strict=True)
    ]
    ours = [
        panel(f"spc: {title}", recording, reconstruct(recording))
        for title, recording in zip(titles, (lattice, tracked, compressive, sparing), strict=True)
    ]
    return paper, ours
