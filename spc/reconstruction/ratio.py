"""A sample's picture over that of a blank: its transmission or reflectance."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc.core.measurements import Floats
from spc.core.result import Finding, Result
from spc.errors import InputError

_SIGMAS, _DIMMEST = 3.0, 0.02
"""A blank is dark where it is within so many errors of 0, or under this share of its brightest."""


def divided(sample: Result, blank: Result) -> Result:
    """NaN where the blank is dark. It is no better supported than either picture."""
    if sample.image.shape != blank.image.shape:
        raise InputError(f"The sample is shaped {sample.image.shape}, but the blank {blank.image.shape}.")
    if (sample.wavelengths, sample.times) != (blank.wavelengths, blank.times):
        raise InputError("The sample and the blank have different wavelengths or times.")
    light = np.abs(blank.image) if np.iscomplexobj(blank.image) else blank.image
    error = 0 * light if blank.error is None else blank.error
    lit = (light > _SIGMAS * error) & (light > _DIMMEST * light.max(axis=(0, 1)))
    if not lit.any():
        raise InputError("The blank is dark everywhere, so nothing can be divided by it.")
    ratio = _Ratio(sample, blank, np.where(lit, blank.image, np.nan))
    dark = f"The blank is dark in {np.mean(~lit):.0%} of the picture, which is NaN there."
    return replace(
        sample,
        image=sample.image / ratio.divisor,
        frames=None if sample.frames is None else sample.frames / ratio.divisor,
        verdict="unchecked" if blank.verdict != sample.verdict == "supported" else sample.verdict,
        findings=(
            *sample.findings,
            *(Finding(each.kind, f"Blank: {each.message}") for each in blank.findings),
        ),
        notes=(*sample.notes, *(f"Blank: {note}" for note in blank.notes), *[dark] * (not lit.all())),
        uncertainty=sample.uncertainty and ratio.error,
        frame_uncertainty=sample.frame_uncertainty and ratio.frame_errors,
        summing=ratio.error_of_sum,
    )


@dataclass(frozen=True, eq=False)
class _Ratio:
    """Errors to first order. Those of the two pictures are taken to be independent."""

    sample: Result
    blank: Result
    divisor: NDArray[Any]

    def error(self, image: NDArray[Any]) -> Floats | None:
        return None if self.sample.error is None else self._with_blanks(self.sample.error, image)

    def frame_errors(self, frames: NDArray[Any]) -> Floats:
        return self._with_blanks(np.asarray(self.sample.frame_errors), frames)

    def _with_blanks(self, error: Floats, image: NDArray[Any]) -> Floats:
        of_blank = 0 if self.blank.error is None else np.abs(image) * self.blank.error
        return np.hypot(error, of_blank) / np.abs(self.divisor)

    def error_of_sum(self, weights: Floats, error: Floats) -> Floats:
        on_sample = np.nan_to_num(weights / np.abs(np.atleast_3d(self.divisor)))
        on_blank = np.nan_to_num(on_sample * np.abs(np.atleast_3d(self.sample.image / self.divisor)))
        return np.hypot(self.sample.error_of_sum(on_sample), np.nan_to_num(self.blank.error_of_sum(on_blank)))
