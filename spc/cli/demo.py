"""The paper's Fig. 2 above spc's defaults with the same budgets, and a still life."""

import numpy as np
from numpy.typing import NDArray

from drivers.mock import MockRig
from spc import plans, scenes
from spc.acquisition.loop import capture
from spc.cli.simulation import Bench
from spc.core.recording import Recording
from spc.core.result import Result
from spc.files.report.montage import Panel, shades
from spc.reconstruction.pipeline import reconstruct

_SIGMA, _LEVELS = 0.15, (-1, 1)
_SIDE, _EXPOSURES, _DETECTOR_NOISE = 256, 6554, 1.0


def edges() -> list[list[Panel]]:
    """The paper's four panels, which are told the levels, and spc's, which are told nothing."""
    truth = scenes.family("smooth", (1024, 1024), seed=0, levels=_LEVELS)
    rig = MockRig(truth, _SIGMA, seed=0)

    def panel(title: str, recording: Recording, result: Result) -> Panel:
        caption = f"MSE {np.mean((result.image - truth) ** 2):.3g} ({recording.exposures} exposures)"
        return Panel(
            f"{title}, k = {recording.manifest.plan['budget']}", _marked(result.image, truth), caption
        )

    lattice = capture(rig, plans.Raster(1024))
    adaptive = capture(rig, plans.Bisect(1024, columns=128, levels=_LEVELS, noise=_SIGMA))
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
    return [paper, ours]


def _marked(image: NDArray[np.float64], truth: NDArray[np.float64]) -> NDArray[np.uint8]:
    """Pixels on the wrong side of the boundary are red."""
    colours = np.repeat(60 + shades(image, truth)[..., None] // 3 * 2, 3, axis=2)
    colours[np.abs(image - truth) > np.ptp(truth) / 2] = (255, 30, 30)
    return colours


def still_life() -> list[Panel]:
    """What labs usually do, and spc's defaults, with exposures of a tenth of the pixels."""
    truth = scenes.family("still-life", (_SIDE, _SIDE))
    bench = Bench(truth, _DETECTOR_NOISE, 0, "ideal")
    panels = [Panel("A still life", shades(truth, truth), f"{truth.size} pixels, {_EXPOSURES} exposures")]
    for title, plan, method in (
        ("Ordered Hadamard, linear", plans.Hadamard(_EXPOSURES // 2, "sequency"), "linear"),
        ("Ordered Hadamard, TV", plans.Hadamard(_EXPOSURES // 2, "sequency"), "tv"),
        ("spc: Auto", plans.Auto(_EXPOSURES), "auto"),
    ):
        compared = bench.run(plan, method)[2]
        panels.append(Panel(title, shades(compared.image, truth), str(compared)))
    return panels
