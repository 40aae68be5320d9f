"""From a scene to the light that falls on each mirror."""

import numpy as np
from numpy.typing import NDArray

from drivers.bench.settings import BenchSettings
from spc._support.limits import Shape
from spc.errors import InputError

_MANY_PHOTONS = 100.0
"""From here on, a skewed Gaussian rounds to the same count as Poisson's law gives, all but rarely."""


def white_level(scene: NDArray[np.float64]) -> float:
    """The power of 16 that a scene nearly fills. The steps are wide so that most scenes share a bench."""
    peak = np.abs(scene).max()
    return float(16 ** np.ceil(np.log2(peak / 1.4) / 4)) if peak else 1.0


def illumination(shape: Shape, bench: BenchSettings) -> NDArray[np.float64]:
    """The beam's strength on each mirror: 1 on average over the lit ones."""
    down, right = (
        np.arange(size) + 0.5 - size / 2 * (1 + centre)
        for size, centre in zip(shape, bench.beam_centre, strict=True)
    )
    radius_squared = np.add.outer(down**2, right**2) / (np.hypot(*shape) / 2) ** 2
    lit = radius_squared <= (bench.aperture or np.inf) ** 2
    if not lit.any():
        raise InputError(f"An aperture of {bench.aperture} lights no mirror of this frame.")
    beam = (1 - bench.falloff) ** radius_squared * lit
    return beam / beam[lit].mean()


def blurred(image: NDArray[np.float64], blur: float) -> NDArray[np.float64]:
    if not blur:
        return image
    from scipy.ndimage import gaussian_filter

    return gaussian_filter(image, (blur, blur, 0))


def counts(expected: NDArray[np.float64], draws: NDArray[np.float64]) -> NDArray[np.float64]:
    """Poisson counts, each at the same quantile as its standard normal draw."""
    drawn = np.rint(expected + np.sqrt(expected) * draws + (draws**2 - 1) / 6)
    if (few := expected < _MANY_PHOTONS).any():
        from scipy.stats import norm, poisson

        drawn[few] = poisson.ppf(norm.cdf(draws[few]).clip(max=1 - 2**-53), expected[few])
    return drawn
