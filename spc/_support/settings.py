"""Checked settings, the same from Python and from YAML."""

from inspect import Parameter, Signature
from typing import Annotated, Any, TypeVar, dataclass_transform, get_type_hints

from pydantic import BeforeValidator, ConfigDict, Field
from pydantic.dataclasses import dataclass

from spc._support.limits import MAX_MEASUREMENTS

T = TypeVar("T")


def _refuse_yes_and_no(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("give a number, not yes or no")
    return value


_NUMBER = BeforeValidator(_refuse_yes_and_no)

Budget = Annotated[int, Field(ge=1, le=MAX_MEASUREMENTS), _NUMBER]
Count = Annotated[int, Field(ge=1), _NUMBER]
Seed = Annotated[int, Field(ge=0, lt=2**64), _NUMBER]
NonNegative = Annotated[float, Field(ge=0), _NUMBER]
Positive = Annotated[float, Field(gt=0), _NUMBER]


@dataclass_transform(frozen_default=True)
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
