"""Fringes, as in Fourier single-pixel imaging."""

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape, check_size
from spc._support.settings import Budget, settings
from spc.core.patterns import Bits, Fringes
from spc.core.patterns.fringes import PHASES
from spc.errors import InputError
from spc.plans.base import Conditions, Queries, Regional, batches


@settings
class Fourier(Regional):
    """All on, and then sinusoids from coarse to fine, each in three phase steps of one exposure.

    A rig without greys is shown them dithered. The recording holds the masks as shown, so decoders use the
    dither as well as the fringes.
    """

    kind = "fourier"
    budget: Budget

    @property
    def referenced(self) -> bool:
        return True

    def run(self, shape: Shape) -> Queries:
        return self.run_under(shape, Conditions())

    def run_under(self, shape: Shape, conditions: Conditions) -> Queries:
        from spc.operators.dithering import dithered_fringes

        waves, size = Fringes(shape, _waves(shape)), -(-shape[0] * shape[1] // 8)
        if self.budget > len(waves):
            raise InputError(
                f"A {shape[0]}x{shape[1]} frame has at most {len(waves)} fringes, not {self.budget}."
            )
        check_size(
            f"{self.budget:,} fringes", self.budget * size, "The Hadamard plan needs only 4 bytes a pattern."
        )
        for batch in batches(self.budget, size):
            if conditions.grey:
                yield waves[batch.start : batch.stop]
                continue
            yield Bits.whole_frame(shape, dithered_fringes(shape, waves[batch.start : batch.stop].angles()))


def _waves(shape: Shape) -> NDArray[np.int32]:
    """As `Fringes` holds them."""
    height, width = shape
    down, across = (
        each.ravel() for each in np.mgrid[-((height - 1) // 2) : height // 2 + 1, : width // 2 + 1]
    )
    # A real scene's spectrum is symmetric, so where the half plane meets its mirror image, half will do.
    needed = (down >= 0) | (2 * across % width != 0)
    down, across = down[needed], across[needed]
    order = np.argsort((down * width) ** 2 + (across * height) ** 2, kind="stable")
    periods = np.repeat(np.column_stack([down, across])[order], PHASES, axis=0)
    waves = np.column_stack([periods, np.arange(len(periods)) % PHASES])
    return np.delete(waves, range(1, PHASES), axis=0).astype(np.int32)
