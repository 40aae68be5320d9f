"""Readings of a scan that a logger or a counter spoiled."""

from collections.abc import Iterator

import numpy as np

from spc.core.evidence import HARMLESS, PROOF, PROOF_SIGMAS
from spc.reconstruction.judge import clipping
from spc.reconstruction.judge.case import Case, Hypothesis
from spc.reconstruction.judge.regression import spread
from spc.reconstruction.judge.scans.lines import Scan


def dropped(case: Case) -> Iterator[Hypothesis]:
    """Lone readings that all have one value far from any other, as a logger writes for those it missed."""
    levels, counts = np.unique(case.values, return_counts=True)
    for end, beside in ((0, 1), (-1, -2)) if len(levels) > len(case.values) / 2 else ():
        tied, gap = case.values == levels[end], abs(levels[end] - levels[beside])
        is_lone = np.count_nonzero(tied[1:] & tied[:-1]) < counts[end] / 2
        if counts[end] > 2 and is_lone and gap > PROOF_SIGMAS * spread(Scan(case).steps):
            message = "Dropout: one value, far from all others, stands for {readings}; left out."
            yield Hypothesis(case.without("dropout", message, case.places[0, tied]), np.inf)


def wrapped(case: Case) -> Iterator[Hypothesis]:
    """Counts that fill a word, and whose steps add up to one picture if none is over half of it."""
    size = clipping.word(case)
    if size is None or case.read.shape[1] > 1 or (grid := Scan(case).grid) is None or not case.usable.all():
        return
    picture = np.zeros(grid.shape)
    picture.flat[grid.cells] = case.read[case.places[0], 0]
    one, other = (
        np.unwrap(np.unwrap(picture, axis=axis, period=size), axis=1 - axis, period=size) for axis in (0, 1)
    )
    turns = np.rint((one - picture) / size)
    turns -= np.quantile(turns, HARMLESS, method="lower")
    # A target of black and white unwraps too, into a flat picture.
    if np.mean(np.abs(one - other) > size / 2) < HARMLESS and np.ptp(one) > 1.15 * size:
        read = case.read.copy()
        read[case.places[0], 0] += size * turns.flat[grid.cells]
        yield Hypothesis(clipping.unwrapped(case, read, size), PROOF)
