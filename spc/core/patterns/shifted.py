"""Patterns as a scene that has since been moved back would have seen them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc.core.patterns.wrapped import Wrapped
from spc.errors import InputError
from spc.operators.sensing import Floats, Product
from spc.operators.shift import Shift


class Displacement:
    """From the light of a scene to its light after it has moved `by` so many pixels under a `flat` field.

    known:  the pixels that then show a part of the scene that was in view and lit before. The rest are 0.
    """

    def __init__(self, shape: Shape, by: tuple[float, float], flat: NDArray[np.float64] | None) -> None:
        self.by, self.shift = by, Shift(shape, by)
        flat = np.ones(shape) if flat is None else flat
        self._before = np.divide(1, flat, out=np.zeros(shape), where=flat > 0).astype(np.float32)
        lit = self.shift.forward((flat > 0)[None].astype(float))[0]
        self.known = self.shift.known & (lit > 0.5)
        self._after = np.divide(flat, lit, out=np.zeros(shape), where=self.known).astype(np.float32)

    def forward(self, images: Floats) -> Floats:
        return self._after * self.shift.forward(self._before * images)

    def adjoint(self, images: Floats) -> Floats:
        return self._before * self.shift.adjoint(self._after * images)


@dataclass(frozen=True, eq=False)
class Shifted(Wrapped):
    """The `inner` patterns, read from a scene after its `displacement`. They are never stored."""

    kind = "shifted"
    displacement: Displacement

    @property
    def solid(self) -> bool:
        return False

    @property
    def binary(self) -> bool:
        return False

    @property
    def family(self) -> tuple[Any, ...]:
        return *self.inner.family, self.displacement

    def lit(self) -> NDArray[np.bool_]:
        raise InputError("Patterns that were aligned with another run's have no 0/1 masks.")

    def matrix(self) -> NDArray[Any]:
        weights = self.inner.matrix().reshape(-1, *self.shape).astype(np.float32)
        return self.displacement.adjoint(weights).reshape(len(self), -1)

    def product(self) -> Product:
        return _Displaced(self, self.inner.product())


@dataclass(frozen=True, eq=False)
class _Displaced:
    patterns: Shifted
    inner: Product

    def forward(self, images: Floats) -> Floats:
        return self.inner.forward(self.patterns.displacement.forward(images))

    def adjoint(self, values: Floats) -> Floats:
        images = self.inner.adjoint(values).reshape(-1, *self.patterns.shape)
        return self.patterns.displacement.adjoint(images).reshape(len(values), -1)
