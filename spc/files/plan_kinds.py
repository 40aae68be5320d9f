"""Plans as YAML files describe them."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, ValidationInfo

from spc._support.limits import Shape
from spc._support.own_code import OwnCode
from spc._support.settings import Budget, settings
from spc._support.yaml_files import FilePath, by_kind, validate
from spc.core.patterns import Grey
from spc.errors import InputError
from spc.plans.base import CheckedRegion, Plan, description_of, sized

KINDS = {
    name.lower(): f"spc.plans:{name}"
    for name in (
        "Raster",
        "Columns",
        "Bisect",
        "Track",
        "Rademacher",
        "Hadamard",
        "Fourier",
        "Cyclic",
        "Refine",
        "Auto",
    )
} | {"given": f"{__name__}:GivenFile"}


def _file_or_array(masks: Any, info: ValidationInfo) -> Any:
    return masks if isinstance(masks, np.ndarray) else validate(FilePath, masks, info.context)


@settings
class GivenFile:
    """`masks` and the last three keys are as for `spc import`, whose --shape is the frame's."""

    masks: Annotated[Any, BeforeValidator(_file_or_array)]
    pairs: bool = False
    budget: Budget | None = None
    region: CheckedRegion | None = None
    axis: Literal["first", "last"] | None = None
    column_major: bool = False
    flip: Literal["vertical", "horizontal", "both"] | None = None

    def plan(self, shape: Shape) -> Plan:
        from spc.files.importing.job import Import
        from spc.files.importing.matching import Matching
        from spc.plans.given import Given

        if isinstance(self.masks, np.ndarray):  # From a study made in Python.
            return Given(self.masks, self.pairs, budget=self.budget, region=self.region)
        layout = self.axis, self.column_major, self.flip
        shape = self.region[2:] if self.region else shape
        stack = Import("", str(self.masks), Matching(shape, self.pairs, False, *layout)).stack()
        try:
            if isinstance(stack, Grey):
                greys = stack.weights.reshape(-1, *stack.shape)
                greys = (
                    greys if (greys % 1).any() else greys / np.iinfo(np.min_scalar_type(int(greys.max()))).max
                )
                return Given(greys, self.pairs, budget=self.budget, region=self.region)
            return Given(stack, self.pairs, budget=self.budget, region=self.region)
        except InputError as error:
            advice = " Masks of -1 and +1 need `pairs: true`." * (stack.coding == "signed")
            raise InputError(f"{self.masks}: {error}{advice}") from None


class OwnPlan(OwnCode):
    """A subclass of `Plan`, or a function that returns a plan."""

    def plan(self, shape: Shape) -> Plan:
        code = self.load()
        try:
            plan = code(**self.arguments)
        except (TypeError, ValueError) as error:
            if error.__traceback__ and error.__traceback__.tb_next and not hasattr(error, "errors"):
                raise  # From within the user's code, whose lines then get reported.
            raise InputError(f"Cannot make {self.name}: {error}") from error
        if not isinstance(plan, Plan):
            raise InputError(f"{self.name} must subclass spc.plans.Plan or return one, not {plan!r:.60}.")
        description_of(plan)
        return plan


AnyPlan = Annotated[Any, by_kind(KINDS), OwnPlan.by_name()]


def plan_for(described: Any, shape: Shape) -> Plan:
    """The plan that an `AnyPlan` field stands for. Only now are its files read, and its code run."""
    return sized(described if isinstance(described, Plan) else described.plan(shape), shape)
