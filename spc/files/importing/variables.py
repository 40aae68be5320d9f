"""An array in a file, as it is listed before it is loaded."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from spc._support.limits import check_size
from spc.errors import InputError

# Deflate shrinks nothing by more than about 1,000, and a bit is the least that a value can take.
_MOST_VALUES_PER_BYTE = 10_000
_ALWAYS_BELIEVABLE_VALUES = 1 << 24


@dataclass(frozen=True)
class Variable:
    """A `part` of a variable that is listed whole is taken only by name.

    `among` is the shape of the cell array that it lies in, if any.
    """

    name: str
    shape: tuple[int, ...]
    value_bytes: int
    read: Callable[[], NDArray[Any]]
    part: bool = False
    among: tuple[int, ...] = ()

    def __str__(self) -> str:
        return f"{self.name} ({'x'.join(map(str, self.shape))})".strip()


def check_declared(path: Path, shape: tuple[int, ...], value_bytes: int) -> None:
    """Refuse an array that is past the limit, or larger than its file could hold."""
    values, size = math.prod(shape), "x".join(map(str, shape))
    check_size(f"its array of {size}", values * value_bytes)
    if values > max(_MOST_VALUES_PER_BYTE * path.stat().st_size, _ALWAYS_BELIEVABLE_VALUES):
        raise InputError(f"it declares an array of {size}, too large for its {path.stat().st_size:,} bytes")
