"""Going on after a device has lost readings, for as long as that gets anywhere."""

from collections.abc import Callable
from typing import TypeVar

from spc.errors import ReadingsLost, RigError

T = TypeVar("T")

_FRUITLESS_ATTEMPTS = 4


def persisting(attempt: Callable[[], T], progress: Callable[[], int] = int) -> T:
    fruitless = 0
    while True:
        before = progress()
        try:
            return attempt()
        except ReadingsLost as error:
            fruitless = 0 if progress() > before else fruitless + 1
            if fruitless == _FRUITLESS_ATTEMPTS:
                raise RigError(f"{error} That keeps happening: check its power supply and cable.") from error
