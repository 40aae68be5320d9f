"""Masks of your own."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spc._support.describing import digest, plain
from spc._support.limits import Shape
from spc._support.settings import count_of
from spc.core.patterns import Bits, Patterns
from spc.core.regions import Region
from spc.errors import InputError
from spc.plans.base import Placeable, Queries, batches
from spc.plans.shortest import shortest
from spc.plans.showable import as_given, showable


class Given(Placeable):
    """Shows `masks` (count, height, width) in order: bool, 0 and 1, or 0 and 255.

    Floats from 0 to 1 are greys, which a rig that cannot show them is given dithered.

    pairs:   follow each mask with its complement, and measure the difference. Masks may then be -1 and +1.
    budget:  show only the first so many.
    region:  where on the frame to show them, as (top, left, height, width). They have its size.
    """

    kind = "given"

    def __init__(
        self,
        masks: ArrayLike | Patterns,
        pairs: bool = False,
        *,
        budget: int | str | None = None,
        region: Region | None = None,
    ) -> None:
        self.region = region
        if isinstance(masks, Patterns):
            patterns = showable(masks, masks.shape, pairs)[0]
            if pairs and patterns.coding != "pair":
                patterns = as_given(patterns.lit() if patterns.binary else patterns.light(), pairs)
        else:
            patterns = as_given(masks, pairs)
            patterns = shortest(patterns) if isinstance(patterns, Bits) and len(patterns) else patterns
        self.budget = len(patterns) if budget is None else count_of(budget, patterns.shape)
        if not isinstance(self.budget, int | np.integer) or not 0 < self.budget <= len(patterns):
            raise InputError(f"{len(patterns):,} masks are given, so the budget cannot be {self.budget!r}.")
        self.patterns = patterns[: self.budget]

    @property
    def exposures_per_measurement(self) -> int:  # type: ignore[override]
        return self.patterns.per_pattern

    def run(self, shape: Shape) -> Queries:
        if self.patterns.shape != shape:
            raise InputError(f"The masks are shaped {self.patterns.shape}, but the frame is {shape}.")
        for batch in batches(self.budget, sum(each[:1].nbytes for each in self.patterns.arrays().values())):
            yield self.patterns[batch.start : batch.stop]

    def describe(self) -> dict[str, Any]:
        masks = digest(str(plain(self.patterns)).encode())
        pairs = self.patterns.coding == "pair"
        where = {} if self.region is None else {"region": plain(self.region)}
        return {"kind": self.kind, "budget": int(self.budget), "pairs": pairs, "masks": masks, **where}

    def __repr__(self) -> str:
        return "<Given: {budget} masks {masks}, pairs={pairs}>".format(**self.describe())
