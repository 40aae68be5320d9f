"""The one contest: which of two pictures better predicts readings that neither was made from.

Decoders, priors and corrections all take over from an incumbent this way.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spc.core.evidence import HEAVY
from spc.core.result import Result

FOLDS = 8
"""A picture is tested on one in this many readings at a time."""
_SIGMAS = 2.5
"""Chance gives a lead of this many standard errors once in 160 contests."""
_SCALE_STEPS = 8


class Lead(NamedTuple):
    """The log-likelihood ratio of a challenger over the incumbent, and its standard error."""

    nats: float
    error: float

    @property
    def least(self) -> float:
        """What is left of the lead if chance favoured the challenger."""
        return self.nats - _SIGMAS * self.error

    @property
    def most(self) -> float:
        """The same if chance favoured the incumbent."""
        return self.nats + _SIGMAS * self.error

    @property
    def wins(self) -> bool:
        return self.least > 0

    @property
    def edges_ahead(self) -> bool:
        """Where neither is the safer choice, a lead of one standard error will do."""
        return self.nats > self.error

    @property
    def loses(self) -> bool:
        return self.most < 0


@dataclass(frozen=True, eq=False)
class Candidate:
    """A decoder's picture, and how well it predicts.

    residuals:  value less prediction, shaped (channels, values); NaN for those that were not held out.
    """

    result: Result
    residuals: NDArray[Any]


def lead(challenger: NDArray[Any], incumbent: NDArray[Any], rounding: float = 0.0) -> Lead:
    """A paired test on the held-out residuals that both have, shaped (channels, values).

    Residuals are in the same units, and those under `rounding` count as equally good.
    """
    differences = np.concatenate(
        [
            _log_densities(one[shared], rounding) - _log_densities(other[shared], rounding)
            for one, other in zip(challenger, incumbent, strict=True)
            if (shared := np.isfinite(one + other)).any()
        ]
        or [np.zeros(1)]
    )
    return Lead(float(differences.sum()), float(differences.std() * np.sqrt(len(differences))))


def lead_on_counts(challenger: NDArray[Any], incumbent: NDArray[Any], held: NDArray[Any]) -> Lead:
    """The same test for two predictions of `held` counts, whose zeros would rule a robust score."""
    differences = (np.square(incumbent - held) - np.square(challenger - held)).ravel() / (
        2 * held.mean() or 1
    )
    return Lead(float(differences.sum()), float(differences.std() * np.sqrt(len(differences))))


def one_fold(residuals: NDArray[Any]) -> NDArray[np.bool_]:
    """A fold's worth of the values that were held out, where several folds were in turn."""
    held = np.isfinite(residuals).any(axis=0)
    # Steps of the golden ratio spread evenly, and never fall in with a scan's lines.
    return held & (np.cumsum(held) * (5**0.5 - 1) / 2 % 1 * round(held.mean() * FOLDS) < 1)


def _log_densities(residuals: NDArray[Any], rounding: float) -> NDArray[np.float64]:
    """Under Student's t at its likeliest scale, up to a constant."""
    squares = np.square(residuals, dtype=np.float64) + rounding**2 + 1e-300
    variance = np.median(squares)
    for _ in range(_SCALE_STEPS):
        variance *= (HEAVY + 1) * np.mean(squares / (HEAVY * variance + squares))
    return -(np.log(variance) + (HEAVY + 1) * np.log1p(squares / (HEAVY * variance))) / 2
