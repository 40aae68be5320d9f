"""Where the pixels of a frame lie on a modulator: each is a whole block of mirrors."""

from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape, frame_shape
from spc.errors import InputError

Region = tuple[int, int, int, int]
"""(top, left, height, width), in mirrors."""

Scalar = TypeVar("Scalar", bound=np.generic)


@dataclass(frozen=True)
class MirrorMap:
    """A frame of `shape` pixels on `size` mirrors, in blocks of `block` from `origin`; all (rows, columns).

    The frame is first transposed, then flipped along the modulator's own x and y. Mirrors outside stay off.
    """

    shape: Shape
    size: Shape
    block: Shape
    origin: tuple[int, int]
    flip_x: bool = False
    flip_y: bool = False
    transpose: bool = False

    @classmethod
    def fit(
        cls,
        shape: Shape,
        size: Shape,
        *,
        block: int | Shape | None = None,
        region: Region | None = None,
        flip_x: bool = False,
        flip_y: bool = False,
        transpose: bool = False,
    ) -> Self:
        """Centre the frame in `region` (all the mirrors), in the largest square blocks unless told."""
        shape, size = frame_shape(shape), frame_shape(size)
        top, left, height, width = region or (0, 0, *size)
        if not (0 <= top < top + height <= size[0] and 0 <= left < left + width <= size[1]):
            raise InputError(
                f"The region {[top, left, height, width]} (top, left, height, width) does not lie on "
                f"{size[0]} rows of {size[1]} mirrors."
            )
        rows, columns = shape[::-1] if transpose else shape
        if block is None:
            block = max(min(height // rows, width // columns), 1)
        tall, wide = (block, block) if isinstance(block, int) else block
        if not (0 < rows * tall <= height and 0 < columns * wide <= width):
            raise InputError(
                f"{rows}x{columns} pixels of {tall}x{wide} mirrors each do not fit on {height}x{width} "
                "mirrors (all are rows x columns)."
            )
        origin = (top + (height - rows * tall) // 2, left + (width - columns * wide) // 2)
        return cls(shape, size, (tall, wide), origin, flip_x, flip_y, transpose)

    def expand(self, frames: NDArray[Scalar]) -> NDArray[Scalar]:
        """Frames (..., *shape) as mirrors (..., *size) of the same type, zero outside the frame."""
        if self.transpose:
            frames = frames.swapaxes(-1, -2)
        frames = frames[..., :: -1 if self.flip_y else 1, :: -1 if self.flip_x else 1]
        (top, left), (tall, wide) = self.origin, self.block
        lines = np.repeat(frames, wide, axis=-1)
        mirrors = np.zeros((*frames.shape[:-2], *self.size), frames.dtype)
        for line in range(tall):
            mirrors[..., top + line : top + tall * frames.shape[-2] : tall, left : left + lines.shape[-1]] = (
                lines
            )
        return mirrors

    def __str__(self) -> str:
        turns = [name for name in ("transpose", "flip_x", "flip_y") if getattr(self, name)]
        blocks = "blocks of {}x{} from row {}, column {} of {}x{} mirrors"
        return ", ".join([blocks.format(*self.block, *self.origin, *self.size), *turns])
