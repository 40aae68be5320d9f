"""Hadamard patterns, at four bytes each."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from spc.core.patterns.base import Patterns
from spc.operators import borders, hadamard
from spc.operators.borders import Ring
from spc.operators.sensing import Product, Recoded


@dataclass(frozen=True, eq=False)
class HadamardRows(Patterns):
    """Rows of the Sylvester-Hadamard matrix, laid over the frame by `spc.operators.hadamard.basis`."""

    kind = "hadamard"
    stored: ClassVar = {"rows": "<u4"}
    orthogonal = True
    layout: hadamard.Layout
    seed: int
    rows: NDArray[np.uint32]

    @property
    def basis(self) -> hadamard.Basis:
        return hadamard.basis(self.shape, self.layout, self.seed)

    def lit(self) -> NDArray[np.bool_]:
        return self.basis.lit(self.rows).reshape(-1, *self.shape)

    def borders(self, scenes: NDArray[np.float64], ring: Ring) -> NDArray[np.float64]:
        return borders.of_hadamard(self.basis, scenes, ring)[:, self.rows]

    def product(self) -> Product:
        from spc.operators.walsh import WalshRows

        signed = WalshRows(self.basis, self.rows)
        return Recoded(signed, 0.5, 0.5) if self.coding == "mask" else signed
