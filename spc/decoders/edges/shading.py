"""Uneven light: polynomials over the frame, and the beam, which is the exponential of a quadratic one."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc.core.measurements import Floats

DEGREE = 4
POWERS = np.array([(down, total - down) for total in range(DEGREE + 1) for down in range(total + 1)])
"""The degrees, down and across, of each term of a level. Terms 1 to 5 are also those of the beam."""
BEAM_TERMS = 5
LONGEST_STEP = 0.25
"""By more than this, a term of the beam cannot change while it is taken to act linearly."""


def surface(terms: Floats, shape: Shape) -> Floats:
    table = np.zeros((DEGREE + 1, DEGREE + 1))
    table[*POWERS[: len(terms)].T] = terms
    return polynomials(shape[0]) @ table @ polynomials(shape[1]).T


def times_terms(picture: Floats, terms: slice) -> NDArray[np.float32]:
    """The picture times each of these terms of a surface."""
    down, across = (polynomials(length).T.astype(np.float32) for length in picture.shape)
    pictures = down[POWERS[terms, 0], :, None] * picture.astype(np.float32)
    pictures *= across[POWERS[terms, 1], None]
    return pictures


@lru_cache(8)
def polynomials(length: int) -> Floats:
    """Legendre's, each with a mean square of 1, shaped (length, DEGREE + 1)."""
    values = np.polynomial.legendre.legvander((2 * np.arange(length) + 1) / length - 1, DEGREE)
    return np.asarray(values * np.sqrt(2 * np.arange(DEGREE + 1) + 1))


def beam_light(beam: Floats, shape: Shape) -> Floats:
    return np.exp(surface(np.append(0, beam), shape))


def beam_terms(shape: Shape) -> Floats:
    """The beam's terms at each pixel, shaped (pixels, BEAM_TERMS)."""
    return times_terms(np.ones(shape), slice(1, 1 + BEAM_TERMS)).reshape(BEAM_TERMS, -1).T.astype(float)


def transposed(beam: Floats) -> Floats:
    """The same beam on a frame whose rows and columns are exchanged."""
    powers = POWERS[1 : 1 + BEAM_TERMS].tolist()
    return beam[[powers.index(each[::-1]) for each in powers]]


def refit(
    values: Floats,
    terms: Floats,
    first: NDArray[np.bool_],
    levels: Floats,
    beam: Floats,
    weights: Floats | float = 1.0,
) -> tuple[Floats, Floats]:
    """One Gauss-Newton step of two `levels` and a `beam` towards these values, each with its row of `terms`.

    The values that are marked `first` have the first level. `weights` multiply the residuals.
    """
    light, unit = np.exp(terms @ beam), np.abs(values).max() or 1.0
    fitted = light * np.where(first, *levels) / unit
    design = np.column_stack([light * first, light * ~first, fitted[:, None] * terms]).T * weights
    normal = design @ design.T
    normal += 1e-6 * normal.trace() * np.eye(len(normal))
    step = np.linalg.solve(normal, design @ (weights * (values / unit - fitted)))
    step /= max(np.abs(step[2:]).max(initial=0) / LONGEST_STEP, 1)
    return levels + unit * step[:2], beam + step[2:]
