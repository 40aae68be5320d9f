"""The least-squares picture of smallest norm, by conjugate gradients in double precision."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from spc._support import seeded
from spc.core.measurements import Measurements
from spc.decoders.imaging import conjugate_gradients

Doubles = NDArray[np.float64]

_TOLERANCE = 1e-12
_SIGNIFICANT = 5.0
_FAINTEST = 0.05
"""Detail that a blur weakens to under this share is damped, as undoing that would magnify noise."""


@dataclass(frozen=True, eq=False)
class LeastSquares:
    """`images` is (channels, height, width), and 0 where no pattern has `seen` a pixel.

    `determined` says that the readings fix every pixel; `fit` is known only if they are more than enough.
    """

    images: Doubles
    seen: NDArray[np.bool_]
    determined: bool
    converged: bool
    fit: float | None


def least_squares(
    measurements: Measurements, patient: bool = True, tolerance: float = _TOLERANCE
) -> LeastSquares:
    """Unless `patient`, stop after the few iterations that well-conditioned patterns need."""
    shape, flat, values = measurements.shape, measurements.flat, measurements.values.T
    # Solving for flat * scene keeps orthogonal patterns orthogonal.
    sensing = (measurements if flat is None else replace(measurements, flat=(flat > 0).astype(float))).sensing
    seen = sensing.adjoint(seeded.uniform(0, np.arange(len(sensing)))[None])[0] != 0
    unknowns = int(np.count_nonzero(seen))
    probe = (seeded.uniform(1, np.arange(seen.size)).reshape(shape) - 0.5) * seen

    # Made-up readings are solved alongside: a random picture comes back only if every picture would.
    extras: dict[str, Doubles] = {}
    if len(sensing) >= unknowns:
        extras["probe"] = sensing.forward(probe[None])[0]
    if measurements.offset.any():
        extras["level"], extras["offset"] = sensing.forward(np.ones((1, *shape)))[0], measurements.offset
    most = (5000 if unknowns <= 1024 else 500) if patient else 100
    table = np.vstack([values, *extras.values()])
    damping = np.full(
        len(table), 0 if measurements.psf is None else _FAINTEST**2 * np.median(measurements.energy)
    )
    images, misfit, converged = conjugate_gradients.solve(
        sensing.forward, sensing.adjoint, table, damping, tolerance, most
    )
    solved = dict(zip(extras, images[len(values) :], strict=True))
    images, misfit, leftover = images[: len(values)], misfit[: len(values)], misfit[-1]

    if "offset" in solved:
        # If no picture reads like an offset, what is left over of one shows how large it is.
        if converged and leftover @ leftover > 1e-6:
            offsets, unknowns = misfit @ leftover / (leftover @ leftover), unknowns + 1
        else:
            offsets = _evident_offsets(images, solved["offset"], solved["level"], min(len(sensing), unknowns))
        images = images - np.multiply.outer(offsets, solved["offset"])
        misfit = misfit - np.outer(offsets, leftover)
    if flat is not None:
        images = images / np.where(flat > 0, flat, 1)
    determined = "probe" in solved and np.allclose(solved["probe"], probe, rtol=0, atol=1e-6)
    return LeastSquares(images, seen, determined, converged, _fit(values, misfit, unknowns))


def _fit(values: Doubles, misfit: Doubles, unknowns: int) -> float | None:
    """Generalised cross-validation: the fit that leaving each reading out in turn would show."""
    spare, variance = 1 - unknowns / values.shape[1], values.var(axis=1).sum()
    if spare <= 0 or variance <= (_TOLERANCE * np.abs(values).max()) ** 2:
        return None
    return float(1 - np.square(misfit / spare).mean(axis=1).sum() / variance)


def _evident_offsets(images: Doubles, offset: Doubles, level: Doubles, rank: int) -> Doubles:
    """Offsets that fit the readings as well as none, but leave their mark on the pictures beyond chance.

    `offset` and `level` are the pictures that a unit offset and a uniform scene decode to.
    """
    pictures, offset, level = images.reshape(len(images), -1), offset.ravel(), level.ravel()
    level = level / (np.linalg.norm(level) or 1)
    mark = offset - (offset @ level) * level
    if mark @ mark <= 1e-12 * (offset @ offset) or rank < 8:
        return np.zeros(len(images))
    offsets = pictures @ mark / (mark @ mark)
    rest = pictures - np.outer(pictures @ level, level) - np.outer(offsets, mark)
    chance = np.linalg.norm(rest, axis=1) / np.sqrt((rank - 2) * (mark @ mark))
    return np.where(np.abs(offsets) > _SIGNIFICANT * chance, offsets, 0)
