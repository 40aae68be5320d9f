"""What a plan shows in each frame of a film: the same coarse patterns, and fine ones in turn.

A decoder that follows the motion can then pool the fine patterns of many frames.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc.core.patterns import Patterns, merge
from spc.plans.auto import Auto
from spc.plans.base import Conditions, Plan, Queries, queries_of
from spc.plans.fourier import Fourier
from spc.plans.hadamard import Hadamard
from spc.plans.rademacher import Rademacher
from spc.plans.refine import Refine
from spc.plans.stand_in import StandIn

_TIERS = ((0.4, 1), (0.3, 3), (0.3, 8))
"""From coarse to fine: a share of each frame's patterns, and after how many frames they come round again."""
_SEEDS = 24
"""Random patterns come round again after this many frames, far more than are decoded together."""


def frame_plans(plan: Plan) -> Callable[[int], Plan]:
    """The plan for each frame. One that is neither random nor ordered from coarse to fine stays as it is."""
    order = plan.order if type(plan) is Hadamard else None
    if type(plan) in (Rademacher, Refine) or order == "scrambled":
        seeded: Hadamard = plan  # type: ignore[assignment]
        return lambda number: replace(seeded, seed=(seeded.seed + number % _SEEDS) % 2**64)
    if type(plan) in (Auto, Fourier) or order not in (None, "natural"):
        pool = cache(_pool)
        return lambda number: _Turn(plan, number, pool)
    return lambda number: plan


def _pool(plan: Hadamard | Fourier, shape: Shape) -> Patterns:
    """The plan's patterns, and as many of those that would follow as the tiers can use."""
    wanted = round(plan.budget * sum(share * period for share, period in _TIERS))
    longer = replace(plan, budget=max(plan.budget, min(wanted, shape[0] * shape[1])))
    return merge(queries_of(longer, shape))[0]


def _fixed(auto: Auto, shape: Shape, conditions: Conditions) -> Plan:
    """A moving scene leaves no time to adapt to it."""
    pairs = auto.needs_pairs(conditions)
    budget = max((auto.exposures - conditions.spent) // (1 + pairs), 1)
    return Hadamard(min(budget, shape[0] * shape[1]), "multilevel", auto.seed, pairs)


class _Turn(StandIn):
    def __init__(self, plan: Plan, number: int, pool: Callable[[Plan, Shape], Patterns]) -> None:
        super().__init__(plan, plan.budget)
        self._number, self._pool = number, pool

    def run_under(self, shape: Shape, conditions: Conditions) -> Queries:
        plan = _fixed(self.plan, shape, conditions) if isinstance(self.plan, Auto) else self.plan
        pool = self._pool(plan, shape)
        shown = pool[turn(self._number, plan.budget, len(pool))]
        # With more exposures than pixels, Auto goes round again. The schedule cuts it off.
        rounds = -(-(self.exposures - conditions.spent) // shown.exposures) if self.limited else 1
        yield shown.joined([shown] * (rounds - 1))


def turn(frame: int, count: int, pool: int) -> NDArray[np.intp]:
    """Which `count` of the `pool` patterns this frame shows. A small pool comes round sooner."""
    chosen, first = [], 0
    sizes = np.diff(np.rint(count * np.cumsum([0, *(share for share, _ in _TIERS)])).astype(int)).tolist()
    for tier, (size, (_, period)) in enumerate(zip(sizes, _TIERS, strict=True)):
        span = min(size * period, (pool - first) * size // max(sum(sizes[tier:]), 1))
        # Each place in the frame belongs to a few neighbouring patterns, which take it in turn.
        edges = first + np.arange(size + 1) * span // max(size, 1)
        chosen.append(edges[:-1] + (frame + np.arange(size)) % np.diff(edges))
        first += span
    return np.concatenate(chosen)
