"""A scan's values laid out as a picture, whose smooth parts show the noise at each level of light."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from spc.core import variances
from spc.core.measurements import Floats

_SIDE, _ENOUGH_BLOCKS, _FEWEST_BLOCKS = 6, 1 << 14, 64
_ORDERS = np.add.outer(np.arange(_SIDE), np.arange(_SIDE))
_MIDDLE, _FINE = (_ORDERS >= 2) & (_ORDERS < _SIDE), _ORDERS >= _SIDE
_CALM, _CALMEST = 1.2, 0.1
"""A block is calm if its middle frequencies are within this of the noise, or it is among this share."""
_CALMEST_VARIANCE = 0.57
"""The share of the noise's variance that the calmest blocks have in their finest frequencies."""
_LEAST_CALM = 0.3
"""The share of calm blocks that shows the finest detail to be noise. Noise alone gives three quarters."""
_CONVINCING, _ENOUGH_CHANNELS = 10.0, 64
_PILOT_BLUR = 1.5
_FEWEST_LEVELS, _MOST_COUNTS = 4, 1 << 20
_CALM_SHARES, _QUIETEST = (0.1, 0.3), 0.4
"""At these quantiles, blocks of counts have 0.57 and 0.78 of Poisson's variance. Texture spreads wider."""
_WHITE = 2.0
"""In the calmest blocks, middle frequencies are within this of fine ones, unless those are texture."""


class Law(NamedTuple):
    """The variance is `dark + shot * light`. It is `proven` if it is no texture."""

    dark: float
    shot: float
    proven: bool


