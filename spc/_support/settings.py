"""Checked settings, the same from Python and from YAML."""

import dataclasses
from collections.abc import Callable
from inspect import Parameter, Signature
from typing import TYPE_CHECKING, Annotated, Any, TypeVar, dataclass_transform, get_type_hints

from pydantic import BeforeValidator, ConfigDict, Field, WrapValidator
from pydantic.dataclasses import dataclass

from spc._support.limits import MAX_MEASUREMENTS, Shape
from spc.errors import InputError

T = TypeVar("T")


def _refuse_yes_and_no(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("give a number, not yes or no")
    return value


_NUMBER = BeforeValidator(_refuse_yes_and_no)


def _percent(share: str) -> float:
    try:
        percent = float(share.strip().removesuffix("%"))
    except ValueError:
        percent = 0.0
    if not 0 < percent < 100 * MAX_MEASUREMENTS:
        raise ValueError(
            f"a share of the pixels is a positive number and a percent sign, as in 20%, not {share!r}"
        )
    return percent


def _or_share(value: Any, as_count: Callable[[Any], int]) -> int | str:
    return f"{_percent(value):.12g}%" if isinstance(value, str) and "%" in value else as_count(value)


def count_of(budget: int | str, shape: Shape) -> int:
    """The number that a `Budget` stands for on this frame."""
    if not isinstance(budget, str):
        return budget
    count = max(round(_percent(budget) * shape[0] * shape[1] / 100), 1)
    if count > MAX_MEASUREMENTS:
        raise InputError(f"A budget of {budget} is {count:,}, past the limit of {MAX_MEASUREMENTS:,}.")
    return count


if TYPE_CHECKING:
    Budget = Any  # A number, or a share of the pixels such as "20%". A plan that runs sees only numbers.
else:
    Budget = Annotated[int, Field(ge=1, le=MAX_MEASUREMENTS), _NUMBER, WrapValidator(_or_share)]
Count = Annotated[int, Field(ge=1), _NUMBER]
Seed = Annotated[int, Field(ge=0, lt=2**64), _NUMBER]
NonNegative = Annotated[float, Field(ge=0), _NUMBER]
Positive = Annotated[float, Field(gt=0), _NUMBER]


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
def settings(cls: type[T]) -> type[T]:
    """Make a frozen dataclass that checks its fields and refuses unknown ones."""
    config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)
    made: Any = dataclass(cls, frozen=True, config=config)
    # Until its first use, pydantic shows `help()` only *args and **kwargs.
    hints, usual = get_type_hints(made), Parameter.POSITIONAL_OR_KEYWORD
    parameters = [Parameter("self", usual)]
    for name, field in made.__pydantic_fields__.items():
        default = Parameter.empty if field.is_required() else field.get_default(call_default_factory=True)
        kind = Parameter.KEYWORD_ONLY if field.kw_only else usual
        parameters.append(Parameter(name, kind, default=default, annotation=hints[name]))
    made.__init__.__signature__ = Signature(sorted(parameters, key=lambda each: each.kind))
    made.__init__.__doc__ = None
    return made
