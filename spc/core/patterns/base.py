"""What every kind of pattern answers for itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import groupby
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc.errors import InputError
from spc.operators import borders
from spc.operators.borders import Ring
from spc.operators.sensing import Dense, Product

_CHUNK_PIXELS = 1 << 22

Coding = Literal["mask", "pair", "signed"]
"""How readings relate to a pattern.

mask:    weights 0 and 1; one exposure.
pair:    weights -1 and +1; two exposures, the +1 mirrors and then the -1 mirrors of the pattern's region.
signed:  one reading that already is the weighted sum. Imported data only: no mirror can show it.
"""


@dataclass(frozen=True, eq=False)
class Patterns(ABC):
    """Patterns of one kind on one frame. Each array field has one row per pattern.

    stored:      the type of each array field in a recording.
    narrower:    other types, in which an array that already has one is stored.
    orthogonal:  the patterns are rows of one orthogonal basis, and are named by their numbers in it.
    """

    kind: ClassVar[str]
    stored: ClassVar[dict[str, str]]
    narrower: ClassVar[tuple[str, ...]] = ()
    orthogonal: ClassVar[bool] = False
    shape: Shape
    coding: Coding = field(default="mask", kw_only=True)

    @abstractmethod
    def lit(self) -> NDArray[np.bool_]:
        """The first mask of each pattern, shaped (patterns, height, width)."""

    def product(self) -> Product:
        """Multiplication by the weights. Import compiled kernels in here, so that a capture needs none."""
        return Dense(self.matrix().astype(np.float64))

    @property
    def solid(self) -> bool:
        """Whether each pattern gives every pixel of its extent a weight of 1."""
        return False

    @property
    def binary(self) -> bool:
        """Whether each reading was of one mask of on and off mirrors."""
        return self.coding != "signed"

    @property
    def carries_offset(self) -> bool:
        """Whether a value is one reading of light, and so includes what the detector reads in the dark."""
        return self.coding == "mask"

    def extents(self) -> NDArray[np.int32]:
        """Rows of (top, left, height, width), outside which a pattern's weights are 0."""
        return np.broadcast_to(np.array([0, 0, *self.shape], np.int32), (len(self), 4))

    def inner_weights(self) -> NDArray[Any]:
        """The weights within extents that are all of one size, shaped (patterns, height, width)."""
        return self.matrix().reshape(-1, *self.shape)

    def energy(self) -> NDArray[np.float64]:
        """The sum of each pattern's squared weights: for mirrors, how many are lit to read it."""
        if self.coding == "mask":
            return self.product().forward(np.ones((1, *self.shape)))[0]
        return self.extents()[:, 2:].prod(axis=1, dtype=np.float64)

    def borders(self, scenes: NDArray[np.float64], ring: Ring) -> NDArray[np.float64]:
        """For each of `scenes` and each pattern: the light of both pixels, summed over unlike neighbours.

        Neighbours lie one of the `ring`'s steps apart. A mask and its complement have the same borders.
        """
        step = max(_CHUNK_PIXELS // (self.shape[0] * self.shape[1]), 1)
        chunks = (self[first : first + step].lit() for first in range(0, len(self), step))
        return borders.of_masks(chunks, scenes, ring)

    def inner_borders(self) -> NDArray[np.float64]:
        """The count of unlike neighbours within each extent that is smaller than the frame; else 0."""
        return np.zeros(len(self))

    def peers(self) -> NDArray[np.intp]:
        """One positive label for patterns that differ only by random signs, and so read alike; else 0."""
        return np.zeros(len(self), np.intp)

    def cropped(self, kept: NDArray[np.bool_]) -> "Patterns":
        """The same on a frame of only the rows and columns with a `kept` pixel, which hold every extent."""
        return self

    def region(self) -> NDArray[np.bool_]:
        """The pixels that each pattern weighs, broadcastable against `lit()`."""
        return np.ones((1, *self.shape), bool)

    def masks(self) -> NDArray[np.bool_]:
        """The mirrors of every exposure, in order, shaped (exposures, height, width)."""
        if self.coding == "signed":
            raise InputError("Patterns with signed or grey weights cannot be shown on 0/1 mirrors.")
        lit = self.lit()
        if self.coding == "mask":
            return lit
        return np.stack([lit, self.region() & ~lit], axis=1).reshape(-1, *self.shape)

    def light(self) -> NDArray[np.float64]:
        """The same as shares from 0 to 1, for greys too."""
        if self.binary or self.coding == "signed":
            return self.masks().astype(np.float64)
        weights = self.matrix().reshape(-1, *self.shape)
        if self.coding == "mask":
            return weights.astype(np.float64, copy=False)
        return (
            np.stack([self.region() + weights, self.region() - weights], axis=1).reshape(-1, *self.shape) / 2
        )

    def matrix(self) -> NDArray[Any]:
        """The weights, shaped (patterns, pixels): for small frames, checks and exports."""
        lit = self.lit().astype(np.int8)
        weights = lit if self.coding == "mask" else 2 * lit - self.region()
        return weights.reshape(len(self), self.shape[0] * self.shape[1])

    @property
    def per_pattern(self) -> int:
        """Exposures per pattern."""
        return 2 if self.coding == "pair" else 1

    @property
    def exposures(self) -> int:
        return len(self) * self.per_pattern

    def values(self, readings: NDArray[np.float64]) -> NDArray[np.float64]:
        """One value per pattern from one reading per exposure."""
        return readings[0::2] - readings[1::2] if self.coding == "pair" else readings

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: value for name, value in self._fields() if isinstance(value, np.ndarray)}

    def common(self) -> dict[str, Any]:
        """What all the patterns of this stack share."""
        return {name: value for name, value in self._fields() if not isinstance(value, np.ndarray)}

    @property
    def family(self) -> tuple[Any, ...]:
        """Equal for stacks that can be `joined`."""
        return self.kind, *self.common().values()

    def joined(self, others: Sequence[Self]) -> Self:
        """This stack and then the others."""
        if not others:
            return self
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(stack, name) for stack in (self, *others)])
            for name in self.arrays()
        }
        return replace(self, **arrays)

    def _fields(self) -> Iterable[tuple[str, Any]]:
        return ((each.name, getattr(self, each.name)) for each in fields(self))

    def __len__(self) -> int:
        return next(len(value) for value in vars(self).values() if isinstance(value, np.ndarray))

    def __getitem__(self, rows: slice | NDArray[Any]) -> Self:
        changes: dict[str, Any] = {name: array[rows] for name, array in self.arrays().items()}
        return replace(self, **changes)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, type(self))
            and self.common() == other.common()
            and all(map(np.array_equal, self.arrays().values(), other.arrays().values()))
        )


