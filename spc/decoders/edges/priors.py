"""A Gaussian posterior whose prior variances are chosen by the marginal likelihood.

Each group of unknowns has a table of candidate variances. Among them is none at all, so a curve stays
straight and a level flat unless the readings show otherwise.
"""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import lapack

from spc._support.blas import one_blas_thread
from spc.decoders.edges.samples import Floats, Indices

NONE = 1e-14
_TOLL = 3.0
"""The nats that a group must gain to be used, for the freedom of choosing its variances."""


class Group(NamedTuple):
    """Some of the unknowns, and their candidate variances. The first candidate leaves them at their means."""

    unknowns: Indices
    candidates: Floats

    @classmethod
    def of(cls, unknowns: Indices, shapes: Floats, least: float, most: float) -> Self:
        """Every one of `shapes` at scales from `least` to `most`, a factor of three apart."""
        scales = np.geomspace(least, most, 1 + round(np.log(most / least) / np.log(3)))
        scaled = (scales[:, None, None] * shapes * np.ones(len(unknowns))).reshape(-1, len(unknowns))
        return cls(unknowns, np.vstack([np.zeros(len(unknowns)), scaled]).clip(NONE))

    def expected(self, information: Floats, gradient: Floats) -> Floats:
        """The variances to use if each unknown, with the others integrated out, had this likelihood.

        They are averaged over the candidates, so detail that the readings cannot rule out widens the band.
        """
        candidates, squares, known = (
            each.astype(np.float32) for each in (self.candidates, gradient**2, information)
        )
        shrinkage = 1 + candidates * known
        scores = (candidates * squares / shrinkage - np.log(shrinkage)).sum(axis=1) / 2
        if scores.max() < scores[0] + _TOLL:
            return self.candidates[0]
        weights = np.exp(scores - scores.max(), dtype=np.float64)
        return weights @ self.candidates / weights.sum()


def spectra(frequency: Floats) -> Floats:
    """Level up to a knee and then falling as a power: from a ragged curve's to a smooth one's."""
    lowest = frequency.min()
    knees = lowest * np.array([0.5, 2, 4, 8, 16])
    shapes = [(1 + (frequency / knee) ** 2) ** -power for knee, power in product(knees, (1, 1.5, 2, 3, 6))]
    return np.array([shape / shape.max() for shape in shapes])


@dataclass(frozen=True, eq=False)
class Posterior:
    """Of unknowns with independent priors about 0, given the likelihood's hessian and gradient `at` a point.

    occam:                  the log-likelihood at the mean, less the log evidence.
    information, gradient:  each unknown's own likelihood at 0, with the others integrated out.
    """

    mean: Floats
    covariance: Floats
    occam: float
    information: Floats
    gradient: Floats

    @classmethod
    @one_blas_thread()  # SciPy has a BLAS of its own, which may have been loaded since the decode began.
    def of(cls, hessian: Floats, gradient: Floats, prior: Floats, at: Floats | float = 0.0) -> Self:
        scale = np.sqrt(prior)
        scaled = hessian * scale * scale[:, None]
        ridge = 1 + 1e-11 * scaled.diagonal()  # against rounding, where two broad priors say the same
        root, _ = lapack.dpotrf(scaled + np.diag(ridge), lower=True)
        inverse = np.tril(lapack.dpotri(root, lower=True)[0])
        inverse += np.tril(inverse, -1).T
        mean, left = at / scale + inverse @ (scale * gradient - at / scale), inverse.diagonal()
        known = np.where(left < 0.5, 1 - left, np.einsum("ij,ij->i", inverse, scaled)).clip(0)
        occam = mean @ mean / 2 + np.log(root.diagonal()).sum()
        covariance = inverse * scale * scale[:, None]
        return cls(mean * scale, covariance, float(occam), known / left / prior, mean / left / scale)
