"""What the white card and the target show: flat field, lit region and orientation."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial.legendre import legvander2d
from numpy.typing import NDArray
from scipy.ndimage import median_filter, zoom

from calibration.showing import show
from spc import scenes
from spc._support import seeded
from spc._support.limits import Shape
from spc.acquisition import probes
from spc.acquisition.light import light
from spc.core.calibration import Calibration, FlatField
from spc.core.orientation import ORIENTATIONS, Orientation, as_seen
from spc.core.patterns import HadamardRows
from spc.core.rig import Rig
from spc.operators import hadamard

Image = NDArray[np.float64]

_DARK_EXPOSURES = 64
_UNLIT_BELOW = 0.1


@dataclass(frozen=True, eq=False)
class Coarse:
    """The mean light of a mirror in each cell of `cell` mirrors, and the standard error of one such mean."""

    cell: Shape
    image: Image
    error: float


def photograph(rig: Rig, calibration: Calibration, side: int) -> Coarse | None:
    """A picture of at most `side` cells a side from `side`^2 Hadamard pairs; None if too many clip."""
    shape = rig.info.shape
    padded = [hadamard.next_power_of_two(size) for size in shape]
    cell = (max(padded[0] // side, 1), max(padded[1] // side, 1))
    grid = (padded[0] // cell[0], padded[1] // cell[1])
    size = grid[0] * grid[1]
    # In random order, so that flicker and drift spread over the picture as noise.
    order = seeded.permutation(1, side**2) % size
    rows = order // grid[1] * cell[0] * padded[1] + order % grid[1] * cell[1]
    pairs = HadamardRows(shape, "grid", 0, rows.astype(np.uint32), coding="pair")
    recording = show(rig, pairs, probes.all_off(shape, _DARK_EXPOSURES + calibration.memory))
    passed = light(replace(recording, manifest=replace(recording.manifest, calibration=calibration))).sum(
        axis=1
    )
    first, second = (passed[: pairs.exposures] - np.nanmean(passed[pairs.exposures :])).reshape(-1, 2).T
    whole = np.isfinite(first + second)
    if whole.mean() < 0.5:
        return None
    totals, mirrors = (first + second)[whole], _cell_sums(np.ones(shape), cell)
    area = np.zeros(grid)
    area[: len(mirrors), : mirrors.shape[1]] = mirrors
    # The few masks that clip light nearly all mirrors, so an even picture predicts them well.
    even = hadamard.transform(area.ravel()) * totals.mean() / area.sum()
    counts = np.bincount(order[whole], minlength=size)
    sums = np.bincount(order[whole], (first - second)[whole], minlength=size)
    spectrum = np.where(counts > 0, sums / np.maximum(counts, 1), even)
    image = hadamard.transform(spectrum).reshape(grid)[: len(mirrors), : mirrors.shape[1]] / size / mirrors
    error = np.diff(totals).std() / np.sqrt(2 * len(totals)) / (cell[0] * cell[1])
    return Coarse(cell, image, float(error))


def _cell_sums(image: Image, cell: Shape) -> Image:
    for axis, step in enumerate(cell):
        image = np.add.reduceat(image, np.arange(0, image.shape[axis], step), axis)
    return image


def flat_field(white: Coarse) -> tuple[FlatField, float] | None:
    """The flat field and its rms uncertainty, or None if the card does not stand out from the noise."""
    image = white.image * np.sign(white.image.sum())
    bright = np.quantile(image, 0.99)
    steady = median_filter(image, 3) if white.error > _UNLIT_BELOW * bright / 4 else image
    lit = steady > _UNLIT_BELOW * np.quantile(steady, 0.99)
    if not lit.any() or image[lit].mean() < 2 * white.error:
        return None
    down, right = (
        np.linspace(-1, 1, size)[index] for size, index in zip(image.shape, np.nonzero(lit), strict=True)
    )
    terms = legvander2d(down, right, (4, 4))[:, np.add.outer(range(5), range(5)).ravel() <= 4]
    weights, _, rank, _ = np.linalg.lstsq(terms, image[lit])
    smooth = terms @ weights
    # Detail beyond a smooth beam is kept as far as it exceeds the noise (James and Stein).
    detail, spare = image[lit] - smooth, lit.sum() - rank
    kept = max(1 - white.error**2 * spare / np.sum(detail**2), 0) if detail.any() else 1.0
    values = np.zeros(image.shape)
    values[lit] = np.maximum(smooth + kept * detail, 0)
    mean = values[lit].mean()
    error = white.error * np.sqrt((rank + kept * spare) / lit.sum()) / mean
    return FlatField(white.cell, tuple(map(tuple, np.round(values / mean, 5).tolist()))), float(error)


def orientation(target: Coarse, flat: Image | None) -> Orientation | None:
    """How a bright letter F on black, of any size and anywhere in the frame, falls on the mirrors."""
    image = target.image * np.sign(target.image.sum())
    if flat is not None:
        sensitivity = _cell_sums(flat, target.cell) / _cell_sums(np.ones(flat.shape), target.cell)
        image = image / np.where(sensitivity > 2 * _UNLIT_BELOW, sensitivity, np.inf)
    if target.error > 0.08 * image.max():
        image = median_filter(image, 3)
    fine = zoom(image, 4, order=1, mode="nearest", grid_mode=True)  # Finds the letter's edges within a cell.
    letter = _cropped(fine, fine > (np.quantile(fine, 0.99) + np.median(fine)) / 2)
    if min(letter.shape) < 12 or not letter.std():
        return None
    glyph = _cropped(scenes.letter_f((8, 8)), scenes.letter_f((8, 8)) > 0)
    scores = []
    for name in ORIENTATIONS:
        seen = as_seen(glyph, name)
        picks = (
            ((np.arange(n) + 0.5) * m / n).astype(int) for m, n in zip(seen.shape, letter.shape, strict=True)
        )
        scores.append(np.corrcoef(seen[np.ix_(*picks)].ravel(), letter.ravel())[0, 1])
    runner_up, best = np.sort(scores)[-2:]
    return ORIENTATIONS[np.argmax(scores)] if best > 0.5 and best > runner_up + 0.1 else None


def _cropped(image: Image, bright: NDArray[np.bool_]) -> Image:
    rows, columns = np.nonzero(bright)
    return image[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1] if len(rows) else image[:0]
