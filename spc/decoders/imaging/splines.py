"""The l1 norm of undecimated linear-spline wavelets (the framelets of Ron and Shen).

Taking a wavelet at every pixel, rather than a basis of them, avoids blocks and ringing and needs no
particular frame size. Unlike total variation, these also leave gradual shading alone.
"""

import numpy as np
from numba import float32
from numba.extending import register_jitable

from spc._support.compiling import njit
from spc._support.limits import Shape
from spc.decoders.imaging.prior import Images, Prior, Singles, floor

_FILTERS = np.array([[1, 2, 1], [2**0.5, 0, -(2**0.5)], [-1, 2, -1]], np.float32) / 4
_SWEEPS = 2
_STEP = 1.3
_STRIP = 2048  # pixels worked on at a time, to stay in the fastest cache


class Splines(Prior):
    method = "l1"
    basis = "spline"
    threshold = 0.055

    def memory_size(self, shape: Shape) -> int:
        return 9 * (shape[0] + 2) * (shape[1] + 2)

    def shrink(self, images: Images, thresholds: Singles, nonnegative: bool, memory: Singles) -> Images:
        channels, height, width = images.shape
        planes = memory.reshape(channels, 9, -1)
        work = np.ones((3, min(max(_STRIP // (width + 2), 1), height), width + 2), np.float32)
        work[0, :, 0] = work[0, :, -1] = 0
        picture = np.zeros_like(planes[0, 0])
        _denoise(images, thresholds, floor(nonnegative), planes, picture, work.reshape(3, -1))
        return images


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _denoise(
    images: Images, thresholds: Singles, lowest: np.float32, planes: Singles, picture: Singles, work: Singles
) -> None:
    """Projected gradient steps on the dual problem, whose variables are coefficients within +-1.

    Planes have a border of one pixel, and their rows lie end to end. Planes 1 to 8 hold the dual variables
    of the eight wavelets, and plane 0 the picture that they add up to. `picture` is a spare plane. `work` has
    three strips of rows: the limits of the dual variables, which are 0 on the border, and two spare ones.
    """
    channels, height, width = images.shape
    stride, strip, limits = width + 2, work.shape[1], work[0]
    for channel in range(channels):
        image, threshold, total = images[channel], thresholds[channel], planes[channel, 0]
        for _ in range(_SWEEPS):
            _subtract(image, threshold, total, lowest, picture[stride + 1 :], stride)
            _mirror_border(picture, stride)
            total[:] = 0
            for start in range(0, height * stride, strip):
                length = min(strip, height * stride - start)
                smoothed, summed = work[1, :length], work[2, :length]
                for down in range(3):
                    _filter_down(picture[start:], stride, _FILTERS[down], smoothed)
                    summed[:] = 0
                    for across in range(1 if down == 0 else 0, 3):
                        dual = planes[channel, 3 * down + across, start:]
                        _step_across(
                            smoothed, _FILTERS[across], float32(_STEP) / threshold, limits, dual, summed
                        )
                    _spread_down(summed, stride, _FILTERS[down], total[start:])
            _fold_border(total, stride)
        _subtract(image, threshold, total, lowest, image.reshape(-1), width)


@register_jitable(fastmath=True)
def _subtract(
    image: Singles, threshold: float, total: Singles, lowest: np.float32, out: Singles, stride: int
) -> None:
    height, width = image.shape
    for row in range(height):
        taken, written = total[(row + 1) * (width + 2) + 1 :], out[row * stride :]
        for i in range(width):
            written[i] = max(image[row, i] - threshold * taken[i], lowest)


@register_jitable(fastmath=True)
def _filter_down(plane: Singles, stride: int, taps: Singles, out: Singles) -> None:
    first, second, third = taps[0], taps[1], taps[2]
    middle, below = plane[stride:], plane[2 * stride :]
    for i in range(len(out)):
        out[i] = first * plane[i] + second * middle[i] + third * below[i]


@register_jitable(fastmath=True)
def _spread_down(values: Singles, stride: int, taps: Singles, plane: Singles) -> None:
    """Add the adjoint of `_filter_down` to `plane`."""
    for row in range(3):
        tap, shifted = taps[row], plane[row * stride :]
        for i in range(len(values)):
            shifted[i] += tap * values[i]


@register_jitable(fastmath=True)
def _step_across(
    rows: Singles, taps: Singles, step: float, limits: Singles, dual: Singles, summed: Singles
) -> None:
    """Step `dual` by the filtered `rows`, and add its adjoint filtering to `summed`."""
    first, second, third = taps[0], taps[1], taps[2]
    last = len(rows) - 1
    for i in range(last - 1):
        moved = dual[i + 1] + step * (first * rows[i] + second * rows[i + 1] + third * rows[i + 2])
        dual[i + 1] = min(max(moved, -limits[i + 1]), limits[i + 1])
    for i in range(last - 1):
        summed[i + 1] += third * dual[i] + second * dual[i + 1] + first * dual[i + 2]
    summed[0] += first * dual[1]
    summed[last] += third * dual[last - 1]


@register_jitable
def _mirror_border(plane: Singles, stride: int) -> None:
    for start in range(0, len(plane), stride):
        plane[start], plane[start + stride - 1] = plane[start + 1], plane[start + stride - 2]
    for i in range(stride):
        plane[i], plane[-1 - i] = plane[stride + i], plane[-1 - stride - i]


@register_jitable
def _fold_border(plane: Singles, stride: int) -> None:
    """The adjoint of `_mirror_border`."""
    for i in range(stride):
        plane[stride + i] += plane[i]
        plane[-1 - stride - i] += plane[-1 - i]
    for start in range(0, len(plane), stride):
        plane[start + 1] += plane[start]
        plane[start + stride - 2] += plane[start + stride - 1]
