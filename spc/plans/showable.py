"""From a user's masks or patterns to those that a rig can show and every recording can hold."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spc._support.limits import Shape, check_size, frame_shape
from spc.core.patterns import KINDS, Bits, Grey, Patterns
from spc.errors import InputError

_CHUNK_PIXELS = 1 << 22

Floats = NDArray[np.float64]


def packed(masks: ArrayLike, pairs: bool) -> Bits:
    """One mask or a stack of them: bool, 0 and 1, 0 and 255 or, for pairs, -1 and +1."""
    try:
        array = np.asarray(masks)
    except ValueError:
        raise InputError("The masks are not all of one size.") from None
    if array.dtype.kind not in "biuf" or array.ndim not in (2, 3):
        found = f"{array.dtype} shaped {array.shape}" if array.ndim else f"{masks!r:.80}"
        raise InputError(f"Masks are a bool array shaped (count, height, width), not {found}.")
    array, shape = array[None] if array.ndim == 2 else array, frame_shape(array.shape[-2:])
    step, parts = max(_CHUNK_PIXELS // (shape[0] * shape[1]), 1), []
    off, on = (0, 1) if array.dtype == bool else (array.min(initial=0), array.max(initial=1))
    off, on = -1 if pairs and off == -1 else 0, 255 if on == 255 else 1
    for chunk in np.split(array, range(step, len(array), step)):
        if chunk.dtype != bool and (other := chunk[(chunk != off) & (chunk != on)]).size:
            advice = " Masks of -1 and +1 are shown as pairs." * bool(other[0] == -1 and not pairs)
            raise InputError(f"A mirror is on or off, but masks of {off} and {on} hold {other[0]}.{advice}")
        parts.append(
            Bits.from_masks(chunk if chunk.dtype == bool else chunk > 0, "pair" if pairs else "mask")
        )
    return parts[0].joined(parts[1:])


def as_given(masks: ArrayLike, pairs: bool) -> Bits | Grey:
    """As `packed`, or greys: floats from 0 to 1 or, for pairs, from -1 to 1."""
    try:
        return packed(masks, pairs)
    except InputError:
        if (array := _floats(masks)) is None:
            raise
    if not np.isfinite(array).all():
        raise InputError(f"The masks hold {array[~np.isfinite(array)][0]}, which cannot be shown.")
    low, high = array.min(), array.max()
    if not -1 * pairs <= low <= high <= 1:
        allowed = "0 to 1 or, as pairs, from -1 to 1"
        raise InputError(f"Grey masks go from {allowed}, but these go from {low:g} to {high:g}.")
    shape = frame_shape(array.shape[-2:])
    check_size("The grey masks", 8 * array.size)
    weights = array.reshape(-1, shape[0] * shape[1]).astype(np.float64)
    return Grey(shape, 2 * weights - 1 if pairs and low >= 0 else weights, coding="pair" if pairs else "mask")


def _floats(masks: Any) -> Floats | None:
    """The masks, if they are pictures of floats with anything but whole numbers in them."""
    try:
        array = np.asarray(masks)
    except ValueError:
        return None
    return array if array.dtype.kind == "f" and array.ndim in (2, 3) and (array % 1).any() else None


def dithered(greys: Patterns) -> Bits:
    """Masks whose local means are those of grey patterns."""
    from spc.operators import dithering

    step = max(_CHUNK_PIXELS // (greys.shape[0] * greys.shape[1]), 1)
    chunks = (
        greys[first : first + step].light()[:: greys.per_pattern] for first in range(0, len(greys), step)
    )
    first, *rest = (
        Bits.from_masks(dithering.dithered(np.ascontiguousarray(each)), greys.coding) for each in chunks
    )
    return first.joined(rest)


def showable(asked: Any, shape: Shape, pairs: bool) -> tuple[Patterns, Callable[[Floats], Floats]]:
    """What to show for `asked`, and how the values of that give the values of `asked`."""
    patterns = asked if isinstance(asked, Patterns) else as_given(asked, pairs)
    if tuple(patterns.shape) != shape:
        raise InputError(f"The patterns are shaped {tuple(patterns.shape)}, but the frame is {shape}.")
    if isinstance(patterns, Grey) and patterns.coding != "signed":
        if not 0 <= patterns.light().min(initial=0) <= patterns.light().max(initial=0) <= 1:
            raise InputError("Grey masks go from 0 to 1 or, as pairs, from -1 to 1.")
        return replace(patterns, weights=patterns.weights.copy()), np.asarray
    patterns[:0].masks()  # Signed weights refuse here.
    if type(patterns) in KINDS.values():
        return _as_stored(replace(patterns, shape=shape)), np.asarray
    if patterns.coding == "mask" or patterns.region().all():
        return packed(patterns.lit(), patterns.coding == "pair"), np.asarray
    return packed(patterns.masks(), pairs=False), patterns.values  # Bits have no region of any outline.


def _as_stored(patterns: Patterns) -> Patterns:
    """A copy, since a plan may write its next batch into the same arrays."""
    given = {name: np.asarray(getattr(patterns, name)) for name in patterns.stored}
    arrays: dict[str, Any] = {name: array.astype(patterns.stored[name]) for name, array in given.items()}
    if not all(map(np.array_equal, given.values(), arrays.values())):
        raise InputError(f"The {' and '.join(given)} must be whole numbers within range.")
    patterns = replace(patterns, **arrays)
    if len({len(array) for array in arrays.values()}) > 1 or not _unpacks(patterns[:1]):
        shapes = ", ".join(f"{name} shaped {array.shape}" for name, array in arrays.items())
        raise InputError(f"The arrays do not fit their kind: {shapes}.")
    # Unpaired, a pattern's extent is its own box, and not the rest of the frame as well.
    extents = replace(patterns, coding="mask").extents().astype(np.int64)
    outside = (extents < 0).any(axis=1) | (extents[:, :2] + extents[:, 2:] > patterns.shape).any(axis=1)
    if outside.any():
        box = tuple(extents[outside.argmax()].tolist())
        raise InputError(f"The box (top, left, height, width) {box} leaves the frame of {patterns.shape}.")
    return patterns


def _unpacks(patterns: Patterns) -> bool:
    """Whether the arrays have the widths that the kind needs."""
    try:
        extents = replace(patterns, coding="mask").extents()
    except ValueError:
        return False
    if extents.shape != (len(patterns), 4):
        return False
    bits = patterns.arrays().get("bits")
    return bits is None or not len(bits) or bits.shape[1:] == (-(-int(extents[0, 2:].prod()) // 8),)
