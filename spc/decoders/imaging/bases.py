"""The l1 norm of a picture's coefficients in an orthonormal basis."""

from abc import abstractmethod

import numpy as np
from numba import float32, uint64
from numba.extending import register_jitable

from spc._support.compiling import njit
from spc._support.limits import Shape
from spc.decoders import cosines
from spc.decoders.imaging.prior import Images, Prior, Singles

_SHORT = 64
"""Up to this length, a product with a matrix of cosines is quicker than the fast transform."""


class Orthonormal(Prior):
    method = "l1"
    threshold = 0.11
    local = False

    @abstractmethod
    def soften(self, images: Images, thresholds: Singles) -> Images:
        """Move the coefficients towards 0 by the threshold. `images` may be overwritten."""

    def memory_size(self, shape: Shape) -> int:
        return shape[0] * shape[1]

    def shrink(self, images: Images, thresholds: Singles, nonnegative: bool, memory: Singles) -> Images:
        if not nonnegative:
            return self.soften(images, thresholds)
        # One round of Dykstra's method: `lift` is the push that keeps the pixels from going below 0.
        lift = memory.reshape(images.shape)
        images = self.soften(images + lift, thresholds) - lift
        np.maximum(-images, 0, out=lift)
        return images + lift


class Pixels(Orthonormal):
    """For a few bright points on a dark ground."""

    basis = "pixel"

    def soften(self, images: Images, thresholds: Singles) -> Images:
        return _soften(images, thresholds)


class Cosines(Orthonormal):
    """For smooth or periodic scenes. The mean level is free."""

    basis = "dct"

    def soften(self, images: Images, thresholds: Singles) -> Images:
        if max(images.shape[1:]) <= _SHORT:
            down, across = (cosines.transform(length) for length in images.shape[1:])
            return down @ _soften_detail(down.T @ images @ across, thresholds) @ across.T
        from scipy import fft

        spectra = fft.dctn(images, axes=(1, 2), norm="ortho", overwrite_x=True)
        return fft.idctn(_soften_detail(spectra, thresholds), axes=(1, 2), norm="ortho", overwrite_x=True)


class Haar(Orthonormal):
    """Haar wavelets at every scale. The mean level is free."""

    basis = "haar"

    def soften(self, images: Images, thresholds: Singles) -> Images:
        _, height, width = images.shape
        if height * width == 1:
            return images
        # An odd row or column is repeated, which makes the differences across the edge 0.
        if height % 2 or width % 2:
            images = np.pad(images, ((0, 0), (0, height % 2), (0, width % 2)), "edge")
        coarse = np.empty((len(images), images.shape[1] // 2, images.shape[2] // 2), np.float32)
        _split(images, thresholds, coarse)
        _add_coarse(self.soften(coarse, thresholds), images)
        return np.ascontiguousarray(images[:, :height, :width])


def _soften_detail(spectra: Images, thresholds: Singles) -> Images:
    softened = _soften(spectra, thresholds)
    softened[:, 0, 0] = spectra[:, 0, 0]
    return softened


def _soften(coefficients: Images, thresholds: Singles) -> Images:
    limits = thresholds[:, None, None]
    return coefficients - np.clip(coefficients, -limits, limits)


@njit(cache=True, nogil=True, fastmath=True)
def _split(images: Images, thresholds: Singles, coarse: Images) -> None:
    """Move the sum of each 2x2 block to `coarse`, and leave its softened details in `images`."""
    for channel in range(len(images)):
        for row in range(coarse.shape[1]):
            upper, lower = images[channel, 2 * row], images[channel, 2 * row + 1]
            _split_rows(upper, lower, thresholds[channel], coarse[channel, row])


@register_jitable(fastmath=True)
def _split_rows(upper: Singles, lower: Singles, limit: float, sums: Singles) -> None:
    half = float32(0.5)
    for column in range(len(sums)):
        left, right = uint64(2 * column), uint64(2 * column + 1)
        a, b, c, d = half * upper[left], half * upper[right], half * lower[left], half * lower[right]
        sums[column] = a + b + c + d
        across, down, twist = a - b + c - d, a + b - c - d, a - b - c + d
        across = half * (across - min(max(across, -limit), limit))
        down = half * (down - min(max(down, -limit), limit))
        twist = half * (twist - min(max(twist, -limit), limit))
        upper[left], upper[right] = down + across + twist, down - across - twist
        lower[left], lower[right] = across - down - twist, twist - down - across


@njit(cache=True, nogil=True, fastmath=True)
def _add_coarse(coarse: Images, images: Images) -> None:
    for channel in range(len(images)):
        for row in range(images.shape[1]):
            sums, pixels = coarse[channel, row // 2], images[channel, row]
            for column in range(len(sums)):
                share = float32(0.5) * sums[column]
                pixels[uint64(2 * column)] += share
                pixels[uint64(2 * column + 1)] += share
