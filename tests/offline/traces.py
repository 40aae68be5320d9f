"""A detector's trace as a DAQ card would sample it."""

import numpy as np


def simulate(
    readings,
    period,
    random,
    gap=0.0,
    noise=0.0,
    settle=0.03,
    clock=0.005,
    wander=0.0,
    idle=(37.3, 21.6),
    dark=0.0,
):
    """The trace, its trigger, and each exposure's mean over the samples that were lit and had settled.

    The detector follows with a time constant of `settle` periods. The clock is off by `clock`, and goes
    `wander` further by the end.
    """
    count = len(readings)
    rate = period * (1 + clock + wander * np.arange(count) / count)
    starts = period * idle[0] + np.append(0, np.cumsum(rate[:-1]))
    edges = np.column_stack([starts, starts + (1 - gap) * rate - 1e-9]).ravel()
    levels = np.column_stack([readings, np.full(count, dark)]).ravel()
    reached, level = np.empty(2 * count), dark
    for index, length in enumerate(np.diff(edges, append=np.inf)):
        reached[index] = level
        level = levels[index] + (level - levels[index]) * np.exp(-max(length, 0) / (settle * period))
    times = np.arange(int(edges[-1] + period * idle[1]) + 1)
    part = np.searchsorted(edges, times, "right") - 1
    age = (times - edges[part]).clip(0) / (settle * period)
    trace = np.where(part < 0, dark, levels[part] + (reached - levels)[part] * np.exp(-age))
    trace += random.normal(0, noise, len(trace))
    lit = (part >= 0) & (part % 2 == 0)
    good = lit & (age > 8)
    means = np.bincount(part[good] // 2, trace[good]) / np.bincount(part[good] // 2)
    return trace, 5.0 * (lit & (age * settle < 0.5)) + random.normal(0, 0.1, len(trace)), means
