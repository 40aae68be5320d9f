"""Patterns that were made for a small frame, on part of a larger one."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc.core.patterns.base import Patterns, closed_up
from spc.core.patterns.bits import Bits
from spc.core.patterns.boxes import Boxes
from spc.core.patterns.wrapped import Wrapped
from spc.operators.sensing import Floats, Product


def placed(patterns: Patterns, shape: Shape, corner: Shape) -> Patterns:
    """`patterns` with their top left at `corner` of a frame of this `shape`, which is otherwise dark."""
    if patterns.shape == shape:
        return patterns
    moved = _moved(patterns, shape, corner)
    return Placed(shape, patterns, corner, coding=patterns.coding) if moved is None else moved


def lifted(patterns: Patterns, shape: Shape, corner: Shape) -> Patterns:
    """Undo `placed`, for patterns that were made for this `shape`."""
    if isinstance(patterns, Placed):
        return patterns.inner
    moved = _moved(patterns, shape, (-corner[0], -corner[1]))
    return patterns if moved is None else moved


def _moved(patterns: Patterns, shape: Shape, shift: Shape) -> Patterns | None:
    """The kinds that have places of their own need no wrapper, and keep their short form on the wire."""
    if isinstance(patterns, Bits):
        return replace(patterns, shape=shape, origins=patterns.origins + np.array(shift, np.int32))
    if isinstance(patterns, Boxes) and patterns.solid:
        return replace(patterns, shape=shape, boxes=patterns.boxes + np.array([*shift, 0, 0], np.int32))
    return None


@dataclass(frozen=True, eq=False)
class Placed(Wrapped):
    """The `inner` patterns with their top left at `corner`. Both masks of a pair are dark outside them."""

    kind = "placed"
    corner: Shape

    @property
    def window(self) -> tuple[slice, slice]:
        (top, left), (height, width) = self.corner, self.inner.shape
        return slice(top, top + height), slice(left, left + width)

    def framed(self, frames: NDArray[Any]) -> NDArray[Any]:
        """Pictures of the inner frame on the whole one."""
        whole = np.zeros((len(frames), *self.shape), frames.dtype)
        whole[:, *self.window] = frames.reshape(-1, *self.inner.shape)
        return whole

    def lit(self) -> NDArray[np.bool_]:
        return self.framed(self.inner.lit())

    def region(self) -> NDArray[np.bool_]:
        return self.framed(self.inner.region())

    def matrix(self) -> NDArray[Any]:
        return self.framed(self.inner.matrix()).reshape(len(self), -1)

    def inner_weights(self) -> NDArray[Any]:
        return self.inner.inner_weights()

    def product(self) -> Product:
        return _Windowed(self, self.inner.product())

    @property
    def stored(self) -> dict[str, str]:  # type: ignore[override]
        return self.inner.stored

    def arrays(self) -> dict[str, NDArray[Any]]:
        return self.inner.arrays()

    def common(self) -> dict[str, Any]:
        where = {"shape": self.shape, "region": (*self.corner, *self.inner.shape), "of": self.inner.kind}
        return self.inner.common() | where

    @property
    def family(self) -> tuple[Any, ...]:
        return *self.inner.family, self.shape, self.corner

    def extents(self) -> NDArray[np.int32]:
        return self.inner.extents() + np.array([*self.corner, 0, 0], np.int32)

    def cropped(self, kept: NDArray[np.bool_]) -> Patterns:
        shape, ((top, left),) = closed_up(np.array([self.corner], np.int32), kept)
        lines = np.outer(kept.any(axis=1), kept.any(axis=0))
        return placed(self.inner.cropped(lines[self.window]), shape, (top, left))


@dataclass(frozen=True, eq=False)
class _Windowed:
    patterns: Placed
    inner: Product

    def forward(self, images: Floats) -> Floats:
        return self.inner.forward(np.ascontiguousarray(images[:, *self.patterns.window]))

    def adjoint(self, values: Floats) -> Floats:
        return self.patterns.framed(self.inner.adjoint(values)).reshape(len(values), -1)
