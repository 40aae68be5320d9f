"""Rectangles."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spc._support.limits import Shape
from spc.core.patterns.base import Patterns, closed_up
from spc.operators.sensing import Product, Recoded


@dataclass(frozen=True, eq=False)
class Boxes(Patterns):
    """Solid rectangles, as rows of (top, left, height, width): pixel queries, all on, all off.

    The complement in a pair is the rest of the frame.
    """

    kind = "boxes"
    stored: ClassVar = {"boxes": "<i4"}
    boxes: NDArray[np.int32]

    @classmethod
    def at(
        cls, shape: Shape, top: ArrayLike, left: ArrayLike, height: ArrayLike = 1, width: ArrayLike = 1
    ) -> Self:
        columns = np.broadcast_arrays(np.atleast_1d(top), left, height, width)
        return cls(shape, np.stack(columns, axis=-1).reshape(-1, 4).astype(np.int32))

    def lit(self) -> NDArray[np.bool_]:
        lit = np.zeros((len(self), *self.shape), bool)
        for mask, (top, left, height, width) in zip(lit, self.boxes.tolist(), strict=True):
            mask[top : top + height, left : left + width] = True
        return lit

    def product(self) -> Product:
        from spc.operators.regions import Rectangles

        rectangles = Rectangles(self.shape, self.boxes)
        return rectangles if self.solid else Recoded(rectangles, 2.0, -1.0)

    @property
    def solid(self) -> bool:
        return self.coding == "mask"

    def extents(self) -> NDArray[np.int32]:
        return self.boxes if self.solid else super().extents()

    def energy(self) -> NDArray[np.float64]:
        return self.extents()[:, 2:].prod(axis=1, dtype=np.float64)

    def cropped(self, kept: NDArray[np.bool_]) -> Self:
        shape, boxes = closed_up(self.boxes, kept)
        return replace(self, shape=shape, boxes=boxes)
