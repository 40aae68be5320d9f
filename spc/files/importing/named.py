"""Sequences of binary patterns by name, in each order that the name may stand for."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc.core.patterns import Boxes, HadamardRows, Patterns
from spc.errors import InputError
from spc.files.importing.conventions import Words
from spc.files.importing.frames import Flip, Frames, Stack
from spc.files.importing.weights import compact
from spc.operators.hadamard import sign_changes
from spc.plans.hadamard import Hadamard

COARSE_TO_FINE = ("walsh2d", "sequency", "cake-cutting", "russian-doll", "origami")
"""These are meant to be stopped anywhere."""
ORDERS = ("hadamard", "walsh", "paley", "raster", *COARSE_TO_FINE)
WALSH_MAPS = ("rows",), ("natural",), ("dyadic",)


class _Expanded(Stack):
    def __init__(self, patterns: Patterns) -> None:
        self._patterns = patterns
        self.shape = (len(patterns), *patterns.shape)

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        return self._patterns[rows].matrix()


def sequences(name: str, shape: Shape, column_major: bool, count: int | None) -> dict[Words, Patterns]:
    """As 0/1 masks, in each convention that could give `count` of them."""
    height, width = stored = shape[::-1] if column_major else shape
    if name == "raster":
        down, across = np.divmod(np.arange(height * width), width)
        paths = {"rows": across, "serpentine": np.where(down % 2, width - 1 - across, across)}
        step = -1 if column_major else 1
        return {(word,): Boxes.at(shape, *(down, path)[::step]) for word, path in paths.items()}
    if name in COARSE_TO_FINE[1:] and not column_major:
        return {(): HadamardRows(shape, "grid", 0, _planned(name, shape))}
    if (pixels := height * width) & (pixels - 1):
        raise InputError(
            f"A Hadamard matrix needs a power of two of pixels, and {shape[0]}x{shape[1]} has {pixels}."
        )
    orders: dict[Words, NDArray[Any]]
    if name == "walsh2d":
        orders = _walsh2d(height, width, count or pixels)
    elif name in COARSE_TO_FINE:
        orders = {(): _planned(name, stored)}
    else:
        orders = {(): {"hadamard": _natural, "walsh": _by_sequency, "paley": _dyadic}[name](pixels)}
    if column_major:  # Swapping the two halves of every pixel's index swaps those of the row's.
        orders = {words: rows % width * height + rows // width for words, rows in orders.items()}
    return {words: HadamardRows(shape, "flat", 0, rows.astype(np.uint32)) for words, rows in orders.items()}


def _planned(order: Any, shape: Shape) -> NDArray[np.uint32]:
    batches = Hadamard(budget=shape[0] * shape[1], order=order).run(shape)
    return np.concatenate([batch.arrays()["rows"] for batch in batches])


def _natural(size: int) -> NDArray[np.intp]:
    return np.arange(size)


def _by_sequency(size: int) -> NDArray[np.intp]:
    """Sylvester's rows, so that the i-th changes sign i times."""
    return np.argsort(sign_changes(size))


def _dyadic(size: int) -> NDArray[np.intp]:
    return np.arange(size).reshape([2] * (size.bit_length() - 1)).T.ravel()


def _walsh2d(height: int, width: int, count: int) -> dict[Words, NDArray[Any]]:
    """Paths over the map of products of a vertical and a horizontal Walsh function."""
    rows, natural, dyadic = (
        np.add.outer(order(height) * width, order(width)).ravel()
        for order in (_by_sequency, _natural, _dyadic)
    )
    down, across = np.divmod(np.arange(height * width), width)
    diagonal = down + across
    orders = {
        "zigzag": rows[np.lexsort((np.where(diagonal % 2, down, across), diagonal))],
        "diagonals": rows[np.argsort(diagonal, kind="stable")],
        "rows": rows,
        "natural": natural,
        "dyadic": dyadic,
    }
    corners = {
        "triangle": diagonal < math.isqrt(2 * count),
        "square": np.maximum(down, across) < math.isqrt(count),
    }
    orders |= {word: rows[inside] for word, inside in corners.items() if inside.sum() == count < len(rows)}
    return {(word,): order for word, order in orders.items()}


def flipped(patterns: Patterns, flip: Flip) -> Patterns:
    """A flip negates some Hadamard rows, so they have to be spelt out."""
    return compact(Frames(_Expanded(patterns), patterns.shape, flip=flip), patterns.coding == "pair")[0]
