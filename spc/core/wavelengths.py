"""Giving a rig's channels their wavelengths."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from spc.core.rig import RigInfo
from spc.errors import InputError


def labelled(rig: RigInfo, wavelengths: ArrayLike | None) -> RigInfo:
    """`wavelengths` are in nanometres: one for each channel, or the first and last of evenly spaced ones."""
    if wavelengths is None:
        return rig
    given = np.asarray(wavelengths).ravel()
    if given.dtype.kind not in "iuf" or not (np.isfinite(given) & (given > 0)).all():
        raise InputError(f"Wavelengths are positive numbers of nanometres, not {wavelengths!r:.60}.")
    if len(given) == 2 < rig.channels:
        given = np.linspace(given[0], given[1], rig.channels).round(6)
    return replace(rig, wavelengths=tuple(given.tolist()))
