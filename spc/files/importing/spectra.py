"""Tables of spectra, whose header or first column gives each channel's wavelength."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spc.core.labels import labelled
from spc.core.recording import Recording
from spc.files.importing import columns
from spc.files.importing.tables import Table

_LIGHT = 100.0, 100_000.0
"""In nanometres, from the far ultraviolet to the far infrared. Indices and most clocks begin lower."""
_FEWEST = 3
_LABEL = re.compile(r"(\D*?)(\d+(?:[.,]\d+)?(?:e\+?\d\d?)?)[\s_(\[]*(nm|[uμ]m)?[)\]]?", re.IGNORECASE)
_SAYS_WAVELENGTH = re.compile(r"\W*(wl|wave|lambda|λ|nm|$)", re.IGNORECASE)


class Spectra(NamedTuple):
    """`values` shaped (readings, channels)."""

    values: NDArray[Any]
    wavelengths: NDArray[np.float64]


def found(table: Table, name: str | None, fits: Callable[[int], bool]) -> Spectra | None:
    """`name` may list the columns. A line of bare numbers is wavelengths only if it is one too many."""
    values, named = table.values, np.array([_wavelength(cells) for cells in table.headers])
    if name not in (None, "all"):
        chosen = columns.named(table, name)
        return Spectra(values[:, chosen], named[chosen]) if _is_axis(named[chosen]) else None
    if _is_axis(named[known := np.isfinite(named)]):
        return Spectra(values[:, known], named[known])
    for lines in () if any(map(fits, values.shape)) else (values, values.T):
        for table_of in lines, lines[:, 1:]:  # The first may only number the readings.
            if fits(len(lines) - 1) and _is_axis(table_of[0]):
                return Spectra(table_of[1:], table_of[0].astype(float))
    return None


def with_labels(
    recording: Recording,
    wavelengths: ArrayLike | None,
    times: ArrayLike | None,
    pixel_size: float | str | None,
) -> Recording:
    rig = labelled(recording.manifest.rig, wavelengths, times, pixel_size)
    return replace(recording, manifest=replace(recording.manifest, rig=rig))


def _wavelength(cells: list[str]) -> float:
    """That of a column headed "450", "wl_450", "450.5 nm" or "1.55 um"; NaN for any other."""
    for cell in reversed(cells):
        match = _LABEL.fullmatch(cell)
        if match and (match[3] or _SAYS_WAVELENGTH.match(match[1])):  # A logger's "ch101" is none.
            return float(match[2].replace(",", ".")) * (1 if (match[3] or "nm").lower() == "nm" else 1000)
    return np.nan


def _is_axis(line: NDArray[Any]) -> bool:
    if len(line) < _FEWEST or not (_LIGHT[0] <= line.min() and line.max() <= _LIGHT[1]):
        return False
    steps = np.diff(line.astype(float))
    return bool((steps > 0).all() or (steps < 0).all())
