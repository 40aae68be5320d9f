"""One reading for each exposure, from a trace that has many samples of each."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spc._support.limits import MAX_CHANNELS
from spc.errors import InputError
from spc.files.importing.readings import numbers
from spc.files.importing.trace import clock, extent, pulses
from spc.files.importing.trace.extent import Run
from spc.files.importing.trace.samples import Floats, Samples
from spc.files.importing.trace.window import lit, settled

FEWEST_SAMPLES = 2.5
"""For each exposure. With fewer, its rhythm cannot be told from an alias, nor settling skipped."""
_EXCERPT_EXPOSURES, _EXCERPT_POINTS = 10, 400


@dataclass(frozen=True, eq=False)
class Cuts:
    """`readings` is (exposures, channels). `event` is what a recording keeps of them, for its report."""

    readings: Floats
    note: str
    event: dict[str, Any]


def cut(trace: ArrayLike, run: Run, trigger: ArrayLike | None, start: int | None) -> Cuts:
    count = run.count
    table = np.atleast_2d(numbers(trace, "samples").squeeze())
    table = table.T if len(table) < table.shape[1] else table
    if table.ndim != 2 or table.shape[1] > MAX_CHANNELS:
        raise InputError(f"A trace is a row, a column or a table of channels, not an array of {table.shape}.")
    if len(table) < (1 if trigger is not None else FEWEST_SAMPLES) * count:
        raise InputError(f"{len(table):,} samples are too few for a trace of {count:,} exposures.")
    samples, halved = Samples.of(table, count), False
    if trigger is None:
        starts, period = clock.follow(samples, count, run.bright)
        # Idle light would make even the dark gaps vary, so the window is chosen again without it.
        inside = extent.roughly(samples, starts, period, lit(samples, starts, period), count)
        window = lit(samples, starts[inside], period)
        starts = starts[extent.locate(samples, starts, period, window, run, start)]
    else:
        line = numbers(trigger, "trigger's samples").squeeze()
        if line.shape != (len(table),):
            raise InputError(f"The trigger has {line.size:,} samples and the trace {len(table):,}.")
        edges, period, halved = pulses.starts(line, count, run.pairs, start or 0)
        starts, period = samples.place(edges), period / samples.step
        window = lit(samples, starts, period)
    window = settled(samples, starts, period, window)
    first, stop = window.of(samples, starts, period)
    if (empty := stop <= first).any():
        raise InputError(
            f"The trace holds no settled sample of exposure {empty.argmax() + 1:,} of {count:,}."
        )
    readings = samples.means(first, stop)
    if halved:
        pulses.check_complements(readings)
    first_sample, each = (
        first[0] * samples.step,
        np.median(np.diff(starts)) * samples.step if count > 1 else len(table),
    )
    note = (
        f"Cut {count:,} exposures by the {'signal' if trigger is None else 'trigger'}, {each:.5g} samples "
        f"apart from sample {first_sample:,} on, and averaged {window.end - window.begin:.0%} of each."
    )
    places = 0, max(count - _EXCERPT_EXPOSURES, 0) // 2, max(count - _EXCERPT_EXPOSURES, 0)
    excerpts = [_excerpt(samples, first, stop, place, period) for place in places]
    return Cuts(readings, note, {"event": "cut", "note": note, "excerpts": excerpts})


def _excerpt(
    samples: Samples, first: NDArray[np.intp], stop: NDArray[np.intp], exposure: int, period: float
) -> dict[str, Any]:
    """A stretch of the trace, and the parts of it that were averaged."""
    kept = np.column_stack([each[exposure : exposure + _EXCERPT_EXPOSURES] for each in (first, stop)])
    ends = np.clip([kept[0, 0] - 3 * period, kept[-1, 1] + 3 * period], 0, len(samples))
    edges = np.unique(np.linspace(ends[0], ends[1], _EXCERPT_POINTS).astype(np.intp))
    return {
        "exposure": exposure,
        "edges": (edges * samples.step).tolist(),
        "levels": [float(f"{level:.6g}") for level in samples.means(edges[:-1], edges[1:]).mean(axis=1)],
        "kept": (kept * samples.step).tolist(),
    }
