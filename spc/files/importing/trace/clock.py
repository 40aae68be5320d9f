"""When exposures start, by the rhythm of the signal itself.

Dark gaps put a line at the exposure rate into the signal's spectrum. Without them the signal has none, but
the sizes of its steps do. The line's phase is then followed along the trace.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage, signal

from spc.errors import InputError
from spc.files.importing.trace import steps
from spc.files.importing.trace.samples import Floats, Samples

Phasors = NDArray[np.complex128]

_SHORTEST_PERIOD, _OCTAVES = 2.4, 5
_SEGMENT_CYCLES, _SEGMENTS = 512, 64
"""A segment is short enough for a drifting clock to stay within a few of its frequencies."""
_CLEAR_LINE = 7.0
"""In standard deviations of the floor's cube root, which is close to normal."""
_LOCKED = 3.0
_ADVICE = "Record the modulator's trigger line beside the detector, and name it with --trigger."


@dataclass(frozen=True, eq=False)
class _Line:
    """`series[i]` is of the time `delay + i * stride`, in points. `frequency` is in cycles a point."""

    series: NDArray[np.float32]
    stride: int
    delay: float
    frequency: float
    height: float

    def phasors(self, starts: Floats) -> Phasors:
        """For each cycle, where in it the series peaks, and how strongly."""
        sums = np.zeros(len(starts), complex)
        for first in range(0, len(self.series), 1 << 20):
            part = self.series[first : first + (1 << 20)]
            times = self.delay + (first + np.arange(len(part))) * self.stride
            low, high = np.searchsorted(starts, times[[0, -1]]) + np.array([-1, 1])
            cycles = np.interp(times, starts[max(low, 0) : high], np.arange(len(starts))[max(low, 0) : high])
            whole, angles = cycles.astype(np.intp), (2 * np.pi * (cycles % 1)).astype(np.float32)
            # Less each cycle's own mean, or a bright exposure would pull on the phase.
            part = part - (np.bincount(whole, part) / np.bincount(whole).clip(1))[whole]
            sums += np.bincount(whole, part * np.cos(angles), len(sums))
            sums += 1j * np.bincount(whole, part * np.sin(angles), len(sums))
        # No few cycles may outvote all the others.
        sizes = np.abs(sums)
        limit = 3 * np.quantile(sizes[sizes > 0], 0.9) if sizes.any() else 0
        return sums * np.minimum(limit / (sizes + 1e-300), 1)

    def cycles(self, points: int) -> Floats:
        return np.arange(-2, points * self.frequency + 3) / self.frequency


def follow(samples: Samples, count: int, bright: bool) -> tuple[Floats, float]:
    """The starts of all periods in the trace, in points and up to a common delay, and the period.

    `bright` is as for a `Run`.
    """
    lines = list(_lines(samples, count))
    if not lines:
        raise InputError(f"The trace shows no rhythm that fits {count:,} exposures. {_ADVICE}")
    lines = sorted(lines, key=partial(_support, lines), reverse=True)
    # A harmonic lasts for a multiple of the count.
    line = next(
        (each for each in lines if _ends_within(each.phasors(each.cycles(len(samples))), count)), None
    )
    if line is None:
        raise InputError(
            f"The trace has a rhythm of {samples.step / lines[0].frequency:.5g} samples, which goes on for "
            f"more than {count:,} exposures. Check the patterns, and --pairs."
        )
    starts = line.cycles(len(samples))
    for attempt in range(3):
        phases, lock = _phases(line.phasors(starts), _shortest_average(np.median(np.diff(starts)), count))
        starts = starts + phases / line.frequency
        if not attempt:  # Only the rate is kept, which lets the next attempts average for longer.
            numbers = np.arange(len(starts))
            starts[:] = np.polyval(np.polyfit(numbers, starts, 1, w=lock**2 + 1e-9), numbers)
    if (np.diff(starts) > 0).all():
        times = steps.clear(samples, 1 / line.frequency)
        kept = steps.exposures_among(starts, times, count, bright)
        starts, locked = starts[kept], lock[kept] > _LOCKED
        if bright and (bridged := steps.bridged(starts, times, count)) is not None:
            return bridged, float(np.median(np.diff(bridged)))
        if np.count_nonzero(locked) >= count / 2:
            return starts, float(np.median(np.diff(starts)[locked[1:]]))
    raise InputError(f"The trace's rhythm is too faint or too uneven to follow to its end. {_ADVICE}")


