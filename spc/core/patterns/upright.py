"""Patterns as the scene sees them, where optics flip or turn it on its way to the mirrors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from spc.core.orientation import Orientation, as_seen, upright, upright_boxes
from spc.core.patterns.base import Patterns
from spc.operators.sensing import Floats, Product


@dataclass(frozen=True, eq=False)
class Upright(Patterns):
    """A view of the `shown` patterns on the upright frame. It is never stored."""

    kind = "upright"
    shown: Patterns
    orientation: Orientation

    @classmethod
    def of(cls, shown: Patterns, orientation: Orientation) -> Patterns:
        if orientation == "upright":
            return shown
        shape = upright(np.broadcast_to(0, shown.shape), orientation).shape
        return cls(shape, shown, orientation, coding=shown.coding)

    def lit(self) -> NDArray[np.bool_]:
        return upright(self.shown.lit(), self.orientation, axis=1)

    def region(self) -> NDArray[np.bool_]:
        return upright(self.shown.region(), self.orientation, axis=1)

    def matrix(self) -> NDArray[Any]:
        frames = self.shown.matrix().reshape(-1, *self.shown.shape)
        return upright(frames, self.orientation, axis=1).reshape(len(self), -1)

    def inner_weights(self) -> NDArray[Any]:
        return upright(self.shown.inner_weights(), self.orientation, axis=1)

    def product(self) -> Product:
        return _Turned(self.shown, self.orientation)

    @property
    def solid(self) -> bool:
        return self.shown.solid

    @property
    def carries_offset(self) -> bool:
        return self.shown.carries_offset

    @property
    def orthogonal(self) -> bool:  # type: ignore[override]
        return self.shown.orthogonal

    @property
    def family(self) -> tuple[Any, ...]:
        return *self.shown.family, self.orientation

    def extents(self) -> NDArray[np.int32]:
        return upright_boxes(self.shown.extents(), self.shown.shape, self.orientation)

    def energy(self) -> NDArray[np.float64]:
        return self.shown.energy()

    def cropped(self, kept: NDArray[np.bool_]) -> Patterns:
        return self.of(self.shown.cropped(as_seen(kept, self.orientation)), self.orientation)

    def joined(self, others: Sequence[Self]) -> Self:
        return replace(self, shown=self.shown.joined([other.shown for other in others]))

    def __len__(self) -> int:
        return len(self.shown)

    def __getitem__(self, rows: slice | NDArray[Any]) -> Self:
        return replace(self, shown=self.shown[rows])


class _Turned:
    def __init__(self, shown: Patterns, orientation: Orientation) -> None:
        self._product, self._shape, self._orientation = shown.product(), shown.shape, orientation

    def forward(self, images: Floats) -> Floats:
        return self._product.forward(np.ascontiguousarray(as_seen(images, self._orientation, axis=1)))

    def adjoint(self, values: Floats) -> Floats:
        images = self._product.adjoint(values).reshape(-1, *self._shape)
        return upright(images, self._orientation, axis=1).reshape(len(values), -1)
