"""What every plan is, and the few things that several plans share."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from dataclasses import asdict
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc.core.patterns import Patterns

Queries = Generator[Patterns, NDArray[np.float64], None]

_BATCH_PATTERNS = 32768
_BATCH_BYTES = 4 << 20


class Plan(ABC):
    """Chooses patterns. It does no I/O, and given the same replies it always asks the same again."""

    kind: ClassVar[str]
    adaptive: ClassVar[bool] = False
    exposures_per_measurement: ClassVar[int] = 1
    budget: int

    @abstractmethod
    def run(self, shape: Shape) -> Queries:
        """Yield batches of patterns and receive one value per pattern, summed over channels.

        A plan that is impossible on this frame raises InputError before its first batch.
        """

    @property
    def exposures(self) -> int:
        return self.budget * self.exposures_per_measurement

    def describe(self) -> dict[str, Any]:
        return {"kind": self.kind, **asdict(self)}  # type: ignore[call-overload]


def batches(count: int, bytes_each: int) -> Iterator[range]:
    """Split a fixed plan into batches long enough to keep a rig busy and small enough to hold."""
    step = max(1, min(_BATCH_PATTERNS, _BATCH_BYTES // bytes_each))
    return (range(first, min(first + step, count)) for first in range(0, count, step))


def centres(count: int, length: int) -> NDArray[np.intp]:
    """The middle pixels of `count` equal strips across `length` pixels."""
    return (2 * np.arange(count) + 1) * length // (2 * count)


def queries_of(plan: Plan, shape: Shape) -> Queries:
    """Run a plan. All that shows, stores or exports its patterns takes them from here."""
    return plan.run(shape)
