"""Faults of single channels, which the others show up: spikes such as cosmic rays, and dead channels."""

import numpy as np

from spc.core.evidence import ENOUGH, FEW, PROOF_SIGMAS
from spc.core.result import Finding
from spc.reconstruction.judge.case import Case
from spc.reconstruction.judge.regression import Floats, Indices
from spc.reconstruction.judge.wording import MOST_LISTED, counted

_ROWS_AT_ONCE = 256
_MOST_STRUCK = 0.04
"""What a channel does in a larger share of the readings is usual for it."""


def mended(case: Case) -> Case:
    """The account with such cells taken from the neighbouring channels."""
    if case.read.shape[1] < FEW or case.shown.solid:
        return case
    if not len(dead := _dead(case.read)):
        return _without_spikes(case)
    alive = _without_spikes(case.but(read=np.delete(case.read, dead, axis=1)))
    places = dead - np.arange(len(dead))
    read = np.insert(alive.read, places, (alive.read[:, places - 1] + alive.read[:, places]) / 2, axis=1)
    listed = ", ".join(map(str, dead[:MOST_LISTED])) + ", ..." * (len(dead) > MOST_LISTED)
    which = f"{counted(len(dead), 'channel')} ({listed}, counting from 0)"
    message = f"Dead channels: {which} never changed, and took the mean of both neighbours."
    return alive.but(Finding("dead channel", message), read=read)


def _dead(read: Floats) -> Indices:
    """The channels that never change, between two that do. Even one without light has noise."""
    alive = np.ptp(read[:: len(read) // _ROWS_AT_ONCE + 1], axis=0) > 0
    dead = 1 + np.flatnonzero(~alive[1:-1] & alive[:-2] & alive[2:])
    return dead[np.ptp(read[:, dead], axis=0) == 0]


def _without_spikes(case: Case) -> Case:
    """A spike stands out of its neighbouring channels as that channel does in hardly any other reading."""
    read = case.read
    sample = _bends(read[:: len(read) // ENOUGH + 1])
    usual = np.median(sample, axis=0)
    limit = PROOF_SIGMAS * np.quantile(np.abs(sample - usual), 1 - _MOST_STRUCK, axis=0)
    limit += 1e-9 * np.abs(sample).max()
    found: list[tuple[int, int, float]] = []
    for first in range(0, len(read), _ROWS_AT_ONCE):
        bends = _bends(read[first : first + _ROWS_AT_ONCE]) - usual
        for row in np.flatnonzero((np.abs(bends) > limit).any(axis=1)):
            found += [(first + int(row), column, bends[row, column]) for column in _struck(bends[row], limit)]
    if not found:
        return case
    rows, columns, sizes = map(np.array, zip(*found, strict=True))
    # A line in the scene stands out under an ordered basis's few coarse masks, always in the same channel.
    if any(stack.coding == "signed" for stack in case.shown.stacks):
        level = np.quantile(np.abs(read[rows] - np.median(read[:_ROWS_AT_ONCE], axis=0)), 0.75, axis=1)
        lone = (np.bincount(columns)[columns] <= 2) & (np.abs(sizes) > 2 * level)
    elif case.model.whole:  # No mask passes more than twice the usual light of a line.
        lone = np.abs(sizes) > 2 * np.abs(usual[columns])
    else:
        lone = np.bincount(columns)[columns] <= 2
    if not lone.any():
        return case
    read = read.copy()
    read[rows[lone], columns[lone]] -= sizes[lone]
    message = "Spikes: single channels of {readings} stood far out, and were taken from their neighbours."
    return case.but(Finding("spike", message, tuple(np.unique(rows[lone]).tolist())), read=read)


def _bends(table: Floats) -> Floats:
    """Each cell less the mean of its two neighbours. At either end, less the line through the next two."""
    bends = np.empty_like(table)
    bends[:, 1:-1] = table[:, 1:-1] - (table[:, :-2] + table[:, 2:]) / 2
    bends[:, [0, -1]] = -2 * bends[:, [1, -2]]
    return bends


def _struck(bends: Floats, limit: Floats) -> list[int]:
    """The channels of one reading whose bend a spike there would explain, with that of their neighbours."""
    last, found = len(bends) - 1, []
    for column in np.flatnonzero(np.abs(bends) > limit):
        near = np.abs(bends[max(column - 1, 1) : min(column + 2, last)])
        if column in (0, last):
            beyond = bends[2 if column == 0 else -3]
            is_spike = abs(beyond) < abs(bends[column]) / 8
        else:
            beside = [bends[each] for each in (column - 1, column + 1) if 0 < each < last]
            is_spike = abs(bends[column]) == near.max() and all(
                each * bends[column] < -(bends[column] ** 2) / 4 for each in beside
            )
        found += [int(column)] * bool(is_spike)
    return found
