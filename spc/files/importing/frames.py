"""From patterns in any arrangement to upright frames, a few at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spc._support.limits import Shape, frame_shape
from spc.errors import InputError
from spc.files.importing.readings import numbers

Axis = Literal["first", "last"]
Flip = Literal["vertical", "horizontal", "both"]

FLIPPED_AXES: dict[Flip | None, tuple[int, ...]] = {
    None: (),
    "vertical": (0,),
    "horizontal": (1,),
    "both": (0, 1),
}

_CHUNK_VALUES = 1 << 22


class Stack:
    """Patterns that stay on disk, or unmade, until they are sliced along the first axis."""

    shape: tuple[int, ...]

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        raise NotImplementedError


@dataclass(frozen=True)
class Frames:
    """`source` has the pattern axis first, and frames of `stored` pixels or of blocks of mirrors."""

    source: NDArray[Any] | Stack
    shape: Shape
    column_major: bool = False
    flip: Flip | None = None

    @classmethod
    def of(
        cls,
        patterns: ArrayLike | Stack,
        shape: Shape | None,
        counts: set[int],
        axis: Axis | None,
        column_major: bool,
        flip: Flip | None,
    ) -> Self:
        """Find the pattern axis: by the frame's size, then by the `counts` that the readings allow."""
        sources: list[NDArray[Any] | Stack]
        if isinstance(patterns, Stack):
            sources = [patterns]
        else:
            array = np.atleast_2d(numbers(patterns, "patterns"))
            last = np.moveaxis(array, -1, 0)
            sources = [*{None: (array, last), "first": (array,), "last": (last,)}[axis]]
        sizes = sources[0].shape
        if len(sizes) > 3:
            raise InputError(f"Patterns are an array of two or three dimensions, not of {sizes}.")
        if shape is None and len(sizes) == 2:
            raise InputError(f"Patterns of {sizes} do not show the frame's shape: give --shape HxW (shape=).")
        step = -1 if column_major else 1
        options = [
            cls(source, frame_shape(source.shape[:0:-1][::-step] if shape is None else shape))
            for source in sources
        ]
        options = [replace(option, column_major=column_major, flip=flip) for option in options]
        if fitting := [option for option in options if option._fits()]:
            return max(fitting, key=lambda option: (len(option) in counts, option._is_exact()))
        height, width = options[0].shape
        raise InputError(
            f"Patterns of {sizes} do not fit a {height}x{width} frame ({height * width} pixels). "
            "The shape is height x width."
        )

    def __len__(self) -> int:
        return self.source.shape[0]

    @property
    def stored(self) -> Shape:
        return (self.shape[1], self.shape[0]) if self.column_major else self.shape

    @property
    def _mirrors(self) -> tuple[int, ...]:
        """The size of one stored pattern. A flat one is taken to have square blocks."""
        if len(self.source.shape) == 3:
            return self.source.shape[1:]
        block = math.isqrt(self.source.shape[1] // math.prod(self.shape))
        return block * self.stored[0], block * self.stored[1]

    def _is_exact(self) -> bool:
        return self._mirrors == self.stored

    def _fits(self) -> bool:
        whole = math.prod(self._mirrors) == math.prod(self.source.shape[1:])
        return whole and all(have >= need for have, need in zip(self._mirrors, self.stored, strict=True))

    def _stored_chunks(self) -> Iterator[NDArray[Any]]:
        step = max(_CHUNK_VALUES // math.prod(self._mirrors), 1)
        for first in range(0, len(self), step):
            chunk = self.source[first : first + step].copy("K")  # Gathered in the file's own order first.
            yield np.ascontiguousarray(chunk).reshape(-1, *self._mirrors)

    @cached_property
    def _window(self) -> tuple[slice, slice]:
        """The mirrors that carry the frame: all of them, or those inside a border that is never lit."""
        if all(self._pixels(chunk) is not None for chunk in self._stored_chunks()):
            return slice(None), slice(None)
        ever_lit = np.zeros(self._mirrors, bool)
        for chunk in self._stored_chunks():
            ever_lit |= chunk.any(axis=0)
        rows, columns = (np.flatnonzero(ever_lit.any(axis=axis)) for axis in (1, 0))
        if not ever_lit.any():
            return slice(None), slice(None)
        return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)

    def _pixels(self, mirrors: NDArray[Any]) -> NDArray[Any] | None:
        """One value for each block of mirrors, or None if they are not in uniform blocks."""
        (count, rows, columns), (height, width) = mirrors.shape, self.stored
        if rows % height or columns % width:
            return None
        pixels = mirrors[:, :: rows // height, :: columns // width]
        lines = mirrors.reshape(count, height, -1, columns)
        enlarged = pixels.repeat(columns // width, axis=2)[:, :, None]
        return pixels if (lines == enlarged).all() else None

    def unchanging(self) -> NDArray[Any] | None:
        """The source, if it is read-only, as a mapped file is, and is already laid out as upright frames."""
        source = self.source
        if isinstance(source, Stack) or self.flip or self.column_major or not self._is_exact():
            return None
        return source if source.flags.c_contiguous and not source.flags.writeable else None

    def __iter__(self) -> Iterator[NDArray[Any]]:
        """Chunks shaped (patterns, height, width)."""
        flipped = tuple(axis + 1 for axis in FLIPPED_AXES[self.flip])
        for chunk in self._stored_chunks():
            pixels = chunk if self._is_exact() else self._pixels(chunk[:, *self._window])
            if pixels is None:
                raise InputError(
                    "The patterns have {}x{} values, which are not uniform blocks of a {}x{} frame. "
                    "Check the shape.".format(*self._mirrors, *self.shape)
                )
            yield np.flip(pixels.swapaxes(1, 2) if self.column_major else pixels, flipped)
