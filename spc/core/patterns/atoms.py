"""Multilevel patterns, at six bytes each."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc.core.patterns.base import Patterns
from spc.errors import InputError
from spc.operators import borders
from spc.operators.borders import Ring
from spc.operators.hadamard import next_power_of_two
from spc.operators.sensing import Product, Recoded
from spc.operators.tiles import MixedAtoms, Tiling


@dataclass(frozen=True, eq=False)
class Atoms(Patterns):
    """One Walsh atom in every tile of a `Tiling`, under the signs of one Hadamard row."""

    kind = "atoms"
    stored: ClassVar = {"atoms": "<u2", "rows": "<u4"}
    orthogonal = True
    grid: Shape
    tile: Shape
    seed: int
    atoms: NDArray[np.uint16]
    rows: NDArray[np.uint32]

    def __post_init__(self) -> None:
        axes = zip(self.shape, self.grid, self.tile, strict=True)
        if any(
            tiles * cells < 1 or next_power_of_two(length) % (tiles * cells) for length, tiles, cells in axes
        ):
            raise InputError(f"{self.grid} tiles of {self.tile} cells do not suit a frame of {self.shape}.")
        if self.atoms.max(initial=0) >= self.tiling.atoms or self.rows.max(initial=0) >= self.tiling.tiles:
            raise InputError(f"An atom or a row lies beyond {self.grid} tiles of {self.tile} cells.")

    @property
    def tiling(self) -> Tiling:
        return Tiling(self.shape, self.grid, self.tile, self.seed)

    def lit(self) -> NDArray[np.bool_]:
        return self.tiling.lit(self.atoms.astype(np.intp), self.rows.astype(np.intp))

    def peers(self) -> NDArray[np.intp]:
        return self.atoms.astype(np.intp)

    def borders(self, scenes: NDArray[np.float64], ring: Ring) -> NDArray[np.float64]:
        return borders.of_atoms(
            self.tiling, self.atoms.astype(np.intp), self.rows.astype(np.intp), scenes, ring
        )

    def product(self) -> Product:
        signed = MixedAtoms(self.tiling, self.atoms.astype(np.intp), self.rows.astype(np.intp))
        return Recoded(signed, 0.5, 0.5) if self.coding == "mask" else signed
