"""Isotropic total variation: the prior for scenes made of even areas with sharp edges."""

import numpy as np
from numba import float32

from spc._support.compiling import njit
from spc._support.limits import Shape
from spc.decoders.imaging.prior import Images, Prior, Singles, floor

_SWEEPS = 6


class TotalVariation(Prior):
    method = "tv"
    threshold = 0.09

    def memory_size(self, shape: Shape) -> int:
        return 2 * shape[0] * shape[1]

    def shrink(self, images: Images, thresholds: Singles, nonnegative: bool, memory: Singles) -> Images:
        channels, height, width = images.shape
        linked, padded = np.ones(height * width, np.float32), np.empty((height + 1) * width, np.float32)
        linked[width - 1 :: width] = 0
        flows = memory.reshape(channels, 2, -1)
        _denoise(images.reshape(channels, -1), thresholds, floor(nonnegative), flows, linked, padded)
        return images


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _denoise(
    images: Singles, thresholds: Singles, lowest: np.float32, flows: Singles, linked: Singles, padded: Singles
) -> None:
    """Projected gradient steps on the dual problem, whose variable is a flow of at most 1 between pixels.

    Rows lie end to end, so that loops are long on any frame. `linked` cuts the flow from one row's end to
    the next row's start, and no flow leaves the last row. `padded` is room for a picture and one more row.
    """
    size, width = len(linked), len(padded) - len(linked)
    for channel in range(len(images)):
        source, threshold = images[channel], thresholds[channel]
        across, down = flows[channel, 0], flows[channel, 1]
        step = float32(0.24) / threshold
        for sweep in range(_SWEEPS + 1):
            padded[0] = max(source[0] + threshold * (across[0] + down[0]), lowest)
            for i in range(1, width):
                padded[i] = max(source[i] + threshold * (across[i] - across[i - 1] + down[i]), lowest)
            rest, given = padded[width:], source[width:]
            east, west, south = across[width:], across[width - 1 :], down[width:]
            for i in range(size - width):
                rest[i] = max(given[i] + threshold * (east[i] - west[i] + south[i] - down[i]), lowest)
            if sweep == _SWEEPS:
                break
            last_row, beyond = padded[size - width :], padded[size:]
            for i in range(width):
                beyond[i] = last_row[i]
            right = padded[1:]
            for i in range(size):
                x = across[i] + step * linked[i] * (right[i] - padded[i])
                y = down[i] + step * (rest[i] - padded[i])
                inside = float32(1) / np.sqrt(max(x * x + y * y, float32(1)))
                across[i], down[i] = x * inside, y * inside
        for i in range(size):
            source[i] = padded[i]
