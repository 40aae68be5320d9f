"""A whole scan at low light, cleaned on the scale on which shot noise is the same everywhere (Anscombe).

No reading can be held out of a scan without leaving a hole. The noise is known, though, so Stein's unbiased
estimate of the error takes the place of held-out readings, and weighs the network against total variation.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt, gaussian_filter, grey_opening
from scipy.optimize import nnls

from spc.core.measurements import Floats, Measurements
from spc.core.result import Known, Result
from spc.decoders.contest import Candidate
from spc.decoders.imaging import frames, learned
from spc.decoders.imaging.total_variation import TotalVariation
from spc.decoders.network.denoiser import denoise

_LEVELS, _WEIGHTS = (0.55, 0.8), (0.5, 1.0)
"""Of the network and of total variation, in units of the noise."""
_TV_ROUNDS = 12
_NUDGE = 0.25
"""The step of the finite difference, which must stand above the rounding of an 8-bit network."""
_ENOUGH_LOOKS = 1 << 17
"""The network sees a picture in up to four orientations, until it has seen so many pixels."""
_FEWEST_READ = 0.95
_DARKEST = 2 * (3 / 8) ** 0.5
_POINT, _GROUND_BLUR = 3.5, 3.0
"""A pixel that stands so many sigmas out of its surroundings is a point of light."""
_PILOT_BLUR, _NEAR, _FAR = 1.5, 2.0, 8.0
"""Standard deviations, in pixels, of the windows over which light and error are averaged."""
_ERROR_PARTS = 0.15, 0.15, 0.21
"""Of three signs of a pixel's squared error, as fitted to the errors on training photographs."""


def suits(measurements: Measurements) -> bool:
    return is_counted_scan(measurements) and learned.suits(measurements.shape, measurements.values.shape[1])


def is_counted_scan(measurements: Measurements) -> bool:
    """Whether nearly every pixel was read, alone and once, under known shot noise."""
    law, shape, pixels = measurements.noise_law, measurements.shape, np.prod(measurements.shape)
    is_whole = _FEWEST_READ * pixels <= len(measurements) <= pixels
    if law is None or not (law[1] > 0).all() or not is_whole or measurements.psf is not None:
        return False
    boxes = measurements.each(lambda stack: stack.extents())
    return bool((boxes[:, 2:] == 1).all() and np.bincount(boxes[:, 0] * shape[1] + boxes[:, 1]).max() == 1)


def places(measurements: Measurements) -> NDArray[np.intp]:
    """For each pixel of such a scan, the number of its value or, if it was left out, of the nearest."""
    rows, columns = measurements.each(lambda stack: stack.extents()).T[:2]
    numbers = np.full(measurements.shape, -1)
    numbers[rows, columns] = np.arange(len(measurements))
    return numbers[tuple(distance_transform_edt(numbers < 0, return_distances=False, return_indices=True))]


def entered(measurements: Measurements) -> Candidate:
    """The picture, with the residuals that it would leave on readings that it had not seen."""
    assert measurements.noise_law is not None
    dark, photon = measurements.noise_law[:, :, None, None]
    light = measurements.values.T[:, places(measurements)]
    # Read noise acts as a background of as many photons as give the same variance.
    background = dark / photon**2
    roots = 2 * np.sqrt((light / photon + background + 3 / 8).clip(0))
    clean, spread, shares, freedom = map(np.array, zip(*map(_cleaned, roots), strict=True))
    flat = np.ones(measurements.shape) if measurements.flat is None else measurements.flat
    unit = photon * np.divide(1, flat, out=np.zeros(flat.shape), where=flat > 0)
    counts = _mean_count(clean)
    error = np.hypot(*(_mean_count(clean + sign * spread) - counts for sign in (1, -1))) / 2**0.5
    image, share = frames.picture((counts - background) * unit), shares[:, : len(_LEVELS)].sum(axis=1)
    result = Result(
        image,
        "learned" if share.any() else "tv",
        {
            "photon": photon.squeeze().tolist(),
            "network_share": share.squeeze().tolist(),
            "freedom": float(freedom.mean()),
        },
        float(1 - (1 + np.mean(spread**2)) / roots.var(axis=(1, 2)).mean()),
        uncertainty=Known(image, frames.picture(error * unit)),
    )
    # Generalised cross-validation: each pixel follows its own reading by its degrees of freedom.
    residuals = measurements.residuals(image).T
    return Candidate(result, residuals / (1 - freedom[:, None]).clip(_NUDGE))


