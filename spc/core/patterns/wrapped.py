"""What stays the same when patterns are moved or turned on the frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from spc.core.patterns.base import Patterns


@dataclass(frozen=True, eq=False)
class Wrapped(Patterns):
    """The `inner` patterns, one for one, with their pixels in other places."""

    inner: Patterns

    @property
    def solid(self) -> bool:
        return self.inner.solid

    @property
    def binary(self) -> bool:
        return self.inner.binary

    @property
    def carries_offset(self) -> bool:
        return self.inner.carries_offset

    def energy(self) -> NDArray[np.float64]:
        return self.inner.energy()

    def joined(self, others: Sequence[Self]) -> Self:
        return replace(self, inner=self.inner.joined([other.inner for other in others]))

    def __len__(self) -> int:
        return len(self.inner)

    def __getitem__(self, rows: slice | NDArray[Any]) -> Self:
        return replace(self, inner=self.inner[rows])
