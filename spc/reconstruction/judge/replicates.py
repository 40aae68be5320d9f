"""Readings that must be alike whatever the scene: the sums of pairs on one extent, and references."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from spc.acquisition.references import References
from spc.core.evidence import FEW
from spc.core.patterns import Patterns
from spc.core.recording import Block, Recording
from spc.reconstruction.judge.regression import Flags, Floats, Indices, median
from spc.reconstruction.shown import Shown


@dataclass(frozen=True, eq=False)
class Replicates:
    """Row i is exposure `first[i]` and, if `paired`, the next. Rows of one `group` pass the same light.

    The rows are the plan's `summed` pairs, then the `probes` in pairs, then the references, `lit` or dark.
    nearest:  the plan's pattern that each row is, or else the last one before it.
    """

    first: Indices
    paired: Flags
    groups: Indices
    nearest: Indices
    summed: Flags
    probes: Shown
    lit: Flags

    @classmethod
    def of(
        cls, shown: Shown, recording: Recording | None = None, references: References | None = None
    ) -> Self:
        """Those among the patterns `shown`, and with a `recording` those around them too."""
        spans = [] if recording is None else [each for each in recording.spans() if _adds_up(each[0])]
        probes = Shown.of_spans([(_as_pairs(block), span) for block, span in spans])
        are_parts = np.repeat(
            [block.role == "parts" for block, _ in spans], [len(_as_pairs(block)) for block, _ in spans]
        )
        references = references or References.none(1)
        labels = shown.regions
        summed = shown.paired & (np.bincount(labels, shown.paired)[labels] > 2)
        whole = summed & (shown.extents[:, 2:] == shown.stacks[0].shape).all(axis=1)
        spare = labels.max() + 1
        groups = labels[summed], np.where(are_parts, spare + 3, labels[whole][0] if whole.any() else spare)
        first = np.concatenate([shown.first[summed], probes.first, references.positions])
        kept = np.full(len(first), len(first) >= FEW)
        return cls(
            first[kept],
            (np.arange(len(first)) < summed.sum() + len(probes))[kept],
            np.unique(np.concatenate([*groups, spare + 1 + references.lit]), return_inverse=True)[1][kept],
            (np.searchsorted(shown.first, first, "right") - 1).clip(0)[kept],
            summed & kept.any(),
            probes if kept.any() else Shown.of_spans([]),
            references.lit[: len(references) * kept.any()],
        )

    def __len__(self) -> int:
        return len(self.first)

    @property
    def own(self) -> slice:
        """The rows that are the plan's patterns."""
        return slice(np.count_nonzero(self.summed))

    @property
    def references(self) -> Indices:
        """The rows that are references."""
        return np.arange(len(self) - len(self.lit), len(self))

    def usual(self, totals: Floats, usable: Flags) -> Floats:
        """For each row, the median of the usable totals in its group."""
        if not self.groups.any():
            return np.full(len(totals), median(totals[usable]))
        sizes, known = np.bincount(self.groups), np.bincount(self.groups, usable).astype(np.intp)
        order = np.lexsort((totals, ~usable, self.groups))
        return totals[order[np.cumsum(sizes) - sizes + known // 2]][self.groups]

    def centred(self, table: Floats, weights: Floats) -> Floats:
        """Columns less their weighted means within each group."""
        sums = np.array([np.bincount(self.groups, weights * column) for column in table.T])
        return table - (sums / np.bincount(self.groups, weights).clip(1e-300)).T[self.groups]


def _adds_up(block: Block) -> bool:
    return block.role == "parts" or (block.role in ("probe", "witness") and block.patterns.coding == "pair")


def _as_pairs(block: Block) -> Patterns:
    """Two parts of one box stand for a pair, as their borders are few either way."""
    return replace(block.patterns[::2], coding="pair") if block.role == "parts" else block.patterns
