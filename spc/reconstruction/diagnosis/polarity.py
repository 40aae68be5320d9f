"""A detector that sees the off mirrors, or an inverting amplifier, makes a picture negative."""

from dataclasses import replace

import numpy as np

from spc.core.measurements import Measurements
from spc.core.result import Finding
from spc.reconstruction.diagnosis.robust import Floats

INVERTED = Finding(
    "inverted", "Inverted polarity: more light gave lower readings, so their sign was flipped."
)


def flipped(measurements: Measurements, image: Floats) -> Measurements | None:
    """The measurements with the other sign, if they are unpaired masks of an essentially negative `image`."""
    if any(stack.coding != "mask" for stack in measurements.patterns) or _negative_share(image) < 0.75:
        return None
    from spc.decoders.imaging import general

    # Noise gives any picture both signs. This decoder keeps to one wherever held-out readings allow it.
    opposite = replace(measurements, values=-measurements.values)
    # Positive readings from a negative scene would need an offset larger than its light, so they ask less.
    limit = 0.025 if measurements.values.mean() > 0 else 0.01
    return opposite if _negative_share(general.convex(opposite).image) < limit else None


def _negative_share(image: Floats) -> float:
    negative = np.minimum(image, 0)
    return float(np.vdot(negative, negative) / (np.vdot(image, image) or 1))
