"""Checked settings, the same from Python and from YAML."""

from typing import Annotated, Any, TypeVar, dataclass_transform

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
    return dataclass(cls, frozen=True, config=config)  # type: ignore[return-value]
