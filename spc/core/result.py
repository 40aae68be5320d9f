"""What a decoder returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spc._support.notebook import Viewable

Verdict = Literal["supported", "unchecked", "empty"]
"""Whether a scene predicts the readings clearly better than none does, cannot be tested, or does not."""
MOST_MISFIT = 1.5
"""A misfit above this means that the scene is not two regions."""


@dataclass(frozen=True)
class Finding:
    """A fault that diagnosis found in the readings, and what was done about it."""

    kind: str
    message: str
    exposures: tuple[int, ...] = ()


class Line(NamedTuple):
    """A straight boundary: `offset + tan(angle) * (column - the middle column)`, with standard errors.

    The angle is in degrees and the offset in pixels.
    """

    angle: float
    angle_error: float
    offset: float
    offset_error: float


@dataclass(frozen=True, eq=False, repr=False)
class Result(Viewable):
    """A picture and the grounds for believing it.

    image:     (height, width) in the scene's units, or (height, width, channels).
    method:    the decoder that made it.
    settings:  what that decoder was given or chose, as plain JSON values.
    fit:       the share of held-out readings' variance that the picture explains (1 is perfect).
    boundary:  for two-region scenes, the number of top-level pixels in each column, with fractions.
    band:      the lower and upper ends of the boundary's 95 % band, shaped (2, columns).
    misfit:    for two-region decoders, residual over noise (about 1 when the scene is two regions).
    findings:  faults found in the readings.
    notes:     anything else that the user should be told.
    verdict:   "supported", "unchecked" (a note gives the reason) or "empty" (the picture is flat).
    uncertainty:  works out `error` from the image, when that is first asked for.
    edge_width:   the standard deviation of the blur across the edge, in pixels.
    edge_spread:  rows of distance from the edge, share of the brighter level there, and its standard error.
    outlines:     closed or open curves, each (points, 2) as row and column of pixel centres.
    line:         the boundary's angle and offset, if it is straight.
    frames:       of a film, shaped (frames, *image.shape). `image` and all figures are of the last.
    wavelengths:  of the channels, in nanometres, if the recording has them.
    region:       (top, left, height, width) of what was measured, if that is not the whole frame.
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
    uncertainty: Callable[[NDArray[np.float64]], NDArray[np.float64] | None] | None = None
    edge_width: float | None = None
    edge_spread: NDArray[np.float64] | None = None
    outlines: tuple[NDArray[np.float64], ...] = ()
    line: Line | None = None
    frames: NDArray[np.float64] | None = None
    wavelengths: tuple[float, ...] | None = None
    region: tuple[int, int, int, int] | None = None

    @cached_property
    def error(self) -> NDArray[np.float64] | None:
        """The standard error of each pixel, shaped as the image. None if the verdict is "empty"."""
        return None if self.uncertainty is None else self.uncertainty(self.image)

    @property
    def psnr(self) -> float | None:
        """An estimate in dB, from `error`. The peak is the picture's range, so a pedestal is no signal."""
        if self.error is None:
            return None
        top, left, height, width = self.region or (0, 0, *self.image.shape[:2])
        peak = np.ptp(self.image[top : top + height, left : left + width], axis=(0, 1)).max()
        lines = self.error[top : top + height, left : left + width]
        share = np.sqrt(np.mean([np.mean(np.square(line / peak)) for line in lines])) if peak else 1.0
        return float(-20 * np.log10(max(share, np.finfo(np.float32).eps)))

    @property
    def edge(self) -> dict[str, float]:
        """`edge_width` and `line` by name, as far as the readings measured them."""
        error = self.settings.get("edge_width_error")
        width = {} if error is None else {"edge_width": self.edge_width or 0.0, "edge_width_error": error}
        return width | (self.line._asdict() if self.line else {})

    @property
    def messages(self) -> tuple[str, ...]:
        return (*(finding.message for finding in self.findings), *self.notes)

    def __getstate__(self) -> dict[str, Any]:
        """Once the error is known, the measurements behind it need not travel with the result."""
        if vars(self).get("error") is None:
            return vars(self)
        return vars(self) | {"uncertainty": Known(self.image, self.error)}

    def __repr__(self) -> str:
        headline = f"<Result {self.method}, {self.verdict}, {'x'.join(map(str, self.image.shape))}"
        headline += "" if self.frames is None else f", {len(self.frames)} frames"
        return "; ".join([headline, *self.messages]) + ">"


@dataclass(frozen=True, eq=False)
class Known:
    """The `uncertainty` of any picture, if the scene is `mean` to within the standard `error`."""

    mean: NDArray[np.float64]
    error: Any

    def __call__(self, image: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.hypot(self.error, image - self.mean)
