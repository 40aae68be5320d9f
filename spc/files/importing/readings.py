"""From readings in any arrangement to one row per exposure."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spc._support.limits import MAX_CHANNELS, check_size
from spc.core.rig import Readings
from spc.errors import InputError

TABLE_ORDERS = "row-by-row", "column-by-column"


def numbers(values: ArrayLike, what: str, complex_too: bool = False) -> NDArray[Any]:
    """`values` as an array of real numbers, without a copy where it already is one."""
    if np.ma.is_masked(values):
        raise InputError(f"The {what} have masked entries; fill them in or leave them out.")
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"The {what} are not all of one size.") from None
    if array.dtype.kind not in "biuf" + "c" * complex_too:
        raise InputError(f"The {what} must be real numbers, not {array.dtype.name}.")
    if not array.size:
        raise InputError(f"There are no {what}: the array is empty.")
    return array


def counts(readings: ArrayLike) -> set[int]:
    """The numbers of patterns that these readings could belong to."""
    array = numbers(readings, "readings")
    return {length // each for length in (*array.shape, array.size) for each in (1, 2)}


def cell_by_cell(readings: ArrayLike, exposures: int, pairs: bool) -> dict[str, NDArray[Any]]:
    """The orders of a table that has one cell for each exposure, as of frequencies by phase steps."""
    table = numbers(readings, "readings").squeeze()
    if table.ndim != 2 or table.size != exposures or (pairs and 2 in table.shape):
        return {}
    return dict(zip(TABLE_ORDERS, (table.ravel(), table.ravel("F")), strict=True))


def as_exposures(
    readings: ArrayLike,
    exposures: int,
    pairs: bool,
    truncate: bool,
    could_fit: Callable[[Readings], bool] = lambda _: True,
) -> Readings:
    """Arrange the readings in whichever way comes nearest to `exposures` rows.

    Truncating is advised only if the readings that it would leave `could_fit` their patterns.
    """
    array = numbers(readings, "readings")
    check_size("The readings", 8 * array.size)
    table = min(_arrangements(array, pairs), key=lambda table: abs(len(table) - exposures))
    if len(table) != exposures and not truncate:
        leading = partial(as_exposures, readings, exposures, pairs, True)
        raise InputError(_mismatch(len(table), exposures, pairs, lambda: could_fit(leading())))
    if table.shape[1] > MAX_CHANNELS:
        raise InputError(f"{table.shape[1]:,} channels are past the limit of {MAX_CHANNELS:,}.")
    # Floats before any subtraction, so that a pair of unsigned counts cannot wrap around.
    values = np.array(table[:exposures], np.float64, order="C")
    if not (finite := np.isfinite(values).all(axis=1)).all():
        first = int(finite.argmin())
        name = "NaN" if np.isnan(values[first]).any() else "infinite"
        raise InputError(
            f"Reading {first + 1} is {name} ({np.count_nonzero(~finite)} of {len(values)} are not finite). "
            "Leave out such readings together with their patterns."
        )
    values.flags.writeable = False
    return Readings.of(values)


def _arrangements(array: NDArray[Any], pairs: bool) -> list[NDArray[Any]]:
    """The ways to read `array` as (exposures, channels), likeliest first."""
    array = array.squeeze()
    if array.ndim <= 1:
        return [array.reshape(-1, 1)]
    if array.ndim == 2:
        tables = [array, array.T]
        return [table.reshape(-1, 1) for table in tables if pairs and table.shape[1] == 2] + tables
    if pairs and array.ndim == 3 and array.shape[1] == 2:
        return [array.reshape(-1, array.shape[2])]
    raise InputError(f"Readings are a row, a column or a table of channels, not an array of {array.shape}.")


def _mismatch(readings: int, exposures: int, pairs: bool, leading_fit: Callable[[], bool]) -> str:
    masks = f"{exposures // 2} pairs of masks, which need {exposures}" if pairs else f"{exposures} patterns"
    if not pairs and readings == 2 * exposures:
        advice = "If each mask was followed by its complement, add --pairs (pairs=True)."
    elif pairs and 2 * readings == exposures:
        advice = "If each pair has already been subtracted, give +-1 patterns and leave out --pairs."
    elif readings > 2.4 * exposures:
        advice = "If they are a trace with several samples of each exposure, add --trace (trace=True)."
        advice += "" if pairs else " If each mask was followed by its complement, add --pairs too."
    elif not leading_fit():
        advice = (
            "The first readings do not fit the first patterns, so it is not just the end that is missing. "
            "Check that these are the patterns that were shown, and for readings lost or added at the start."
        )
    else:
        advice = (
            f"If both start together and only the end is missing, add --truncate (truncate=True) to use "
            f"the first {min(readings, exposures)}."
        )
    return f"There are {readings} readings for {masks}. {advice}"
