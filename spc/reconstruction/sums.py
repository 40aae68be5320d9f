"""The error of a weighted sum over a picture, whose pixels' errors are correlated.

The patterns measure part of the sum. That part has their noise, or the misfit that the picture leaves in
them. The rest has the pixels' own errors.
"""

from dataclasses import dataclass

import numpy as np

from spc.core.measurements import Floats, Measurements
from spc.decoders.imaging import conjugate_gradients

_TRUST = 5.0
"""A part counts as measured unless the noise on it is this many times the pixels' error."""
_FINE, _COARSE = 2.4, 12.0
"""The errors' power at all scales, and more at those that readings resolve, over that of independent pixels.

Both are fitted to simulated captures.
"""
_TOLERANCE, _ITERATIONS = 1e-3, 60


@dataclass(frozen=True, eq=False)
class Summing:
    """The `summing` of a result whose picture is `image`."""

    measurements: Measurements
    image: Floats

    def __call__(self, weights: Floats, error: Floats) -> Floats:
        """For each channel. `weights` are shaped (height, width, 1 or channels)."""
        from scipy.ndimage import gaussian_filter  # Few results are summed, and every one holds this.

        measurements, squares = self.measurements, np.square(np.atleast_3d(error))
        sigma, sensing = measurements.sigma, measurements.sensing
        rows = np.sqrt(np.square(sigma).mean(axis=1))
        nuisance = np.linalg.qr(measurements.nuisance / rows[:, None]).Q

        def read(pictures: Floats) -> Floats:
            values = sensing.forward(pictures.reshape(-1, *measurements.shape)) / rows
            return values - values @ nuisance @ nuisance.T

        def painted(values: Floats) -> Floats:
            pictures = sensing.adjoint((values - values @ nuisance @ nuisance.T) / rows)
            return np.asarray(pictures, float).reshape(len(values), -1)

        wanted = np.ascontiguousarray(weights.reshape(-1, weights.shape[2]).T)
        damping = np.full(len(wanted), 1 / (_TRUST**2 * squares.mean() + (1e-9 * rows.min()) ** 2))
        shares, rest, _ = conjugate_gradients.solve(painted, read, wanted, damping, _TOLERANCE, _ITERATIONS)
        shares = (shares / rows).T
        noise = np.sum(np.square(shares * sigma), axis=0)
        misfit = np.sum(shares * (measurements.values - measurements.predicted(self.image)), axis=0)
        unmeasured = rest.T.reshape(weights.shape) * np.sqrt(squares)
        coarse = gaussian_filter(unmeasured, np.sqrt(wanted.shape[1] / len(measurements)) / 2, axes=(0, 1))
        unknown = np.sum(_FINE * unmeasured**2 + _COARSE * coarse**2, axis=(0, 1))
        return np.sqrt(np.maximum(noise, misfit**2 - noise) + unknown)
