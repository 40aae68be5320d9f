"""What the decoders check on the way in, and how their pictures are laid out on the way out."""

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import MAX_ARRAY_BYTES, check_size
from spc.core.measurements import Measurements
from spc.errors import InputError
from spc.operators.walsh import Floats

_BYTES_PER_VALUE = 64


def check(measurements: Measurements, bytes_per_pixel: int) -> None:
    """Refuse values that are not finite, and a job that would not fit in memory."""
    if not (finite := np.isfinite(measurements.values).all(axis=1)).all():
        raise InputError(f"Measurement {finite.argmin()} is NaN or infinite, so it cannot be decoded.")
    (height, width), channels = measurements.shape, measurements.values.shape[1]
    each = bytes_per_pixel * height * width + _BYTES_PER_VALUE * len(measurements)
    shrink = np.sqrt(MAX_ARRAY_BYTES / (channels * each))
    check_size(
        f"Decoding {channels:,} channels of {height}x{width} pixels",
        channels * each,
        f"{MAX_ARRAY_BYTES // each:,} channels at a time would fit, and so would all of them from the same "
        f"plan on a {int(height * shrink)}x{int(width * shrink)} frame.",
    )


def picture(images: Floats) -> NDArray[np.float64]:
    """From (channels, height, width) to the layout of a result."""
    return np.ascontiguousarray(images[0] if len(images) == 1 else np.moveaxis(images, 0, -1), np.float64)
