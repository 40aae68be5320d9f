"""Where a scanning mirror really points, when it is asked for a box."""

import numpy as np

from drivers.bench.settings import BenchSettings
from spc.core.patterns import Boxes, Patterns


def displaced(patterns: Patterns, bench: BenchSettings, start: int) -> list[tuple[np.ndarray, Patterns]]:
    """The boxes between which the light is shared, each with its share in every exposure."""
    top, left, height, width = patterns.extents().T
    times = start + np.arange(len(patterns))
    # It comes back from the bottom, and meets the scan after `fly_back` exposures.
    returning = (patterns.shape[0] - height - top) * (bench.fly_back - times).clip(0) / (bench.fly_back or 1)
    places = (left + bench.odd_rows * (top % 2)).clip(0, patterns.shape[1] - width)
    shares = places % 1
    return [
        (share[:, None], Boxes.at(patterns.shape, np.rint(top + returning), rounded(places), height, width))
        for share, rounded in ((1 - shares, np.floor), (shares, np.ceil))
    ]
