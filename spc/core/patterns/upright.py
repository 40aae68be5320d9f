"""Patterns as the scene sees them, where optics flip or turn it on its way to the mirrors."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc.core.orientation import Orientation, as_seen, upright, upright_boxes
from spc.core.patterns.base import Patterns
from spc.core.patterns.wrapped import Wrapped
from spc.operators.sensing import Floats, Product


@dataclass(frozen=True, eq=False)
class Upright(Wrapped):
    """A view of the `inner` patterns on the upright frame. It is never stored."""

    kind = "upright"
    orientation: Orientation

    @classmethod
    def of(cls, shown: Patterns, orientation: Orientation) -> Patterns:
        if orientation == "upright":
            return shown
        shape = upright(np.broadcast_to(0, shown.shape), orientation).shape
        return cls(shape, shown, orientation, coding=shown.coding)

    def lit(self) -> NDArray[np.bool_]:
        return upright(self.inner.lit(), self.orientation, axis=1)

    def region(self) -> NDArray[np.bool_]:
        return upright(self.inner.region(), self.orientation, axis=1)

    def matrix(self) -> NDArray[Any]:
        frames = self.inner.matrix().reshape(-1, *self.inner.shape)
        return upright(frames, self.orientation, axis=1).reshape(len(self), -1)

    def inner_weights(self) -> NDArray[Any]:
        return upright(self.inner.inner_weights(), self.orientation, axis=1)

    def product(self) -> Product:
        return _Turned(self.inner, self.orientation)

    @property
    def orthogonal(self) -> bool:  # type: ignore[override]
        return self.inner.orthogonal

    @property
    def family(self) -> tuple[Any, ...]:
        return *self.inner.family, self.orientation

    def extents(self) -> NDArray[np.int32]:
        return upright_boxes(self.inner.extents(), self.inner.shape, self.orientation)

    def cropped(self, kept: NDArray[np.bool_]) -> Patterns:
        return self.of(self.inner.cropped(as_seen(kept, self.orientation)), self.orientation)


class _Turned:
    def __init__(self, shown: Patterns, orientation: Orientation) -> None:
        self._product, self._shape, self._orientation = shown.product(), shown.shape, orientation

    def forward(self, images: Floats) -> Floats:
        return self._product.forward(np.ascontiguousarray(as_seen(images, self._orientation, axis=1)))

    def adjoint(self, values: Floats) -> Floats:
        images = self._product.adjoint(values).reshape(-1, *self._shape)
        return upright(images, self._orientation, axis=1).reshape(len(values), -1)