def merge(stacks: Iterable[Patterns]) -> tuple[Patterns, ...]:
    """Join neighbouring stacks of one family, keeping the order."""
    return tuple(first.joined(rest) for _, (first, *rest) in groupby(stacks, lambda stack: stack.family))


def answers(stacks: Iterable[Patterns], answer: Callable[[Patterns], Any]) -> NDArray[Any]:
    """One row for each pattern, from what each stack answers for all of its patterns or for each."""
    given = ((np.asarray(answer(stack)), len(stack)) for stack in stacks)
    return np.concatenate([rows if rows.ndim else np.full(count, rows) for rows, count in given])


def picked(stacks: Sequence[Patterns], kept: NDArray[np.bool_]) -> tuple[Patterns, ...]:
    """The patterns that one boolean mask over all the stacks picks."""
    parts = np.split(kept, np.cumsum([len(stack) for stack in stacks])[:-1])
    return tuple(
        stack if part.all() else stack[part] for stack, part in zip(stacks, parts, strict=True) if part.any()
    )


def closed_up(places: NDArray[np.int32], kept: NDArray[np.bool_]) -> tuple[Shape, NDArray[np.int32]]:
    """The frame that `Patterns.cropped` leaves, and where rows that begin with (top, left) lie on it."""
    rows, columns = np.flatnonzero(kept.any(axis=1)), np.flatnonzero(kept.any(axis=0))
    moved = places.copy()
    moved[:, 0], moved[:, 1] = np.searchsorted(rows, places[:, 0]), np.searchsorted(columns, places[:, 1])
    return (len(rows), len(columns)), moved
