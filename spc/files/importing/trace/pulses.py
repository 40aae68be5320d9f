"""When exposures start, by a trigger line."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.signal import savgol_filter

from spc.errors import InputError
from spc.files.importing.trace.samples import CHUNK, Floats, Indices

_SMOOTHED_OVER = 1025, 257, 65
_FEWEST_PAIRS, _LOPSIDED = 32, 3.0
"""Masks and complements vary equally, and in opposite ways. Among so many, chance leaves far less."""


def starts(line: NDArray[Any], count: int, pairs: bool, first: int) -> tuple[Floats, float, bool]:
    """In samples, with the period, and whether each pulse is for a pair. Pulses may be high or low."""
    for version in _within_range(line[first:]):
        begins, high = _runs(version)
        # The level at both ends is the idle one.
        sides = [side for side in (high, ~high) if not (side[0] and side[-1])]
        if fitting := [side for side in sides if side.sum() == count or (pairs and 2 * side.sum() == count)]:
            break
    else:
        seen = sides[0].sum() if sides else 0
        raise InputError(
            f"The trigger has {seen:,} pulses for {count:,} exposures. If pulses come before the first mask, "
            "give its sample as --start; if the run stopped early, give --count. Otherwise check --pairs."
        )
    lengths = np.diff(begins, append=len(line) - first)
    # Where the trace ends on another level than it began, the pulses are what has one length.
    times = first + begins[min(fitting, key=lambda side: lengths[side].std() // 1)] - 0.5
    period = float(np.quantile(np.diff(times), 0.1)) if len(times) > 1 else len(line) - times[0]
    for span in _SMOOTHED_OVER if len(times) > 2 else ():
        # An edge is seen only at the next sample. A steady clock tells when it came.
        even = np.linspace(times[0], times[-1], len(times))
        smooth = even + savgol_filter(times - even, min(span, (len(times) - 1) | 1), 1)
        if np.abs(smooth - times).max() < 0.75:
            times, period = smooth, float(np.median(np.diff(smooth)))
            break
    if halved := len(times) < count:
        times, period = np.add.outer(times, [0, period / 2]).ravel(), period / 2
    return times.astype(float), period, halved


def check_complements(readings: Floats) -> None:
    """Where half of each pulse was taken for a complement, it must not copy its mask or lie dark."""
    masks, complements = np.diff(readings.sum(axis=1).reshape(-1, 2), axis=0).T
    if len(masks) < _FEWEST_PAIRS:
        return
    low, high = sorted(np.median(np.abs([masks, complements]), axis=1))
    if high > _LOPSIDED * low or np.median(np.abs(masks - complements)) * _LOPSIDED < high:
        raise InputError(
            f"The trigger has {len(masks) + 1:,} pulses, one for each pattern, and the second half of each "
            "does not read as a complement. If no complements were shown, leave out --pairs."
        )


def _within_range(line: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """A scope may write infinity for the overshoot of a pulse, or for all of it."""
    if line.dtype.kind != "f" or not (beyond := np.isinf(line)).any():
        yield line
        return
    if not beyond.all():
        yield line.clip(line[~beyond].min(), line[~beyond].max())
    yield np.sign(line) * beyond


def _runs(line: NDArray[Any]) -> tuple[Indices, NDArray[np.bool_]]:
    """Where each stretch of one level begins, and whether it is high. Ringing and noise do not count."""
    if not len(line) or not np.isfinite([low := float(line.min()), top := float(line.max())]).all():
        raise InputError("The trigger has no samples, or some that are not finite.")
    begins, levels, level = [], [], -1
    for first in range(0, len(line), CHUNK):
        chunk = np.asarray(line[first : first + CHUNK])
        high = chunk > low + 0.6 * (top - low)
        clear = np.flatnonzero(high | (chunk <= low + 0.4 * (top - low)))
        changes = clear[np.diff(high[clear].view(np.int8), prepend=np.int8(level)) != 0]
        begins.append(first + changes)
        levels.append(high[changes])
        level = int(high[clear[-1]]) if len(clear) else level
    return np.concatenate(begins), np.concatenate(levels)
