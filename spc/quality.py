"""How near a picture is to the true scene."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spc import scenes
from spc.errors import InputError

Floats = NDArray[np.float64]

_WINDOW = 7
_STABILISERS = 0.01, 0.03  # Wang, Bovik, Sheikh and Simoncelli (2004)
_ROUNDING = float(np.finfo(np.float32).eps)


@dataclass(frozen=True, eq=False)
class Comparison:
    """A picture beside its true scene.

    truth:     the scene, resized to the picture.
    image:     the picture, in the scene's units.
    mse:       the mean squared error.
    psnr:      in dB. The peak is 1 for a scene of grey levels from 0 to 1, and otherwise its range with 0.
    ssim:      the mean structural similarity over windows of 7x7 pixels, with the same peak.
    rescaled:  whether the picture was in other units, so that a gain and an offset were fitted.
    """

    truth: Floats
    image: Floats
    mse: float
    psnr: float
    ssim: float
    rescaled: bool = False

    def __str__(self) -> str:
        return (
            f"PSNR {self.psnr:.2f} dB, SSIM {self.ssim:.3f}"
            + " after fitting gain and offset" * self.rescaled
        )


def compare(image: Any, truth: ArrayLike | os.PathLike[str], rescale: bool = True) -> Comparison:
    """Score a picture, or what a result measured, against a true scene or its file, resized to suit it.

    A real detector has units of its own. With `rescale`, a picture that is clearly in other units gets the
    gain and offset that fit best. A negative is never turned over.
    """
    region = getattr(image, "region", None)
    image = scenes.as_scene(getattr(image, "image", image))
    shape = image.shape[0], image.shape[1]
    if isinstance(truth, str | os.PathLike):
        truth = scenes.load(truth, shape, colour=image.shape[2:] == (3,))
    truth = scenes.resized(truth, shape)
    if image.size != truth.size:
        channels = np.atleast_3d(truth).shape[2], np.atleast_3d(image).shape[2]
        raise InputError("The true scene has {} channel(s) and the picture has {}.".format(*channels))
    truth = truth.reshape(image.shape)
    if region is not None:
        top, left, height, width = region
        image, truth = (each[top : top + height, left : left + width] for each in (image, truth))
    rescaled = rescale and _in_other_units(image, truth)
    if rescaled:
        image = truth.mean() + _slope(truth, image) * (image - image.mean())
    mse, peak = float(np.mean((image - truth) ** 2)), _peak(truth)
    psnr = -10 * np.log10(max(mse / peak**2, _ROUNDING**2))
    return Comparison(truth, image, mse, float(psnr), _ssim(image / peak, truth / peak), rescaled)


def _peak(truth: Floats) -> float:
    span = float(max(truth.max(), 0) - min(truth.min(), 0))
    return 1.0 if not span or (truth.min() >= 0 and 1 / 255 <= span <= 1) else span


def _slope(of: Floats, on: Floats) -> float:
    detail = on - on.mean()
    return float(np.vdot(detail, of - of.mean()) / (np.vdot(detail, detail) or 1))


def _in_other_units(image: Floats, truth: Floats) -> bool:
    """Whether a wrong level, or a wrong gain, makes up half of the error. Noise and blur give neither."""
    if (gain := _slope(image, truth)) <= 0:
        return False
    left = np.var(image - truth), np.var(image / gain - truth)
    return bool(2 * min(left) < np.mean((image - truth) ** 2))


def _ssim(first: Floats, second: Floats) -> float:
    from scipy.ndimage import uniform_filter

    sides = [min(_WINDOW, length - 1 + length % 2) for length in first.shape[:2]]
    whole = tuple(
        slice(side // 2, length - side // 2) for side, length in zip(sides, first.shape, strict=False)
    )
    one, two, squares, product = (
        uniform_filter(values, sides, axes=(0, 1))[whole]
        for values in (first, second, first**2 + second**2, first * second)
    )
    unbiased = np.prod(sides) / max(np.prod(sides) - 1, 1)
    dark, flat = np.square(_STABILISERS)
    brightness = (2 * one * two + dark) / (one**2 + two**2 + dark)
    structure = (2 * unbiased * (product - one * two) + flat) / (
        unbiased * (squares - one**2 - two**2) + flat
    )
    return float(np.mean(brightness * structure))
