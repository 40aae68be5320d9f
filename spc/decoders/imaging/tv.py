"""The picture of least total variation that fits the readings."""

from spc.core.measurements import Measurements
from spc.core.result import Result
from spc.decoders.imaging import regularised
from spc.decoders.imaging.total_variation import TotalVariation


def decode(
    measurements: Measurements, weight: float | None = None, nonnegative: bool | None = None
) -> Result:
    """Minimise `|Ax - b|^2 / 2 + weight * TV(x)`, with each pattern in A scaled to unit norm.

    What is left out is chosen from the data; with a `weight`, pixels may be negative unless `nonnegative`.
    """
    return regularised.decode(measurements, [TotalVariation()], weight, nonnegative)
