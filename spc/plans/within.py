"""A plan of your own on part of the frame."""

from typing import Any

from spc._support.describing import plain
from spc._support.limits import Shape
from spc.core.regions import Region
from spc.errors import InputError
from spc.plans.base import Conditions, Placeable, Plan, Queries, description_of, queries_of
from spc.plans.stand_in import StandIn


class Within(StandIn, Placeable):
    """Runs `plan` as on a frame the size of `region`, which is (top, left, height, width)."""

    def __init__(self, plan: Plan, region: Region) -> None:
        if isinstance(plan, Placeable):
            raise InputError(f"{type(plan).__name__} takes a region itself: give it region={region}.")
        self._described = description_of(plan)
        super().__init__(plan, plan.budget)
        self.region = region

    def run_under(self, shape: Shape, conditions: Conditions) -> Queries:
        return queries_of(self.plan, shape, conditions)

    def describe(self) -> dict[str, Any]:
        return self._described | {"region": plain(self.region)}
