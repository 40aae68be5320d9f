"""One forward and adjoint pair for any mixture of patterns."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc.operators.blur import Blur

Floats = NDArray[np.floating]


class Product(Protocol):
    def forward(self, images: Floats) -> Floats:
        """(channels, height, width) to (channels, patterns)."""

    def adjoint(self, values: Floats) -> Floats:
        """(channels, patterns) to (channels, pixels)."""


class Stack(Protocol):
    """What products need of `spc.patterns.Patterns`."""

    @property
    def shape(self) -> Shape: ...
    @property
    def family(self) -> tuple[Any, ...]: ...
    def joined(self, others: Any) -> "Stack": ...
    def product(self) -> Product: ...
    def __len__(self) -> int: ...


class Sensing:
    """The values that `patterns` read from `flat * blurred image`. Binary ones need no matrix of floats.

    Channels come first: images are (channels, height, width) and values are (channels, patterns).
    Products of float32 stay float32; anything else is worked in float64.
    """

    def __init__(
        self,
        patterns: Sequence[Stack],
        flat: NDArray[np.float64] | None = None,
        psf: NDArray[np.float64] | None = None,
    ) -> None:
        self.shape = patterns[0].shape
        self._flat, self._blur = flat, None if psf is None else Blur(psf)
        self._parts, self._count = _by_family(patterns), sum(map(len, patterns))

    def __len__(self) -> int:
        return self._count

    def forward(self, images: Floats) -> Floats:
        images = _floats(images) if self._blur is None else self._blur.forward(_floats(images))
        if self._flat is not None:
            images = np.multiply(images, self._flat, dtype=images.dtype)
        if len(self._parts) == 1:
            return self._parts[0][1].forward(images)
        values = np.empty((len(images), len(self)), images.dtype)
        for rows, part in self._parts:
            values[:, rows] = part.forward(images)
        return values

    def adjoint(self, values: Floats) -> Floats:
        values = _floats(values)
        if len(self._parts) == 1:
            images = self._parts[0][1].adjoint(values)
        else:
            images = np.zeros((len(values), self.shape[0] * self.shape[1]), values.dtype)
            for rows, part in self._parts:
                images += part.adjoint(values[:, rows])
        images = images.reshape(-1, *self.shape)
        images = images if self._flat is None else np.multiply(images, self._flat, dtype=images.dtype)
        return images if self._blur is None else self._blur.adjoint(images)


def _floats(array: Floats) -> Floats:
    return np.ascontiguousarray(array, np.float32 if array.dtype == np.float32 else np.float64)


def _by_family(patterns: Sequence[Stack]) -> list[tuple[NDArray[np.intp], Product]]:
    """Stacks of one family joined wherever they stand, each with its places in the whole sequence."""
    families: dict[tuple[object, ...], list[tuple[NDArray[np.intp], Stack]]] = {}
    start = 0
    for stack in patterns:
        families.setdefault(stack.family, []).append((np.arange(start, start := start + len(stack)), stack))
    runs = (zip(*family, strict=True) for family in families.values())
    return [(np.concatenate(rows), first.joined(rest).product()) for rows, (first, *rest) in runs]


class Recoded:
    """Weights w as `gain * w + shift` over the whole frame: from 0/1 to +-1, or back."""

    def __init__(self, operator: Product, gain: float, shift: float) -> None:
        self._operator, self._gain, self._shift = operator, gain, shift

    def forward(self, images: Floats) -> Floats:
        return self._gain * self._operator.forward(images) + self._shift * images.sum(axis=(1, 2))[:, None]

    def adjoint(self, values: Floats) -> Floats:
        return self._gain * self._operator.adjoint(values) + self._shift * values.sum(axis=1)[:, None]


class Dense:
    def __init__(self, weights: NDArray[np.float64]) -> None:
        self._weights: dict[object, Floats] = {
            np.dtype(np.float64): weights,
            np.dtype(np.float32): weights.astype(np.float32),
        }

    def forward(self, images: Floats) -> Floats:
        return images.reshape(len(images), -1) @ self._weights[images.dtype].T

    def adjoint(self, values: Floats) -> Floats:
        return values @ self._weights[values.dtype]
