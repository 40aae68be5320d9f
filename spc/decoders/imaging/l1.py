"""The picture with the sparsest coefficients that fits the readings."""

from spc.core.measurements import Measurements
from spc.core.result import Result
from spc.decoders.imaging import regularised
from spc.decoders.imaging.bases import Cosines, Haar, Pixels
from spc.decoders.imaging.splines import Splines
from spc.errors import InputError

BASES = {prior.basis: prior for prior in (Splines(), Haar(), Cosines(), Pixels())}


def decode(
    measurements: Measurements,
    weight: float | None = None,
    basis: str | None = None,
    nonnegative: bool | None = None,
) -> Result:
    """Minimise `|Ax - b|^2 / 2 + weight * |Wx|_1`, with each pattern in A scaled to unit norm.

    W gives the coefficients in `basis`. What is left out is chosen from the data; with a `weight`, the
    basis defaults to "spline" and pixels may be negative.
    """
    if basis is not None and basis not in BASES:
        raise InputError(f"There is no basis {basis!r}; choose from {', '.join(BASES)}.")
    priors = list(BASES.values()) if basis is None else [BASES[basis]]
    return regularised.decode(measurements, priors, weight, nonnegative)
