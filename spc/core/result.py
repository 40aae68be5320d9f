"""What a decoder returns."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from spc._support.notebook import Viewable

Verdict = Literal["supported", "unchecked", "empty"]
"""Whether a scene predicts the readings clearly better than none does, cannot be tested, or does not."""


@dataclass(frozen=True)
class Finding:
    """A fault that diagnosis found in the readings, and what was done about it."""

    kind: str
    message: str
    exposures: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Result(Viewable):
    """A picture and the grounds for believing it.

    image:     (height, width) in the scene's units, or (height, width, channels).
    method:    the decoder that made it.
    settings:  what that decoder was given or chose, as plain JSON values.
    fit:       the share of held-out readings' variance that the picture explains (1 is perfect).
    boundary:  for two-region scenes, the number of top-level pixels in each column.
    band:      the lower and upper ends of the boundary's 95 % band, shaped (2, columns).
    misfit:    for two-region decoders, residual over noise (about 1 when the scene is two regions).
    findings:  faults found in the readings.
    notes:     anything else that the user should be told.
    verdict:   "supported", "unchecked" (a note gives the reason) or "empty" (the picture is flat).
    """

    image: NDArray[np.float64]
    method: str
    settings: dict[str, Any] = field(default_factory=dict)
    fit: float | None = None
    boundary: NDArray[np.float64] | None = None
    band: NDArray[np.float64] | None = None
    misfit: float | None = None
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    verdict: Verdict = "unchecked"

    @property
    def messages(self) -> tuple[str, ...]:
        return (*(finding.message for finding in self.findings), *self.notes)

    def __repr__(self) -> str:
        headline = f"<Result {self.method}, {'x'.join(map(str, self.image.shape))}"
        return "; ".join([headline, *self.messages]) + ">"
