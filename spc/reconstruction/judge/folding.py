"""Imported masks that were folded into rows of the wrong length fit their readings as well as right ones."""

from dataclasses import replace

import numpy as np

from spc.core.measurements import Measurements

_SIGMAS, _LEAST_LEAD = 3.5, 0.05


def upheld_shape(measurements: Measurements) -> Measurements:
    """Withhold support if pixels one height apart are clearly more alike than the supposed neighbours."""
    height, width = measurements.shape
    if measurements.verdict != "supported" or abs(height - width) < 2 or min(height, width) < 4:
        return measurements
    values = measurements.values.sum(axis=1)
    uniform = measurements.featureless
    picture = measurements.operator.T @ (values - uniform @ np.linalg.lstsq(uniform, values)[0])
    picture -= picture.mean()

    def likeness(apart: int) -> float:
        return float(picture[apart:] @ picture[:-apart] / (picture @ picture or 1))

    # Stripes along the rows make pixels alike at any distance along them.
    lead = likeness(height) - max(likeness(width), likeness(height // 2), 0)
    if lead < max(_LEAST_LEAD, _SIGMAS / len(picture) ** 0.5):
        return measurements
    note = (
        f"Whether the picture is right cannot be checked: it lines up better as {width}x{height}. "
        "--shape is height by width, and pixels that were stored by columns need --column-major."
    )
    return replace(measurements, verdict="unchecked", notes=(*measurements.notes, note))
