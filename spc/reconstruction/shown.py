"""Which exposures belong to which of a plan's patterns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from spc.core.measurements import Floats
from spc.core.patterns import Patterns, answers, merge, picked
from spc.core.recording import Recording, Role
from spc.operators.sensing import Sensing

Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Shown:
    """Pattern i was exposure `first[i]` and, if it is `paired`, its complement was the next."""

    stacks: tuple[Patterns, ...]
    first: Indices
    paired: NDArray[np.bool_]

    @classmethod
    def of(cls, recording: Recording, roles: tuple[Role, ...] = ("measure",)) -> Self:
        spans = [(block.patterns, span) for block, span in recording.spans() if block.role in roles]
        # Auto may have tried both boxes and masks, and then kept to one kind.
        if recording.manifest.plan["kind"] == "auto" and "measure" in roles:
            last = [block.patterns.solid for block in recording.blocks if block.role == "measure"][-1:]
            spans = [(stack, span) for stack, span in spans if [stack.solid] == last]
        return cls.of_spans(spans)

    @classmethod
    def of_spans(cls, spans: list[tuple[Patterns, slice]]) -> Self:
        first = [np.arange(span.start, span.stop, stack.per_pattern) for stack, span in spans]
        paired = np.repeat([stack.coding == "pair" for stack, _ in spans], [len(each) for each in first])
        return cls(merge(stack for stack, _ in spans), np.concatenate([np.arange(0), *first]), paired > 0)

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, kept: NDArray[np.bool_]) -> Self:
        return type(self)(picked(self.stacks, kept), self.first[kept], self.paired[kept])

    def each(self, answer: Callable[[Patterns], Any]) -> NDArray[Any]:
        return answers(self.stacks, answer)

    @cached_property
    def sensing(self) -> Sensing:
        return Sensing(self.stacks)

    @cached_property
    def extents(self) -> NDArray[np.int32]:
        return self.each(lambda stack: stack.extents())

    @cached_property
    def energy(self) -> Floats:
        return self.each(lambda stack: stack.energy())

    @property
    def solid(self) -> bool:
        return len(self) > 0 and all(stack.solid for stack in self.stacks)

    @property
    def scan(self) -> bool:
        """Whether the patterns are boxes of about one size."""
        return self.solid and bool(self.energy.max() < 2 * self.energy.min())

    def values(self, light: Floats, complement: int = -1, rows: Indices | slice = slice(None)) -> Floats:
        """One row for each pattern from one for each exposure. A `complement` of 1 gives sums instead."""
        first, paired = self.first[rows], self.paired[rows]
        values, both = light[first], slice(None) if paired.all() else paired
        if complement > 0:
            values[both] += light[first[both] + 1]
        else:
            values[both] -= light[first[both] + 1]
        return values

    @cached_property
    def regions(self) -> Indices:
        """One number for each extent, for pairs and for single masks apart."""
        if (self.extents == self.extents[0]).all():
            return (self.paired != self.paired[0]).astype(np.intp)
        keys = np.column_stack([np.ascontiguousarray(self.extents).view(np.int64), self.paired])
        order, labels = np.lexsort(keys.T), np.empty(len(self), np.intp)
        labels[order] = np.append(0, np.diff(keys[order], axis=0).any(axis=1).cumsum())
        return labels

    @cached_property
    def replicates(self) -> tuple[Indices, Indices]:
        """Earlier and later patterns that pass the same light in all: pairs on one extent, or one box."""
        among = np.flatnonzero(self.paired | self.each(lambda stack: stack.solid))
        order = among[np.argsort(self.regions[among], kind="stable")]
        same = np.diff(self.regions[order]) == 0
        return order[:-1][same], order[1:][same]