@dataclass(frozen=True, eq=False)
class Grid:
    """The `cells` of a grid of this `shape` in which boxes of one size lie, with neighbours side by side."""

    shape: tuple[int, int]
    cells: NDArray[np.intp]

    @classmethod
    def of(cls, extents: NDArray[np.int32]) -> Self | None:
        """None unless the boxes fill most of a grid."""
        if (extents[:, 2:] != extents[0, 2:]).any():
            return None
        (tops, rows), (lefts, columns) = (np.unique(each, return_inverse=True) for each in extents.T[:2])
        places, which = np.unique(columns * len(tops) + rows, return_inverse=True)
        if 4 * len(places) < 3 * len(tops) * len(lefts):  # Columns of unequal length share few rows.
            starts = np.searchsorted(places, places - places % len(tops))
            rows = (np.arange(len(places)) - starts)[which]
        shape = int(rows.max()) + 1, len(lefts)
        return cls(shape, rows * shape[1] + columns) if 2 * len(places) > shape[0] * shape[1] else None

    def expected(self, values: Floats) -> Floats:
        """The mean around each value, in each channel. Weights from a count itself would favour low ones."""
        from scipy.ndimage import gaussian_filter
        from scipy.sparse import csr_array

        known = np.isfinite(values).all(axis=1)
        size, rows = self.shape[0] * self.shape[1], np.flatnonzero(known)
        into_cells = csr_array((np.ones(len(rows)), (self.cells[rows], rows)), (size, len(values)))
        sums = np.column_stack([into_cells.sum(axis=1), into_cells @ values])
        sums = gaussian_filter(sums.reshape(*self.shape, -1), _PILOT_BLUR, axes=(0, 1)).reshape(sums.shape)
        return sums[self.cells, 1:] / sums[self.cells, :1].clip(1e-300)

    def smoothness(self, values: Floats) -> float:
        """The log of how small the steps between neighbours are. Chance moves it by about 2."""
        total, count = 0.0, 0
        for channel in values.T[:: values.shape[1] // _ENOUGH_CHANNELS + 1]:
            picture = np.full(self.shape, np.nan)
            picture.flat[self.cells] = channel
            for axis in 0, 1:
                steps = np.abs(np.diff(picture, axis=axis))
                total, count = total + np.nansum(steps), count + np.isfinite(steps).sum()
        return -4 * len(values) ** 0.5 * float(np.log(total / (count or 1) + 1e-300))

    def law(self, values: Floats) -> Law | None:
        """From the finest cosines of the blocks that have little else (Colom and Buades), in one channel."""
        if (blocks := self._blocks(values)) is None:
            return None
        means, middle, fine = (
            blocks[:, 0, 0] / _SIDE,
            *((blocks[:, b] ** 2).mean(1) for b in (_MIDDLE, _FINE)),
        )
        if counts := _of_counts(values, means, np.stack([fine, middle])):
            return counts
        terms = np.column_stack([np.ones(len(means)), means - means.min()])
        parts = (np.median(fine) or fine.mean()) / 2 / (terms.mean(axis=0) + 1e-300) * terms.any(axis=0)
        for _ in range(6):
            ratios = middle / (terms @ parts + 1e-30 * middle.max() + 1e-300)
            calm = ratios <= max(_CALM, np.quantile(ratios, _CALMEST))
            parts = variances.refit(parts, terms[calm], fine[calm], steps=12)
        # Overlapping blocks share their noise, so the frame holds no more than this many numbers of it.
        freedom = calm.mean() * self.shape[0] * self.shape[1] * _FINE.mean()
        gain = freedom / 2 * np.log((fine[calm].mean() + 1e-300) / (terms[calm] @ parts + 1e-300)).mean()
        dark, shot = parts[0] - parts[1] * means.min(), parts[1]
        if gain <= _CONVINCING:
            return _of_even_noise(values, fine[calm].mean(), np.stack([fine, middle]))
        return Law(dark, shot, bool(np.mean(ratios <= _CALM) >= _LEAST_CALM))

    def _blocks(self, values: Floats) -> Floats | None:
        """The cosine transforms of overlapping blocks that lack no value; None if there are too few."""
        from scipy.fft import dctn

        if min(self.shape) < _SIDE:
            return None
        picture = np.full(self.shape, np.nan)
        picture.flat[self.cells] = values
        step = int((picture.size / _ENOUGH_BLOCKS) ** 0.5) + 1
        blocks = sliding_window_view(picture, (_SIDE, _SIDE))[::step, ::step].reshape(-1, _SIDE, _SIDE)
        blocks = blocks[np.isfinite(blocks).all(axis=(1, 2))]
        return dctn(blocks, axes=(1, 2), norm="ortho") if len(blocks) >= _FEWEST_BLOCKS else None


def _of_even_noise(values: Floats, variance: float, bands: Floats) -> Law:
    """Noise is white in the calmest blocks. A picture that is all like that may as well be a random scene."""
    fine, middle = np.quantile(bands, _CALMEST, axis=1)
    if not middle / _WHITE < fine < middle * _WHITE or variance > np.nanvar(values) / 2:
        return Law(variance, 0.0, False)
    return Law(min(variance, fine / _CALMEST_VARIANCE), 0.0, True)


def _of_counts(values: Floats, means: Floats, bands: Floats) -> Law | None:
    """Poisson's law, if the values go up in steps, from 0 or from the lowest, that explain their variance."""
    levels = np.unique(values[np.isfinite(values)])
    if len(levels) < _FEWEST_LEVELS:
        return None
    step = np.diff(levels)[np.diff(levels) > 1e-9 * np.ptp(levels)].min()
    for dark in 0.0, levels[0]:
        counts, expected = (levels - dark) / step, step * (means - dark)
        whole = -0.5 < counts[0] < counts[-1] < _MOST_COUNTS and np.abs(counts - np.rint(counts)).max() < 0.01
        if whole and (lit := expected > 1e-6 * step**2).any():
            ratios, weights = bands[:, lit] / expected[lit], expected[lit].clip(max=step**2)
            low, high = np.quantile(ratios, _CALM_SHARES, 1, weights=weights, method="inverted_cdf")
            if low[0] > _QUIETEST and high[0] < 1 and low[1] < _WHITE * low[0]:
                return Law(-step * dark, step, True)
    return None
