"""Patterns of real weights."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from spc.core.patterns.base import Coding, Patterns
from spc.errors import InputError
from spc.operators.sensing import Dense, Product


@dataclass(frozen=True, eq=False)
class Grey(Patterns):
    """Real weights, shaped (patterns, pixels), of an imported instrument or shown as greys."""

    kind = "grey"
    stored: ClassVar = {"weights": "<f8"}
    weights: NDArray[np.float64]
    coding: Coding = field(default="signed", kw_only=True)

    @property
    def binary(self) -> bool:
        return False

    def lit(self) -> NDArray[np.bool_]:
        raise InputError("Patterns with grey weights have no 0/1 masks.")

    def matrix(self) -> NDArray[Any]:
        return self.weights

    def product(self) -> Product:
        return Dense(self.weights)

    @property
    def carries_offset(self) -> bool:
        """Weights that are nowhere negative, such as speckle, are light on the scene as a mask's are."""
        return self.coding != "pair" and bool(self.weights.min(initial=0) >= 0)

    def energy(self) -> NDArray[np.float64]:
        return np.einsum("ij,ij->i", self.weights, self.weights)