def _lines(samples: Samples, count: int) -> Iterator[_Line]:
    """The clearest line of the signal and of its steps, in each octave of periods that the count allows."""
    longest = 1.01 * len(samples) / count
    for period in longest / 2.0 ** np.arange(_OCTAVES):
        if period < _SHORTEST_PERIOD:
            return
        stride = max(int(period / 10), 1)
        reach = max(round(period / 6 / stride), 1)
        sums = samples.total[::stride]
        levels = np.diff(sums).astype(np.float32)
        jumps = sums[2 * reach :] - 2 * sums[reach:-reach] + sums[: -2 * reach]
        band = stride / period, stride / max(period / 2, _SHORTEST_PERIOD)
        for series, delay in (
            (levels, (stride - 1) / 2),
            (_evened(jumps), reach * stride - 0.5),
        ):
            frequency, height = _peak(series, band, min(count // 2, _SEGMENT_CYCLES))
            if height:
                yield _Line(series, stride, delay, frequency / stride, height)


def _support(lines: list[_Line], line: _Line) -> float:
    """A line's height with its harmonics', which the patterns' own rhythms, such as a raster's rows, lack."""
    ratios = np.array([each.frequency for each in lines]) / line.frequency
    heights = np.minimum([each.height for each in lines], line.height)
    return float(heights[np.isclose(ratios, ratios.round(), rtol=0.005)].sum())


def _evened(jumps: Floats) -> NDArray[np.float32]:
    """Sizes on a scale where the few large steps of an ordered basis do not drown the many small ones."""
    sizes = np.abs(jumps).astype(np.float32)
    return np.log1p(sizes / (np.mean(np.sqrt(sizes)) ** 2 or 1))


def _peak(series: NDArray[np.float32], band: tuple[float, float], cycles: int) -> tuple[float, float]:
    """The frequency that stands highest over its neighbours and by how much, or 0 if chance could do that."""
    length = min(int(max(cycles, 8) / band[0]), len(series))
    segments = np.lib.stride_tricks.sliding_window_view(series, length)
    segments = segments[:: max(length // 2, len(segments) // _SEGMENTS, 1)]
    limit = np.quantile(segments[:, ::7], [0.005, 0.995])  # A few huge steps would raise the whole floor.
    segments = signal.detrend(segments.clip(*limit), type="constant") * np.hanning(length)
    size = fft.next_fast_len(4 * length)
    power = np.mean(np.abs(fft.rfft(segments, size)) ** 2, axis=0)
    floor = ndimage.median_filter(power, 129, mode="mirror") + 1e-9 * power.mean() + 1e-300
    frequencies = fft.rfftfreq(size)
    clear = (np.cbrt(power / floor) - 1) * 3 * len(segments) ** 0.5 > _CLEAR_LINE
    best = np.argmax(power * (inside := clear & (frequencies >= band[0]) & (frequencies <= band[1])))
    return frequencies[best], power[best] / floor[best] * inside[best]


def _smoothed(values: NDArray[np.inexact], width: float, power: int = 1) -> NDArray[np.inexact]:
    """Gaussian sums over each cycle's neighbours, without the cycle itself or those that touch it."""
    offsets = np.arange(-int(4 * width), int(4 * width) + 1)
    return signal.fftconvolve(
        values, (np.exp(-((offsets / width) ** 2) / 2) * (np.abs(offsets) > 1)) ** power, "same"
    )


def _ends_within(phasors: Phasors, count: int) -> bool:
    strength = np.abs(_smoothed(phasors, 16)) ** 2 - _smoothed(np.abs(phasors) ** 2, 16, 2)
    sums = np.append(0, np.cumsum(strength))
    return len(phasors) <= count or bool((sums[count:] - sums[:-count]).max() > 0.75 * sums[-1])


def _shortest_average(period: float, count: int) -> float:
    """With few samples a cycle, their places in it seem to move the phase until they come full circle."""
    slip = abs(period - round(period))
    return max(min(0.5 / (slip + 1e-9), count / 16), 4) if period < 6 else 4


def _phases(phasors: Phasors, shortest: float) -> tuple[Floats, Floats]:
    """Each cycle's delay in periods, and how many standard errors its rhythm stands above none.

    The average is the longest that predicts each cycle from its neighbours about as well as any.
    """
    widths = shortest * 3.0 ** np.arange(max(np.log(len(phasors) / shortest) // np.log(3), 0) + 2)
    best, width = -np.abs(phasors), widths[0]
    for wider in widths:
        gain = (phasors * np.exp(-1j * np.angle(_smoothed(phasors, wider)))).real
        best = gain if gain.sum() > best.sum() else best
        if (best - gain).sum() <= 2 * np.linalg.norm(best - gain):
            width = wider
    mean = _smoothed(phasors, width)
    lock = np.abs(mean) / np.sqrt(
        np.abs(_smoothed(np.abs(phasors) ** 2, width, 2)) / 2 + 1e-9 * np.mean(np.abs(phasors) ** 2) + 1e-300
    )
    known = np.flatnonzero(lock >= min(_LOCKED, lock.max()))
    return np.interp(np.arange(len(mean)), known, np.unwrap(np.angle(mean[known]))) / (2 * np.pi), lock
