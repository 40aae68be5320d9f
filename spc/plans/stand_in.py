"""A plan that shows patterns on behalf of another."""

from spc._support.limits import Shape
from spc.plans.base import Conditions, Plan, Queries


class StandIn(Plan):
    """It gets the same probes and references as `plan` would. Subclasses provide `run_under`."""

    def __init__(self, plan: Plan, budget: int) -> None:
        self.plan, self.budget = plan, budget
        for name in "adaptive", "upright", "limited", "witnessed", "exposures_per_measurement":
            setattr(self, name, getattr(plan, name))

    @property
    def referenced(self) -> bool:
        return self.plan.referenced

    def needs_pairs(self, conditions: Conditions) -> bool:
        return self.plan.needs_pairs(conditions)

    def run(self, shape: Shape) -> Queries:
        return self.run_under(shape, Conditions())
