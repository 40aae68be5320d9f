"""Single photons' arrival times as a histogram for each pattern."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spc._support.limits import MAX_CHANNELS, check_size
from spc.errors import InputError
from spc.files.importing.containers import CONTAINERS
from spc.files.importing.readings import numbers
from spc.files.importing.variables import check_declared


def histograms(
    patterns: ArrayLike, times: ArrayLike, count: int, bins: int, gate: tuple[float, float] | None = None
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Counts shaped (count, bins), and the middle of each bin, for `spc.from_arrays` and its `times`.

    patterns:  for each photon, the number of the pattern or pixel that it came under, from 0.
    gate:      the first and last time to keep; by default those of all the photons.
    """
    which, when = numbers(patterns, "photons' patterns").ravel(), numbers(times, "arrival times").ravel()
    if len(which) != len(when) or not np.isfinite(when).all():
        raise InputError(
            f"Each photon needs a pattern and a finite time: there are {len(which):,} and {len(when):,}."
        )
    if not np.isfinite(which).all() or (which % 1).any() or not 0 <= which.min() <= which.max() < count:
        raise InputError(
            f"The photons' patterns go from {which.min():g} to {which.max():g}, not 0 to {count - 1}."
        )
    first, last = gate or (when.min(), when.max())
    if not (2 <= bins <= MAX_CHANNELS and first < last):
        raise InputError(f"Give 2 to {MAX_CHANNELS:,} bins, and a gate that ends after it begins.")
    check_size("The histograms", 8 * count * bins)
    counts, _, edges = np.histogram2d(which, when, (count, bins), ((0, count), (first, last)))
    return counts, (edges[1:] + edges[:-1]) / 2


def of_cells(path: Path, name: str | None) -> tuple[NDArray[np.intp], NDArray[Any], tuple[int, ...]]:
    """Each photon's cell and time, and the shape of the MAT cell array. Cells count column by column."""
    listed = CONTAINERS[path.suffix.lower()](path) if path.suffix.lower() == ".mat" else []
    cells = [(match, each) for each in listed if (match := re.fullmatch(r"(.*)\{(\d+)\}", each.name))]
    cells = [(match, each) for match, each in cells if name in (None, match[1])]
    if len({match[1] for match, _ in cells}) != 1:
        raise InputError("name one cell array of arrival times, as FILE.mat:NAME, or give --photons")
    check_declared(path, (sum(int(np.prod(each.shape)) for _, each in cells),), 8)
    times = [each.read().ravel() for _, each in cells]
    which = np.repeat([int(match[2]) - 1 for match, _ in cells], list(map(len, times)))
    return which, np.concatenate(times), tuple(size for size in cells[0][1].among if size > 1)
