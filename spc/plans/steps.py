"""What the adaptive plans share: measuring the two levels, and beliefs about the step in a column."""

from collections.abc import Generator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc.core.patterns import Boxes

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Light:
    """What a box reads: `offset` plus `top` or `bottom` for each of its pixels, plus noise.

    The noise has a variance for each reading and one for each lit mirror; `level_variance` is the doubt
    that remains about the levels, and `shading` how much they differ from place to place.
    """

    top: float
    bottom: float
    offset: float = 0.0
    reading_variance: float = 0.0
    mirror_variance: float = 0.0
    level_variance: float = 0.0
    shading: float = 0.0

    @property
    def has_two_levels(self) -> bool:
        return abs(self.top - self.bottom) > 4 * self.shading

    def blur(self, pixels: Any) -> Floats:
        """The noise on a box, in pixels' worth of contrast. Never 0, so that no reading is beyond doubt."""
        variance = self.reading_variance + pixels * (self.mirror_variance + pixels * self.level_variance)
        contrast = abs(self.top - self.bottom)
        return np.maximum(np.sqrt(variance) / contrast, 0.02) if contrast else np.full(np.shape(pixels), 1e6)

    def updated(self, beliefs: NDArray[Any], asked: Boxes, values: Floats) -> NDArray[Any]:
        """Bayes' rule. Row i of `beliefs` holds the odds of steps 0..height in the column of box i."""
        top, _, height, width = asked.boxes.T.astype(np.float64)
        excess = values - self.offset - self.bottom * height * width
        seen = np.clip(excess / ((self.top - self.bottom) or np.inf) / width, -height, 2 * height)
        centre, low, high, sharpness = np.array(
            [top + seen, top, top + height, width / self.blur(height * width)], np.float32
        )[:, :, None]
        odds = np.clip(np.arange(beliefs.shape[1], dtype=np.float32), low, high)
        odds -= centre
        odds *= sharpness
        odds *= odds
        odds -= odds.min(axis=1, keepdims=True)
        # The cap lets later readings overrule a glitch.
        odds = np.exp(-0.5 * np.minimum(odds, 40, out=odds), out=odds) * beliefs
        return odds / odds.sum(axis=1, keepdims=True)


def quantiles(beliefs: NDArray[Any], *shares: float) -> list[Indices]:
    """For each share, the first step in each row of `beliefs` at which that much is reached."""
    reached = np.cumsum(beliefs, axis=1)
    return [(reached >= share).argmax(axis=1) for share in shares]


def halving_row(beliefs: NDArray[Any]) -> Indices:
    """The pixel that is nearest to even odds of having either level."""
    return np.abs(np.cumsum(beliefs[:, :-1], axis=1) - 0.5).argmin(axis=1)


def evenly(count: int, length: int) -> Indices:
    """`count` positions from the first of `length` to the last."""
    return np.linspace(0, length - 1, count).round().astype(np.intp)


def centred(shape: Shape, top: Any, column: Any, height: Any, width: Any) -> Boxes:
    """Boxes about the given columns, moved inwards where they would leave the frame."""
    return Boxes.at(shape, top, np.clip(column - width // 2, 0, shape[1] - width), height, width)


def survey(
    shape: Shape, columns: Indices, budget: int, widest: int
) -> Generator[Boxes, Floats, tuple[Light, int]]:
    """Measure levels, offset and noise with a small part of `budget`; return them and the queries spent.

    The top and bottom ends of some of `columns` are read, with larger boxes if small ones are too dim.
    """
    height = shape[0]
    count = min(max(round(budget**0.5 / 3), 1), 8)
    visited = columns[evenly(count, len(columns))]
    # The ends give the levels, one box read again and again the noise, and empty boxes the offset.
    where = np.concatenate([visited, visited, np.full(2 * count, visited[0])])
    at_bottom, lit = np.repeat([0, 1, 0, 0], count), np.repeat([1, 1, 1, 0], count)
    length, spent = max(height // 128, 1), 0
    width = min((length - 1) | 1, widest)
    while True:
        asked = centred(shape, at_bottom * (height - length), where, length, lit * width)
        if len(asked) >= budget:
            yield asked[:budget]
            return Light(0, 0), budget
        light = _light((yield asked).reshape(4, count), length * width)
        spent += len(asked)
        longer = min(4 * length, max(height // 8, 1))
        wider = min(8 * width + 1, longer, widest)
        clear = replace(light, level_variance=0).blur(length * width) < 0.15 * length * width
        if clear or (longer, wider) == (length, width) or spent + len(asked) > budget / 3:
            return light, spent
        length, width = longer, wider


def mosaic(shape: Shape, light: Light, budget: int) -> Generator[Boxes, Floats, None]:
    """With no two levels to follow, tile the frame: coarsely, and then finely unless it is all one level."""
    for count in min(budget // 8, 64), budget - min(budget // 8, 64):
        if count:
            across = min(max(int(np.sqrt(count * shape[1] / shape[0])), 1), count, shape[1])
            down = min(count // across, shape[0])
            rows, columns = np.arange(down + 1) * shape[0] // down, np.arange(across + 1) * shape[1] // across
            tiles = Boxes.at(shape, rows[:-1, None], columns[:-1], np.diff(rows)[:, None], np.diff(columns))
            pixels = tiles.boxes[:, 2:].prod(axis=1)
            levels = ((yield tiles) - light.offset) / pixels
            noise = np.sqrt(light.reading_variance + light.mirror_variance * pixels.min()) / pixels.min()
            if count >= 16 and np.ptp(levels) <= 8 * noise + 1e-9 * abs(levels[0]):
                return


def _light(readings: Floats, pixels: int) -> Light:
    tops, bottoms, repeats, darks = readings
    count, offset = len(darks), darks.mean()
    variance = np.var([tops[0], *repeats], ddof=1)
    fixed = np.var(darks, ddof=1) if count > 1 else variance * (darks[0] != 0)
    if fixed > variance / 6:
        variance = fixed = max((variance + fixed) / 2, fixed / 1.5)
    # Where the boundary leaves the frame both ends of a column have one level, so sort them by brightness.
    ends = np.concatenate([tops, bottoms])
    middle = (ends.min() + ends.max()) / 2
    bright, dim = ends[ends >= middle], ends[ends <= middle]
    top, bottom = (bright, dim) if tops.sum() > bottoms.sum() else (dim, bright)
    strays = np.abs(np.concatenate([bright - np.median(bright), dim - np.median(dim)]))
    unevenness = max(np.quantile(strays, 0.8) ** 2 - 3 * variance, 0)
    doubt = variance / min(len(bright), len(dim)) + fixed / count + unevenness
    apart = abs(tops.mean() - bottoms.mean()) * np.sqrt(count / 2)
    if count > 2 and max(apart, np.ptp(ends) / 2) <= 3.5 * np.sqrt(variance):
        top = bottom = ends
    return Light(
        top=(np.median(top) - offset) / pixels,
        bottom=(np.median(bottom) - offset) / pixels,
        offset=offset,
        reading_variance=fixed * (1 + 2 / count),
        mirror_variance=(variance - fixed) * (1 + 2 / count) / pixels,
        level_variance=doubt / pixels**2,
        shading=np.sqrt(unevenness) / pixels,
    )
