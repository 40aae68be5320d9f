"""What a decoder returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spc._support.blas import one_blas_thread
from spc._support.notebook import Viewable
from spc.core import timing
from spc.errors import InputError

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

    image:     (height, width) in the scene's units, or (height, width, channels). It is complex if the
               readings were, and NaN where it was divided by a dark blank.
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
    times:        of the channels, in seconds, likewise.
    pixel_size:   in metres, likewise.
    summing:      from weights and `error`, the standard error of their sum over the picture, in each channel.
    frame_uncertainty:  works out `frame_errors` from the frames, when those are first asked for.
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
    times: tuple[float, ...] | None = None
    pixel_size: float | None = None
    summing: Callable[[NDArray[np.float64], NDArray[np.float64]], NDArray[np.float64]] | None = None
    frame_uncertainty: Callable[[NDArray[np.float64]], NDArray[np.float64]] | None = None

    @cached_property
    @one_blas_thread()
    def frame_errors(self) -> NDArray[np.float64] | None:
        """Every frame's standard error, shaped as `frames`. It takes about as long again as they did."""
        if self.frames is None or self.frame_uncertainty is None or self.error is None:
            return None
        errors = self.frame_uncertainty(self.frames)
        errors[-1] = self.error
        return errors

    @cached_property
    @one_blas_thread()
    def error(self) -> NDArray[np.float64] | None:
        """The standard error of each pixel, shaped as the image. None if the verdict is "empty"."""
        return None if self.uncertainty is None else self.uncertainty(self.image)

    @property
    def psnr(self) -> float | None:
        """An estimate in dB, from `error`. The peak is the picture's range, so a pedestal is no signal."""
        if self.error is None:
            return None
        top, left, height, width = self.region or (0, 0, *self.image.shape[:2])
        image, error = (each[top : top + height, left : left + width] for each in (self.image, self.error))
        parts = (image.real, image.imag) if np.iscomplexobj(image) else (image,)
        peak = np.nanmax([np.fmax.reduce(each, (0, 1)) - np.fmin.reduce(each, (0, 1)) for each in parts])
        squares = np.sum(
            [(np.nansum(np.square(line / (peak or 1))), np.isfinite(line).sum()) for line in error], 0
        )
        share = np.sqrt(squares[0] / squares[1]) if peak else 1.0
        return float(-20 * np.log10(max(share, np.finfo(np.float32).eps)))

    def mean(self, mask: ArrayLike) -> tuple[Any, Any]:
        """The picture's mean where a bool `mask` is true, and its standard error, in each channel.

        The error counts the pixels' correlations, and is NaN if there is no `error`. NaN pixels are left out.
        """
        mask, image = np.asarray(mask), np.atleast_3d(self.image)
        if mask.dtype != bool or mask.shape != image.shape[:2]:
            raise InputError(
                f"A region is a bool array shaped {image.shape[:2]}, not {mask.dtype} {mask.shape}."
            )
        counted = mask[..., None] & (True if np.isfinite(image).all() else np.isfinite(image))
        if not counted.any(axis=(0, 1)).all():
            raise InputError("The region holds no pixel that has a value.")
        weights = counted / counted.sum(axis=(0, 1))
        mean, error = np.mean(image, axis=(0, 1), where=counted), self.error_of_sum(weights)
        return (mean, error) if self.image.ndim == 3 else (mean.item(), error.item())

    @one_blas_thread()
    def error_of_sum(self, weights: NDArray[np.float64]) -> NDArray[np.float64]:
        """Of the picture times `weights`, shaped (height, width, 1 or channels), in each channel."""
        if self.error is None:
            return np.full(np.atleast_3d(self.image).shape[2], np.nan)
        if self.summing is None:  # Nothing is known of the correlations, so they are taken at their worst.
            return np.nansum(np.abs(weights) * np.atleast_3d(self.error), axis=(0, 1))
        return self.summing(weights, self.error)

    @cached_property
    def arrival(self) -> NDArray[np.float64] | None:
        """When each pixel's light peaks, in seconds, if the channels are `times`; NaN without a peak."""
        return None if self.times is None else timing.arrival(self.image, np.array(self.times), self.error)

    @cached_property
    def lifetime(self) -> NDArray[np.float64] | None:
        """How fast each pixel's light then decays, likewise."""
        return None if self.times is None else timing.lifetime(self.image, np.array(self.times), self.error)

    @property
    def mtf50(self) -> float | None:
        """Where an edge's blur and the pixel halve the contrast, in cycles a millimetre or else a pixel."""
        if self.edge_width is None:
            return None
        cycles = np.linspace(0, 0.61, 2000)
        passed = np.exp(-2 * (np.pi * self.edge_width * cycles) ** 2) * np.sinc(cycles)
        return float(np.interp(-0.5, -passed, cycles) / (1e3 * self.pixel_size if self.pixel_size else 1))

    @property
    def edge(self) -> dict[str, float]:
        """`edge_width` and `line` by name, as far as measured; with a `pixel_size`, in mm too."""
        error = self.settings.get("edge_width_error")
        width = {} if error is None else {"edge_width": self.edge_width or 0.0, "edge_width_error": error}
        figures = width | (self.line._asdict() if self.line else {})
        if not self.pixel_size:
            return figures
        lengths = {
            f"{name}_mm": 1e3 * self.pixel_size * size
            for name, size in figures.items()
            if "angle" not in name
        }
        return figures | lengths | ({"mtf50_per_mm": self.mtf50 or 0.0} if width else {})

    @property
    def messages(self) -> tuple[str, ...]:
        return (*(finding.message for finding in self.findings), *self.notes)

    def __getstate__(self) -> dict[str, Any]:
        """Once the error is known, the measurements behind it need not travel with the result."""
        state = vars(self) | {"frame_uncertainty": None}
        if state.get("error") is None:
            return state
        return state | {"uncertainty": Known(self.image, self.error)}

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
