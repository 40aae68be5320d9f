"""An account of a scan, laid out as lines."""

from functools import cached_property

import numpy as np

from spc.core.evidence import FEW, PROOF_SIGMAS
from spc.reconstruction.judge.case import Case
from spc.reconstruction.judge.regression import Floats, median, spread
from spc.reconstruction.scans import Grid

_APART = 4
"""Steps over so many pixels show soft edges too."""


class Scan:
    """The lines of an account of a scan.

    seams:  the last value of each line but the last. `length` is 0 if lines are too few or short to compare.
    """

    def __init__(self, case: Case) -> None:
        self.case = case
        moves = np.diff(case.shown.extents[:, :2], axis=0)
        across = np.count_nonzero(moves, axis=0).argmin()
        self.seams = np.flatnonzero(moves[:, across])
        length = (len(moves) + 1) / (len(self.seams) + 1)
        self.length = length * (min(len(self.seams), length) >= FEW)
        self.axis = 1 - int(across)
        """Of the frame, along which lines run."""
        self.is_serpentine = bool(self.length and np.abs(moves[self.seams, self.axis]).mean() < length / 2)
        self.period = round(self.length) * (1 + self.is_serpentine)
        """The readings from one line to the next that runs the same way."""

    @cached_property
    def steps(self) -> Floats:
        return np.diff(self.case.values) * (self.case.usable[1:] & self.case.usable[:-1])

    @cached_property
    def grid(self) -> Grid | None:
        return Grid.of(self.case.shown.extents) if self.length else None

    @cached_property
    def picture(self) -> Floats | None:
        """The values in their places, with gaps filled in along the lines."""
        if (grid := self.grid) is None:
            return None
        picture = np.full(grid.shape, median(self.case.values))
        known = np.flatnonzero(self.case.usable)
        picture.flat[grid.cells] = np.interp(np.arange(len(grid.cells)), known, self.case.values[known])
        return picture

    @cached_property
    def lines(self) -> Floats | None:
        """The picture with a row for each line."""
        return None if self.picture is None else np.moveaxis(self.picture, self.axis, 1)

    def shows_scene(self) -> bool:
        """Whether lines are like their neighbours, or differ just where they meet, unlike drift."""
        if (lines := self.lines) is None:
            return False
        steps = lines[:, _APART:] - lines[:, :-_APART]
        noise = spread(steps.ravel() - median(steps.ravel())) + 1e-300
        steps = (steps / noise).clip(-PROOF_SIGMAS, PROOF_SIGMAS)
        steps -= steps.mean()
        # Steps of white noise share their ends, which widens chance by half.
        agreement = np.sum(steps[1:] * steps[:-1]) / (steps.var() + 1e-300) / np.sqrt(1.5 * steps.size)
        jumps = np.abs(self.steps[self.seams] / noise).clip(max=PROOF_SIGMAS)
        has_seams = np.count_nonzero(jumps == PROOF_SIGMAS) > 1 and np.mean(jumps**2) > np.mean(steps**2)
        return bool(agreement > PROOF_SIGMAS or has_seams)
