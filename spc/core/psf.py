"""The point spread function of the optics, as a kernel."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spc._support.limits import Shape
from spc.errors import InputError

Kernel = NDArray[np.float64]
"""Of odd sides, centred, and summing to 1."""

_REACH = 4
_SHARP = 0.02
"""A blur that moves under this share of a pixel's light is left alone."""


def kernel_of(psf: ArrayLike | None, frame: Shape) -> Kernel | None:
    """From a Gaussian's standard deviation in pixels, or a picture of a point; None if that is sharp."""
    if psf is None:
        return None
    given = np.asarray(psf)
    if given.dtype.kind not in "iuf" or given.ndim not in (0, 2) or not np.isfinite(given).all():
        raise InputError(f"psf is a width in pixels or a picture of a point, not {psf!r:.60}.")
    kernel = _centred(given.astype(float), frame) if given.ndim else _gaussian(float(given), frame)
    return None if kernel.max() > 1 - _SHARP else kernel


def _gaussian(width: float, frame: Shape) -> Kernel:
    if not 0 <= width <= max(frame) / _REACH:
        raise InputError(f"On this frame, psf is 0 to {max(frame) / _REACH:g} pixels wide, not {width:g}.")
    reaches = (min(int(_REACH * width + 0.5), side) for side in frame)
    down, across = (np.exp(-((np.arange(-reach, reach + 1) / (width or 1)) ** 2) / 2) for reach in reaches)
    return np.outer(down / down.sum(), across / across.sum())


def _centred(picture: Kernel, frame: Shape) -> Kernel:
    """Its centre of light is put in the middle, so that undoing it does not move the scene."""
    if not picture.size or picture.sum() <= np.abs(picture).sum() / 2:
        raise InputError("A psf is a picture of a point of light, but this one is dark or largely negative.")
    bright = np.maximum(picture - picture.max() / 10, 0)
    centres = [round(np.average(each, weights=bright)) for each in np.indices(picture.shape)]
    reaches = [min(max(c, n - 1 - c), side) for c, n, side in zip(centres, picture.shape, frame, strict=True)]
    padded = np.pad(picture, [(reach, reach) for reach in reaches])
    kernel = padded[tuple(slice(c, c + 2 * reach + 1) for c, reach in zip(centres, reaches, strict=True))]
    return kernel / kernel.sum()


def variance(kernel: Kernel) -> float:
    """In square pixels, along one axis on average."""
    offsets = np.indices(kernel.shape) - np.reshape(kernel.shape, (2, 1, 1)) // 2
    return float(np.sum(kernel * offsets**2) / 2)


def width_for(spread: float) -> float:
    """The width whose sampled kernel has this standard deviation. The two differ under a pixel."""
    widths = np.linspace(0.1, 1, 91)
    spreads = [variance(_gaussian(width, (8, 8))) ** 0.5 for width in widths]
    return spread if spread >= 1 else float(np.interp(spread, [0, *spreads], [0, *widths]))
