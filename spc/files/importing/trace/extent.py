"""Which of a trace's periods are the run, among the idle ones before and after it."""

import numpy as np

from spc.errors import InputError
from spc.files.importing.trace.samples import Floats, Samples
from spc.files.importing.trace.window import Window

_CLEAR = 4.0
"""In standard deviations of the noise."""
_NEAR = 16


def locate(
    samples: Samples,
    starts: Floats,
    period: float,
    window: Window,
    count: int,
    bright: bool,
    start: int | None,
) -> slice:
    """The `count` periods that hold the most change of light, or those from sample `start` on."""
    first, stop = window.of(samples, starts, period)
    whole = np.flatnonzero(stop - first >= max(np.floor((window.end - window.begin) * period) // 2, 1))
    first, stop = first[whole], stop[whole]
    each = f"{period * samples.step:.5g} samples"
    if len(whole) < count:
        raise InputError(f"The trace has room for {len(whole):,} exposures of {each}, not for {count:,}.")
    # What lies before the trace is not known. It is taken to be as idle as the end.
    levels = samples.mean(first, stop)
    before, after = np.append(levels[-1], levels), np.append(levels, levels[0])
    changes = np.abs(after - before)
    between = samples.mean(stop[:-1], np.maximum(first[1:], stop[:-1]))
    between = np.pad(np.where(first[1:] > stop[:-1], between, levels[1:]), 1, "edge")
    pulses = np.abs(after - between) + np.abs(between - before)
    gapped = np.quantile(pulses, 0.98) > 3 * np.quantile(changes, 0.98)
    changes = pulses if gapped else changes
    noise = max(window.error * (3 if gapped else 1.5), 1e-6 * changes.max())
    sums = np.append(0, np.cumsum(changes))
    held = sums[count + 1 :] - sums[: -count - 1]
    if start is not None:
        best = int(np.abs((first + stop) / 2 - period / 2 - start / samples.step).argmin())
        if best >= len(held):
            raise InputError(
                f"From sample {start:,} on, only {len(whole) - best:,} of {count:,} exposures fit."
            )
        return slice(whole[best], whole[best] + count)
    best = int(held.argmax())
    rivals = np.flatnonzero(
        held[best] - held <= _CLEAR * noise * np.sqrt(np.abs(np.arange(len(held)) - best))
    )
    if bright and len(rivals) > 1:  # Such a run opens with a clear step.
        rivals = rivals[changes[rivals] > max(changes[rivals].max() / 2, 2 * _CLEAR * noise)][:1]
    if len(rivals) != 1:
        raise InputError(
            f"The trace has a rhythm of {each}, but does not show which exposure "
            f"is the first: perhaps at sample {first[best] * samples.step:,}. Give its sample as --start, or "
            "name a trigger line with --trigger."
        )
    best = int(rivals[0])
    inside = changes[best : best + count + 1]
    for near, beyond in (
        (inside[:_NEAR], changes[:best][::-1]),
        (inside[-_NEAR:], changes[best + count + 1 :]),
    ):
        if len(beyond) > 1 and np.median(beyond[:4]) > max(np.median(near) / 3, _CLEAR * noise):
            raise InputError(
                f"The trace holds more than {count:,} exposures. Give the first one's sample as --start."
            )
    deviations = np.abs(levels[best : best + count] - np.median(levels[best : best + count]))
    idle = np.ptp(deviations[-2:]) < _CLEAR * noise and deviations[-1] > _CLEAR * (
        np.median(deviations) + noise
    )
    if bright and idle:
        raise InputError(
            f"The light stops before {count:,} exposures have passed. If the run stopped early, give --count."
        )
    return slice(whole[best], whole[best] + count)
