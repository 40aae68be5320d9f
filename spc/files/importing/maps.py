"""Haar and Fourier coefficients, which labs keep as a map of the frame's size."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc.core.patterns import Bits, Sinusoids
from spc.core.rig import Readings
from spc.errors import InputError
from spc.files.importing.conventions import Conventions, Matched, Words
from spc.files.importing.frames import FLIPPED_AXES, Flip

Indices = NDArray[np.intp]

STEPS = {"haar": (1, 2), "fourier": (3, 4), "walsh2d": (1, 2), "raster": (1,)}
"""How many readings one place of each map may have."""


def as_map(readings: NDArray[Any], name: str, shape: tuple[int, ...] | None) -> NDArray[Any] | None:
    """The readings as (height, width, steps), if they are such a map. Without a `shape` it must be square."""
    steps = (1,) if np.iscomplexobj(readings) else STEPS.get(name, ())
    for layers in (readings[..., None], readings, np.moveaxis(readings, 0, -1)) if readings.ndim > 1 else ():
        if (
            layers.ndim == 3
            and layers.shape[2] in steps
            and layers.shape[:2] == (shape or layers.shape[1::-1])
        ):
            return layers
    return None


def haar(shape: Shape, places: Indices, values: NDArray[Any], flip: Flip | None, given: Words) -> Conventions:
    """`values` has a row for each of the `places` in a pyramid: a coefficient, or the two sides of one."""
    most = min((side & -side).bit_length() for side in shape) - 1
    if not most:
        raise InputError(f"A Haar pyramid needs even sides, not {shape[0]}x{shape[1]}.")
    coefficients = values[:, 0] - values[:, 1:].sum(axis=1)
    down, across = np.divmod(places, shape[1])

    def matched(levels: int, filter_: str, layout: str, scale: str) -> Matched:
        stacks, readings, gains = [], [], []
        bands = [
            (levels, 0, 0),
            *((level, *band) for level in range(levels, 0, -1) for band in ((0, 1), (1, 0), (1, 1))),
        ]
        for level, below, right in bands:
            side, (height, width) = 1 << level, (each >> level for each in shape)
            inside = (down // height == below) & (across // width == right)
            detail = np.repeat([1, -1] if filter_ == "falling" else [-1, 1], side // 2)
            vertical, horizontal = (below, right) if layout == "across" else (right, below)
            patch = np.outer(detail**vertical, detail**horizontal) > 0
            origins = np.column_stack([down[inside] % height, across[inside] % width]) * side
            for axis in FLIPPED_AXES[flip]:
                patch, origins[:, axis] = np.flip(patch, axis), shape[axis] - side - origins[:, axis]
            gain = side if scale == "orthonormal" else 1
            if len(origins):
                bits = np.tile(np.packbits(patch), (len(origins), 1))
                stacks.append(Bits(shape, (side, side), origins.astype(np.int32), bits, coding="signed"))
                readings.append(gain * coefficients[inside])
                gains.append(np.full(len(origins), float(gain)))
        return Matched(tuple(stacks), Readings.of(np.concatenate(readings)), np.concatenate(gains))

    # Another scale for each level only makes the picture softer or sharper, which no reading can show.
    scale = "sums" if "sums" in given else "orthonormal"
    choices = product(range(most, 0, -1), ("falling", "rising"), ("across", "down"), [scale])
    return {(f"{levels}-level", *rest): partial(matched, levels, *rest) for levels, *rest in choices}


def fourier(
    shape: Shape, places: Indices, values: NDArray[Any], flip: Flip | None, given: Words
) -> Conventions:
    """`values` has a row for each of the `places`: a complex coefficient, or the light at each phase."""
    steps = values.shape[1]
    # Opposite phases add up to the same light, which shows whether they were taken one after the other.
    if steps == 4 and np.abs(values @ [1, 1, -1, -1]).sum() < np.abs(values @ [1, -1, 1, -1]).sum():
        values = values[:, [0, 2, 1, 3]]
    # Fringes of (1 + cos(angle + phase)) / 2.
    coefficients = (
        values[:, 0] if steps == 1 else values @ np.exp(2j * np.pi * np.arange(steps) / steps) * 4 / steps
    )
    sides = np.array(shape)

    def matched(origin: str) -> Matched:
        frequencies = (
            np.column_stack(np.divmod(places, shape[1])) - sides // 2 * (origin == "centred")
        ) % sides
        turned = coefficients
        for axis in FLIPPED_AXES[flip]:
            turned = turned * np.exp(-2j * np.pi * frequencies[:, axis] / shape[axis])
            frequencies[:, axis] = -frequencies[:, axis] % shape[axis]
        order = np.argsort(np.hypot(*(np.minimum(frequencies, sides - frequencies) / sides).T), kind="stable")
        rows = np.add.outer(2 * frequencies[order] @ [shape[1], 1], [0, 1]).ravel()
        stack = Sinusoids(shape, rows.astype(np.uint32))
        parts, seen = np.column_stack([turned.real, turned.imag])[order].ravel(), stack.energy() > 0
        return Matched((stack[seen],), Readings.of(parts[seen]))

    label = "complex" if steps == 1 else f"{steps}-step"
    return {(label, origin): partial(matched, origin) for origin in ("centred", "corner")}


BASES = {"haar": haar, "fourier": fourier}
