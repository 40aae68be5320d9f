"""Any 0/1 masks, at one bit a mirror."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc.core.patterns.base import Coding, Patterns, closed_up
from spc.core.patterns.boxes import Boxes
from spc.operators.borders import NEAREST, neighbours
from spc.operators.sensing import Product

_CHUNK_PIXELS = 1 << 22
_WORTH_A_MATRIX = 2048
"""Bytes of patterns at one place."""


@dataclass(frozen=True, eq=False)
class Bits(Patterns):
    """Regions of one `size`, each at its own (top, left), with row-major bits as `np.packbits` gives them."""

    kind = "bits"
    stored: ClassVar = {"origins": "<i4", "bits": "u1"}
    size: Shape
    origins: NDArray[np.int32]
    bits: NDArray[np.uint8]

    @classmethod
    def whole_frame(cls, shape: Shape, bits: NDArray[np.uint8], coding: Coding = "mask") -> Self:
        return cls(shape, shape, np.zeros((len(bits), 2), np.int32), bits, coding=coding)

    @classmethod
    def from_masks(cls, masks: NDArray[np.bool_], coding: Coding = "mask") -> Self:
        count, height, width = masks.shape
        return cls.whole_frame(
            (height, width), np.packbits(masks.reshape(count, height * width), axis=1), coding
        )

    @classmethod
    def showing(cls, patterns: Patterns) -> Self:
        """One mask for each exposure of any patterns, which are expanded only a few at a time."""
        step = max(_CHUNK_PIXELS // (patterns.shape[0] * patterns.shape[1]), 1)
        starts = range(0, max(len(patterns), 1), step)
        first, *rest = (cls.from_masks(patterns[start : start + step].masks()) for start in starts)
        return first.joined(rest)

    def patches(self) -> NDArray[np.bool_]:
        """The bits of each region, shaped (patterns, *size)."""
        unpacked = np.unpackbits(self.bits, axis=1, count=self.size[0] * self.size[1])
        return unpacked.view(bool).reshape(-1, *self.size)

    def lit(self) -> NDArray[np.bool_]:
        if self.size == self.shape:
            return self.patches()
        lit = np.zeros((len(self), *self.shape), bool)
        for mask, (top, left), patch in zip(lit, self.origins.tolist(), self.patches(), strict=True):
            mask[top : top + self.size[0], left : left + self.size[1]] = patch
        return lit

    def region(self) -> NDArray[np.bool_]:
        if self.size == self.shape:
            return super().region()
        return Boxes(self.shape, self.extents()).lit()

    def product(self) -> Product:
        from spc.operators.regions import Frames, Patches, Regions

        if self.size == self.shape:
            return Frames(self.bits, self.size, self.coding != "mask")
        places = len(np.unique(self.origins @ np.array([self.shape[1], 1])))
        kind = Regions if self.bits.size > _WORTH_A_MATRIX * places else Patches
        return kind(self.shape, self.origins, self.bits, self.size, self.coding != "mask")

    def extents(self) -> NDArray[np.int32]:
        return np.hstack([self.origins, np.full((len(self), 2), self.size, np.int32)])

    def inner_weights(self) -> NDArray[np.int8]:
        lit = self.patches().view(np.int8)
        return lit if self.coding == "mask" else lit + lit - 1

    def energy(self) -> NDArray[np.float64]:
        if self.coding == "mask":
            return np.bitwise_count(self.bits).sum(axis=1, dtype=np.float64)
        return super().energy()

    def inner_borders(self) -> NDArray[np.float64]:
        if self.size == self.shape:
            return super().inner_borders()
        unlike = (one != other for one, other in neighbours(self.patches(), NEAREST))
        return sum((each.sum(axis=(1, 2)) for each in unlike), super().inner_borders())

    def cropped(self, kept: NDArray[np.bool_]) -> Self:
        shape, origins = closed_up(self.origins, kept)
        return replace(self, shape=shape, origins=origins)