def _cleaned(roots: Floats) -> tuple[Floats, Floats, Floats, float]:
    """The mixture of candidates with the least estimated error, and each pixel's error.

    With them come the candidates' shares, and the degrees of freedom for each pixel.
    """
    smooth = gaussian_filter(roots, _PILOT_BLUR)
    # Under about two photons, the roots' variance falls short of 1.
    variance = -np.expm1(-1.4 * _mean_count(smooth))
    nudge = np.random.default_rng(0).choice([-1.0, 1.0], roots.shape)
    candidates, nudged = (_candidates(each, smooth) for each in (roots, roots + _NUDGE * nudge))
    slopes = (nudged - candidates) * nudge / _NUDGE
    changes = (candidates - roots).reshape(len(candidates), -1)
    shares = _on_simplex(changes @ changes.T / roots.size, np.mean(slopes * variance, axis=(1, 2)))
    clean, slope = np.tensordot(shares, candidates, 1), np.tensordot(shares, slopes, 1)
    # How a pixel follows its own reading is its posterior variance (Tweedie), if the prior is right.
    posterior = gaussian_filter(slope * variance, _NEAR).clip(0.01)
    risk = gaussian_filter((clean - roots) ** 2 + (2 * slope - 1) * variance, _FAR).clip(0)
    steepness = np.sqrt(gaussian_filter(np.square(np.gradient(clean)).sum(axis=0), _PILOT_BLUR))
    let_in = gaussian_filter(slope**2 * variance, _NEAR)
    squares = np.maximum(np.dstack([posterior, risk, steepness]) @ _ERROR_PARTS, let_in).clip(max=1)
    points = roots > np.maximum(smooth, grey_opening(roots, 2)) + _POINT + 1
    return np.where(points, roots, clean), np.where(points, 1, np.sqrt(squares)), shares, float(slope.mean())


def _candidates(roots: Floats, smooth: Floats) -> Floats:
    """The network's pictures, those of total variation, points on a smooth ground, and the roots."""
    span = max(np.ptp(smooth), 2.0)
    black = (smooth.min() + smooth.max() - span) / 2
    scaled = np.tile((roots - black) / span, (len(_LEVELS), 1, 1)).astype(np.float32)
    turns = (0, 5, 3, 6)[: max(_ENOUGH_LOOKS // roots.size, 1)]
    levels = np.array(_LEVELS, np.float32) / span
    networks = black + span * np.mean([denoise(scaled, levels, turn) for turn in turns], axis=0)
    prior, weights = TotalVariation(), np.array(_WEIGHTS, np.float32)
    memory = np.zeros((len(weights), prior.memory_size(roots.shape)), np.float32)
    for _ in range(_TV_ROUNDS):
        given = np.tile(roots - black, (len(weights), 1, 1)).astype(np.float32)
        flattened = prior.shrink(given, weights, False, memory)
    ground = gaussian_filter(np.minimum(roots, smooth + _POINT), _GROUND_BLUR)
    points = ground - (roots - ground) * np.expm1(-(((roots - ground) / _POINT) ** 8))
    return np.vstack([networks, black + flattened, [points, roots]])


def _on_simplex(gram: Floats, linear: Floats) -> Floats:
    """The shares, summing to 1, that minimise `shares @ gram @ shares + 2 * linear @ shares`."""
    firm = 1e3  # The price of a sum other than 1. The ridge shares out between candidates that are alike.
    factor = np.linalg.cholesky(gram + firm + 0.01 * np.eye(len(gram)))
    shares = nnls(factor.T, np.linalg.solve(factor, firm - linear))[0]
    return shares / shares.sum()


def _mean_count(roots: Floats) -> Floats:
    """The mean of the Poisson counts whose roots have this mean, in Makitalo and Foi's closed form."""
    roots, half = np.maximum(roots, _DARKEST), 1.5**0.5
    return roots**2 / 4 + half / 4 / roots - 11 / 8 / roots**2 + 5 / 8 * half / roots**3 - 1 / 8
