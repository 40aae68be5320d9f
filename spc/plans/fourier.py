"""Fringes, as in Fourier single-pixel imaging."""

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape, check_size
from spc._support.settings import Budget, settings
from spc.core.patterns import Bits
from spc.errors import InputError
from spc.plans.base import Queries, Regional, batches

_PHASES = 3


@settings
class Fourier(Regional):
    """All on, and then dithered sinusoids from coarse to fine, each in three phase steps of one exposure.

    The recording holds the masks as shown, so decoders use the dither as well as the fringes.
    """

    kind = "fourier"
    budget: Budget

    @property
    def referenced(self) -> bool:
        return True

    def run(self, shape: Shape) -> Queries:
        from spc.operators.dithering import dithered_fringes

        waves, size = _waves(shape), -(-shape[0] * shape[1] // 8)
        if self.budget > len(waves):
            raise InputError(
                f"A {shape[0]}x{shape[1]} frame has at most {len(waves)} fringes, not {self.budget}."
            )
        check_size(
            f"{self.budget:,} fringes", self.budget * size, "The Hadamard plan needs only 4 bytes a pattern."
        )
        for batch in batches(self.budget, size):
            yield Bits.whole_frame(shape, dithered_fringes(shape, waves[batch.start : batch.stop]))


def _waves(shape: Shape) -> NDArray[np.float64]:
    """Rows of radians for each pixel down, for each across, and at the first pixel."""
    height, width = shape
    down, across = (
        each.ravel() for each in np.mgrid[-((height - 1) // 2) : height // 2 + 1, : width // 2 + 1]
    )
    # A real scene's spectrum is symmetric, so where the half plane meets its mirror image, half will do.
    needed = (down >= 0) | (2 * across % width != 0)
    down, across = down[needed], across[needed]
    order = np.argsort((down * width) ** 2 + (across * height) ** 2, kind="stable")
    turns = np.repeat(np.column_stack([down / height, across / width])[order], _PHASES, axis=0)
    phases = np.arange(len(turns)) % _PHASES / _PHASES
    waves = 2 * np.pi * np.column_stack([turns, phases])
    return np.delete(waves, range(1, _PHASES), axis=0)
