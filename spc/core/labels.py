"""What a rig's channels and pixels stand for: wavelengths, times and a size."""

import re
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from spc.core.rig import RigInfo
from spc.errors import InputError

_METRES = {"nm": 1e-9, "um": 1e-6, "\N{MICRO SIGN}m": 1e-6, "\N{GREEK SMALL LETTER MU}m": 1e-6}
_METRES |= {"mm": 1e-3, "cm": 1e-2, "m": 1.0}


def labelled(
    rig: RigInfo,
    wavelengths: ArrayLike | None = None,
    times: ArrayLike | None = None,
    pixel_size: float | str | None = None,
) -> RigInfo:
    """The rig with the labels that are given.

    `wavelengths` in nanometres and `times` in seconds are one for each channel, or the first and last of
    evenly spaced ones.
    """
    if wavelengths is not None:
        given = np.asarray(wavelengths).ravel()
        if given.dtype.kind not in "iuf" or not (np.isfinite(given) & (given > 0)).all():
            raise InputError(f"Wavelengths are positive numbers of nanometres, not {wavelengths!r:.60}.")
        if len(given) == 2 < rig.channels:
            given = np.linspace(given[0], given[1], rig.channels).round(6)
        rig = replace(rig, wavelengths=tuple(given.tolist()))
    if times is not None:
        given = np.asarray(times).ravel()
        if given.dtype.kind not in "iuf" or not (np.isfinite(given).all() and (np.diff(given) > 0).all()):
            raise InputError(f"Times are rising numbers of seconds, not {times!r:.60}.")
        if len(given) == 2 < rig.channels:
            given = np.linspace(given[0], given[1], rig.channels)
        rig = replace(rig, times=tuple(given.tolist()))
    return rig if pixel_size is None else replace(rig, pixel_size=metres(pixel_size))


def metres(length: float | str) -> float:
    """From a number of metres, or from text such as "13.7 um"."""
    match = re.fullmatch(
        r"\s*(\d+\.?\d*(?:e[-+]?\d+)?|\.\d+)\s*(\w*)\s*", str(length).lower().replace(",", ".")
    )
    if not match or match[2] not in (*_METRES, "") or not 0 < float(match[1]) < np.inf:
        raise InputError(f"A pixel's size is a length such as 13.7 um or 0.2 mm, not {length!r:.40}.")
    if not match[2] and float(match[1]) >= 1:
        raise InputError(f"A pixel of {length} metres is unlikely: give its unit, as in '{match[1]} um'.")
    return float(f"{float(match[1]) * _METRES.get(match[2], 1):.12g}")
