"""Which of a trace's periods are the run, among the idle ones before and after it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spc.errors import InputError
from spc.files.importing.trace.samples import Floats, Indices, Samples
from spc.files.importing.trace.window import Window

_CLEAR = 4.0
"""In standard deviations of the noise."""
_NEAR, _MOST_RIVALS = 16, 4


@dataclass(frozen=True)
class Run:
    """What the patterns tell of a trace. If `bright`, every mask but an all-off one lights much of the frame.

    `likeliest` says which of several series of readings clearly fits the patterns best, if one does.
    """

    count: int
    pairs: bool
    bright: bool
    likeliest: Callable[[list[Floats]], int | None] = lambda _: None


def roughly(samples: Samples, starts: Floats, period: float, window: Window, count: int) -> slice:
    """The run to within a period or two, by a window that may yet be the wrong part of them."""
    whole, first, stop = _whole(samples, starts, period, window, count)
    best = whole[_held(_changes(samples, first, stop, window.error)[0], count).argmax()]
    return slice(best, best + count)


def locate(
    samples: Samples, starts: Floats, period: float, window: Window, run: Run, start: int | None
) -> slice:
    """The periods that hold the most change of light, or those from sample `start` on."""
    count = run.count
    whole, first, stop = _whole(samples, starts, period, window, count)
    if start is not None:
        best = int(np.abs((first + stop - period) / 2 - start / samples.step).argmin())
        if best + count > len(whole):
            raise InputError(
                f"From sample {start:,} on, only {len(whole) - best:,} of {count:,} exposures fit."
            )
        return slice(whole[best], whole[best] + count)
    changes, noise = _changes(samples, first, stop, window.error)
    rivals, usual = _rivals(changes, noise, run)
    chosen = None
    if len(rivals) > 1:
        chosen = run.likeliest([samples.means(first[each:][:count], stop[each:][:count]) for each in rivals])
    if chosen is None and not usual:
        raise InputError(
            f"The trace has a rhythm of {period * samples.step:.5g} samples, but does not show which "
            f"exposure is the first: perhaps at sample {first[rivals[0]] * samples.step:,}. Give its sample "
            "as --start, or name a trigger line with --trigger."
        )
    best = rivals[chosen or 0]
    _check_ends(samples.mean(first, stop)[best:][:count], changes, best, noise, run.bright)
    return slice(whole[best], whole[best] + count)


def _whole(
    samples: Samples, starts: Floats, period: float, window: Window, count: int
) -> tuple[Indices, ...]:
    """The periods whose window lies mostly within the trace, with its first point and its end."""
    first, stop = window.of(samples, starts, period)
    middles = starts + (window.begin + window.end) / 2 * period
    whole = np.flatnonzero((stop > first) & (middles > -0.5) & (middles < len(samples)))
    reach = (window.end - window.begin) / 2 * period
    if len(uncut := np.flatnonzero((middles - reach > -1) & (middles + reach < len(samples)))) == count:
        whole = np.intersect1d(whole, uncut)
    if len(whole) < count:
        raise InputError(
            f"The trace has room for {len(whole):,} exposures of {period * samples.step:.5g} samples, "
            f"not for {count:,}."
        )
    return whole, first[whole], stop[whole]


def _held(changes: Floats, count: int) -> Floats:
    """For a run from each period on, the change of light within it and at its two ends."""
    sums = np.append(0, np.cumsum(changes))
    return sums[count + 1 :] - sums[: -count - 1]


def _changes(samples: Samples, first: Indices, stop: Indices, error: float) -> tuple[Floats, float]:
    """How far the light moves before each period and after the last, and the noise of that."""
    # What lies before the trace is not known. It is taken to be as idle as the end.
    levels = samples.mean(first, stop)
    before, after = np.append(levels[-1], levels), np.append(levels, levels[0])
    changes = np.abs(after - before)
    between = samples.mean(stop[:-1], np.maximum(first[1:], stop[:-1]))
    between = np.pad(np.where(first[1:] > stop[:-1], between, levels[1:]), 1, "edge")
    pulses = np.abs(after - between) + np.abs(between - before)
    gapped = np.quantile(pulses, 0.98) > 3 * np.quantile(changes, 0.98)
    changes = pulses if gapped else changes
    return changes, max(error * (3 if gapped else 1.5), 1e-6 * changes.max())


def _rivals(changes: Floats, noise: float, run: Run) -> tuple[list[int], bool]:
    """The periods that could be the first, and whether the leading one may be taken for want of a better."""
    held = _held(changes, run.count)
    best = int(held.argmax())
    distances = np.abs(np.arange(len(held)) - best)
    tied = np.flatnonzero(held[best] - held <= _CLEAR * noise * np.sqrt(distances))
    # A bright run opens with a clear step, unless the idle light is that of its first mask.
    opening = tied[changes[tied] > max(changes[tied].max() / 2, 2 * _CLEAR * noise)]
    usual = tied if len(tied) == 1 else opening[: int(run.bright)]
    sharpest = tied[np.argsort(-changes[tied] - changes[tied + run.count])[:_MOST_RIVALS]]
    # A period in which the idle light ends or begins may pass for an exposure.
    beside = np.flatnonzero(distances == 1)
    # But a bright run does not go on after the step into the idle light.
    before, closing = changes[best + run.count - _NEAR : best + run.count], changes[best + run.count]
    if run.bright and closing > _CLEAR * max(before.max(initial=0), 2 * noise):
        beside = beside[(beside < best) | (changes[beside + run.count] > _CLEAR * noise)]
    return list(dict.fromkeys(np.concatenate([usual, sharpest, beside]).tolist())), len(usual) > 0


def _check_ends(levels: Floats, changes: Floats, first: int, noise: float, bright: bool) -> None:
    count = len(levels)
    inside = changes[first : first + count + 1]
    for near, beyond in (
        (inside[:_NEAR], changes[:first][::-1]),
        (inside[-_NEAR:], changes[first + count + 1 :]),
    ):
        if len(beyond) > 2 and np.median(beyond[:4]) > max(np.median(near) / 3, _CLEAR * noise):
            raise InputError(
                f"The trace holds more than {count:,} exposures. Give the first one's sample as --start."
            )
    deviations = np.abs(levels - np.median(levels))
    idle = np.ptp(levels[-2:]) < _CLEAR * noise and deviations[-1] > _CLEAR * (np.median(deviations) + noise)
    if bright and idle:
        raise InputError(
            f"The light stops before {count:,} exposures have passed. If the run stopped early, give --count."
        )
