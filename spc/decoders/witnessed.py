"""A picture's error in the light of witnesses.

For a pattern of random signs, the expected squared residual is the picture's summed squared error plus the
noise, whatever the scene. A decoder's own estimate rests on a model, and decides where noise drowns that.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spc.core.measurements import Floats, Measurements

_MODEL_ERROR = 2.0
"""By how many dB a decoder's own estimate is out, on average."""
_STEP = 0.1


def squared_error(image: Floats, modelled: float, witnesses: Measurements) -> float:
    """The posterior mean, in its logarithm, of the summed squared error that a decoder has `modelled`."""
    seen = float(np.sum(witnesses.residuals(image) ** 2)) / len(witnesses)
    noise = float(np.sum(witnesses.sigma**2)) / len(witnesses)
    if not seen > 0:
        return modelled
    expected = 10 * np.log10(max(modelled, 1e-12 * seen))
    low, high = np.sort([expected, 10 * np.log10(seen)])
    decibels = np.arange(low - 10 * _MODEL_ERROR, high + 10 * _MODEL_ERROR, _STEP)
    variances = 10 ** (decibels / 10) + noise
    logs = (
        -len(witnesses) / 2 * (np.log(variances) + seen / variances)
        - np.abs(decibels - expected) / _MODEL_ERROR
    )
    return float(10 ** (np.average(decibels, weights=np.exp(logs - logs.max())) / 10))


@dataclass(frozen=True, eq=False)
class Witnessed:
    """The `uncertainty` of a decoder whose picture is `mean`, scaled to what the witnesses show."""

    uncertainty: Callable[[Floats], Floats | None]
    mean: Floats
    witnesses: Measurements

    def __call__(self, image: Floats) -> Floats | None:
        if (error := self.uncertainty(self.mean)) is None:
            return None
        light = np.ones(self.witnesses.shape) if self.witnesses.flat is None else self.witnesses.flat
        modelled = float(np.einsum("ijk,ij->", np.atleast_3d(error) ** 2, light**2))
        found = squared_error(self.mean, modelled, self.witnesses)
        if self.witnesses.psf is not None:  # They see only what the blur lets through.
            found = max(found, modelled)
        # An error several times the model's is not where the model has it, and may be anywhere.
        placed = min(found, 2 * modelled)
        elsewhere = (found - placed) / np.sum(light**2) / np.atleast_3d(error).shape[2]
        return np.sqrt(error**2 * (placed / (modelled or 1)) + elsewhere + (image - self.mean) ** 2)
