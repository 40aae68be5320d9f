"""Patterns of real weights."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from spc.core.patterns.base import Coding, Patterns
from spc.errors import InputError
from spc.operators.sensing import Dense, Product

_FITS_IN_CACHE = 1 << 22
"""Weights. Up to here BLAS is as quick as our kernels, which have to be compiled."""


@dataclass(frozen=True, eq=False)
class Grey(Patterns):
    """Real weights, shaped (patterns, pixels), of an imported instrument or shown as greys.

    Imported ones keep the narrow type that they came in.
    """

    kind = "grey"
    stored: ClassVar = {"weights": "<f8"}
    narrower: ClassVar = ("|u1", "<u2", "<f4")
    weights: NDArray[Any]
    coding: Coding = field(default="signed", kw_only=True)

    @property
    def binary(self) -> bool:
        return False

    def lit(self) -> NDArray[np.bool_]:
        raise InputError("Patterns with grey weights have no 0/1 masks.")

    def matrix(self) -> NDArray[Any]:
        return self.weights.astype(np.float64, copy=False)

    def product(self) -> Product:
        return self._product

    @cached_property
    def _product(self) -> Product:
        if self.weights.size <= _FITS_IN_CACHE:
            return Dense(self.matrix())
        from spc.operators.dense import LargeDense

        return LargeDense(self.weights)

    def __getstate__(self) -> dict[str, Any]:
        return dict(self._fields())

    @cached_property
    def carries_offset(self) -> bool:
        """Weights that are nowhere negative, such as speckle, are light on the scene as a mask's are."""
        return self.coding != "pair" and bool(self.weights.min(initial=0) >= 0)

    def energy(self) -> NDArray[np.float64]:
        return np.einsum("ij,ij->i", self.weights, self.weights, dtype=np.float64)
