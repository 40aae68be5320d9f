"""Measurements seen column by column: each is a run of weights down one column of the frame."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc.core.measurements import Measurements
from spc.core.patterns import Patterns

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

MOST_RESPONSES = 1 << 23
"""The most readings times pixels along the edge that the scene model takes on unasked."""


class Runs(NamedTuple):
    """Run i lies `length[i]` rows down from `top[i]`, and its weights begin at `weights[start[i]]`.

    A box `width` columns wide counts as a run down its middle column that weighs whole rows of the box.
    `mirrors` is how many mirrors were lit to read it.
    """

    column: Indices
    top: Indices
    length: Indices
    width: Indices
    mirrors: Indices
    start: Indices
    weights: NDArray[Any]


@dataclass(frozen=True, eq=False)
class Samples:
    """Runs and their values. If `transposed`, the columns here are the rows of the scene.

    columns:   the columns that were visited, in order.
    slot:      the index in `columns` of each run.
    unpaired:  whether each run is one exposure of a 0/1 mask, and so may carry the detector's offset.
    noise:     each value's sigma, where that was measured apart from the scene.
    """

    shape: Shape
    transposed: bool
    offset_known: bool
    runs: Runs
    values: Floats
    noise: Floats | None
    unpaired: NDArray[np.bool_]
    columns: Indices
    slot: Indices

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: NDArray[Any]) -> Self:
        runs = Runs._make([*(each[rows] for each in self.runs[:-1]), self.runs.weights])
        columns, slot = np.unique(runs.column, return_inverse=True)
        values, unpaired = self.values[rows], self.unpaired[rows]
        noise = None if self.noise is None else self.noise[rows]
        return replace(
            self, runs=runs, values=values, noise=noise, unpaired=unpaired, columns=columns, slot=slot
        )

    def searched(self) -> NDArray[np.bool_]:
        """Which visited columns were searched.

        A wide box in a corner of the frame only measures a level. So do the last pixel at either end of a
        column, and a box without a middle column.
        """
        (height, width), runs = self.shape, self.runs
        left = runs.column - runs.width // 2
        at_side = np.where(runs.width > 1, (left == 0) | (left + runs.width == width), runs.length == 1)
        at_end = (runs.top == 0) | (runs.top + runs.length == height)
        searched = np.bincount(self.slot, ~(at_side & at_end) & (runs.length > 0) & (runs.width % 2 == 1)) > 0
        return searched | ~searched.any()


def orientation(measurements: Measurements) -> bool | None:
    """Whether the patterns are runs along rows (True) or down columns (False); None if they are neither."""
    if others := [stack for stack in measurements.patterns if not stack.solid]:
        return next((each for each in (False, True) if all(_within_columns(s, each) for s in others)), None)
    # Any box will do as either. Adaptive plans begin with boxes that are longer the way that they search.
    leans = np.diff(measurements.each(lambda stack: stack.extents())[:, 2:])
    return bool(leans[(leans != 0).argmax(), 0] > 0)


def by_column(measurements: Measurements, transposed: bool) -> Samples:
    """Lay out measurements in their `orientation`."""
    height, width = measurements.shape[::-1] if transposed else measurements.shape
    flat = measurements.flat
    if flat is not None and transposed:
        flat = flat.T
    parts = [
        (_box_runs if stack.solid else _weighted_runs)(stack, transposed, flat)
        for stack in measurements.patterns
    ]
    runs = parts[0] if len(parts) == 1 else Runs(*map(np.concatenate, zip(*parts, strict=True)))
    runs = runs._replace(start=_starts(runs.length))
    unpaired = measurements.each(lambda stack: stack.carries_offset)
    columns, slot = np.unique(runs.column, return_inverse=True)
    shape, known = (height, width), measurements.offset_known
    return Samples(
        shape, transposed, known, runs, measurements.values, measurements.noise, unpaired, columns, slot
    )


def nearest(visited: Indices, length: int) -> Indices:
    """For each of `length` positions, the index of the nearest visited one."""
    return np.searchsorted((visited[:-1] + visited[1:]) / 2, np.arange(length), side="right")


def _within_columns(stack: Patterns, transposed: bool) -> bool:
    return _is_narrow(stack, transposed) or all(
        _frame(stack, row, transposed).any(axis=0).sum() <= 1 for row in range(len(stack))
    )


def _is_narrow(stack: Patterns, transposed: bool) -> bool:
    return bool((stack.extents()[:, 3 - transposed] == 1).all())


def _frame(stack: Patterns, row: int, transposed: bool) -> NDArray[Any]:
    """The weights of one pattern, over the whole frame."""
    frame = stack[row : row + 1].matrix().reshape(stack.shape)
    return frame.T if transposed else frame


def _box_runs(stack: Patterns, transposed: bool, flat: Floats | None) -> Runs:
    top, left, length, width = (
        stack.extents().astype(np.int64).T[[1, 0, 3, 2] if transposed else [0, 1, 2, 3]]
    )
    length = np.where(width > 0, length, 0)
    start = _starts(length)
    weights = np.repeat(width, length)
    if flat is not None:
        rows, lefts = np.arange(len(weights)) + np.repeat(top - start, length), np.repeat(left, length)
        leftwards = np.pad(np.cumsum(flat, axis=1), ((0, 0), (1, 0)))
        weights = leftwards[rows, lefts + weights] - leftwards[rows, lefts]
    return Runs(left + width // 2, top, length, width, length * width, start, weights.astype(np.float32))


def _weighted_runs(stack: Patterns, transposed: bool, flat: Floats | None) -> Runs:
    weights: NDArray[Any]
    if _is_narrow(stack, transposed):
        top, column = stack.extents().astype(np.int64).T[[1, 0] if transposed else [0, 1]]
        weights = stack.inner_weights().reshape(len(stack), -1)
    else:
        top, column, weights = _crop_to_columns(stack, transposed)
    count, rows = weights.shape
    length = np.full(count, rows)
    mirrors = np.count_nonzero(weights, axis=1)
    if flat is not None:
        windows = np.lib.stride_tricks.sliding_window_view(flat.astype(np.float32), rows, axis=0)
        weights = windows[top, column] * weights
    return Runs(column, top, length, np.ones_like(length), mirrors, _starts(length), weights.ravel())


def _crop_to_columns(stack: Patterns, transposed: bool) -> tuple[Indices, Indices, NDArray[np.float32]]:
    """Imported patterns cover the whole frame, even those that weigh only one column of it."""
    column = np.zeros(len(stack), np.int64)
    weights = np.zeros((len(stack), stack.shape[transposed]), np.float32)
    for row in range(len(stack)):
        frame = _frame(stack, row, transposed)
        column[row] = frame.any(axis=0).argmax()
        weights[row] = frame[:, column[row]]
    return np.zeros_like(column), column, weights


def _starts(lengths: Indices) -> Indices:
    return np.cumsum(lengths) - lengths
