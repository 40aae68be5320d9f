"""Which part of each exposure has settled, and is lit."""

from dataclasses import dataclass

import numpy as np

from spc.files.importing.trace.samples import Floats, Indices, Samples

_PHASES, _TRIED, _LARGEST_STEPS = 32, 2048, 128
_BESIDE_IDLE = 2
"""Exposures at each end that are left out, since the idle light beside them would pass for signal."""


@dataclass(frozen=True)
class Window:
    """From `begin` to `end`, in periods after an exposure's start. `error` is that of a mean over it."""

    begin: float
    end: float
    error: float

    def of(self, samples: Samples, starts: Floats, period: float) -> tuple[Indices, Indices]:
        first, stop = (samples.after(starts + phase * period) for phase in (self.begin, self.end))
        return first, stop


def lit(samples: Samples, starts: Floats, period: float) -> Window:
    """A window on the part of a period that carries the signal."""
    margin = _BESIDE_IDLE * (len(starts) > 8 * _BESIDE_IDLE)
    return _best(samples, starts[margin : len(starts) - margin], period, central=False)


def settled(samples: Samples, starts: Floats, period: float, around: Window) -> Window:
    """The best window over the middle of another. Every exposure counts: the first often steps furthest."""
    shift = (around.begin + around.end - 1) / 2
    best = _best(samples, starts + shift * period, period, central=True)
    return Window(best.begin + shift, best.end + shift, best.error)


def _best(samples: Samples, starts: Floats, period: float, central: bool) -> Window:
    """The window whose means vary most between exposures, for how much its own parts disagree.

    Half the difference of two halves has the noise of their mean, and the bias of whatever spoils only one
    of them. Both ends may be spoilt alike, so the middle is compared with the ends too.
    """
    tried, weights = _representatives(samples, starts, period)
    grid = samples.after(starts[tried] + np.arange(2 * _PHASES + 1)[:, None] * period / _PHASES)
    best, window = -np.inf, Window(0, 1, 0)
    for width in range(min(int(np.ceil(_PHASES / period)), _PHASES), _PHASES + 1):
        begins = np.arange(_PHASES - (width + 1) // 2 + 1)
        if central:
            begins = begins[(begins <= _PHASES / 2) & (begins + width >= _PHASES / 2)]
        first, stop = grid[begins], grid[begins + width]
        half, quarter = (stop - first) // 2, (stop - first + 1) // 4
        means, shares = samples.mean(first, stop), weights * (half > 0)
        # Where few exposures have two samples in the window, either kind alone could flatter it.
        variance = np.minimum(_variance(means, shares), _variance(means, weights * (stop > first)))
        halves = samples.mean(first, first + half) - samples.mean(stop - half, stop)
        ends = samples.mean(first, first + quarter) + samples.mean(stop - quarter, stop)
        bulge = (samples.mean(first + quarter, stop - quarter) - ends / 2) * (quarter > 0)
        error = np.maximum(*(_average(each**2 / 4, shares) for each in (halves, bulge)))
        error += 1e-12 * samples.mean(grid[0], grid[_PHASES]).var() + 1e-300
        # Noise that is smooth hides from a short window, so width counts for more than it seems to gain.
        merit = np.where((half > 0).mean(axis=1) > 0.25, (variance / error - 1) * width, -np.inf)
        if merit[chosen := merit.argmax()] > best:
            best = merit[chosen]
            window = Window(
                begins[chosen] / _PHASES, (begins[chosen] + width) / _PHASES, error[chosen] ** 0.5
            )
    return window


def _representatives(samples: Samples, starts: Floats, period: float) -> tuple[Indices, Floats]:
    """Exposures from all over, and those after the largest steps, with how many each stands for."""
    steps = np.abs(np.diff(samples.mean(samples.after(starts), samples.after(starts + period)), prepend=0))
    weights = np.zeros(len(starts))
    stride = len(starts) // _TRIED | 1  # Odd, to meet masks and complements alike.
    weights[::stride] = stride
    weights[np.argpartition(-steps, min(_LARGEST_STEPS, len(steps) - 1))[:_LARGEST_STEPS]] = 1
    return np.flatnonzero(weights), weights[weights > 0]


def _variance(table: Floats, weights: Floats) -> Floats:
    return _average((table - _average(table, weights)[:, None]) ** 2, weights)


def _average(table: Floats, weights: Floats) -> Floats:
    return np.vecdot(table, weights) / np.maximum(weights.sum(axis=1), 1)
